"""Picture edits by name: single ones, TRECVID's T1 to T10, and chains of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import numpy as np

from cbcd.core.errors import UsageError
from cbcd.core.geometry import WHOLE
from cbcd.edits import graphics, layout, quality, synthetic
from cbcd.edits.camcording import camcording
from cbcd.edits.effect import NOMINAL_SIDE, Effect, Size, Stage, size_of
from cbcd.media.write import recode_picture

EDITS: dict[str, Callable[[Stage], Effect]] = {
    "zoom": layout.zoom,
    "crop": layout.crop,
    "ratio": layout.ratio,
    "shift": layout.shift,
    "mirror": layout.mirror,
    "rotation": layout.rotation,
    "quarter-turn": layout.quarter_turn,
    "behind": layout.behind,
    "pattern": graphics.pattern,
    "caption": graphics.caption,
    "gamma": quality.gamma,
    "contrast": quality.contrast,
    "blur": quality.blur,
    "noise": quality.noise,
    "borders": layout.borders,
    "inset": layout.inset,
    "vertical": layout.vertical,
    "screen": graphics.screen,
    "camcording": camcording,
    "aligned-camcording": partial(camcording, aligned=True),
    "dropped-frames": quality.dropped_frames,
    "compression": quality.compression,
    "reencoding": quality.reencoding,
}
"""A chain applies its edits in this order, so that a pattern never hides a whole inset or fills a zoom."""

_QUALITY = ("blur", "gamma", "dropped-frames", "contrast", "compression", "ratio", "noise")
_POST_PRODUCTION = ("crop", "shift", "contrast", "caption", "mirror", "pattern", "behind")
_SINGLE = ("camcording", "inset", "pattern", "reencoding", "gamma")

COMBINATIONS: dict[str, tuple[tuple[int, tuple[str, ...]], ...]] = {
    **{f"T{number}": ((1, (name,)),) for number, name in enumerate(_SINGLE, 1)},
    "T6": ((3, _QUALITY),),
    "T7": ((5, _QUALITY),),
    "T8": ((3, _POST_PRODUCTION),),
    "T9": ((5, _POST_PRODUCTION),),
    "T10": ((1, _SINGLE), (1, _QUALITY), (1, _POST_PRODUCTION)),
    "light": ((2, ("gamma", "contrast", "blur", "noise", "caption", "pattern", "crop", "mirror")),),
}
"""Names that stand for a random draw: so many different edits from each pool."""


@dataclass(frozen=True)
class EditedPicture:
    """``geometry`` is where the input lies in ``frames``; ``note`` lists the edits and their strengths."""

    frames: np.ndarray
    geometry: np.ndarray
    note: str


def edit_picture(
    frames: np.ndarray, *names: str, rng: np.random.Generator, fps: float, other: np.ndarray | None = None
) -> EditedPicture:
    """Apply `EDITS` or `COMBINATIONS` to one or more uint8 frames, RGB or grey. Their number stays.

    ``other`` holds unrelated frames for picture in picture; without it they are generated.
    """

    def other_footage() -> Iterator[np.ndarray]:
        if other is not None:
            return cycle(other)
        return synthetic.endless_picture(synthetic.fresh_seed(rng), fps=fps, size=size_of(frames[0]))

    effect = chain(names, rng, size_of(frames[0]), fps, other_footage, grey=frames.ndim == 3)
    edited = np.stack([effect.apply(frame, number) for number, frame in enumerate(frames)])
    if effect.bit_rate:
        edited = recode_picture(edited, fps=fps, bit_rate=effect.bit_rate)
    return EditedPicture(edited, effect.geometry, effect.note)


def chain(
    names: Sequence[str],
    rng: np.random.Generator,
    size: Size,
    fps: float,
    other_footage: Callable[[], Iterator[np.ndarray]],
    *,
    grey: bool = False,
) -> Effect:
    """The named edits as one effect, with their strengths drawn. Whoever applies it does the encoding."""
    stage = Stage(rng, size, fps, grey, max(size) / NOMINAL_SIDE, other_footage)
    effects, geometry = [], WHOLE
    for name in _draw(names, rng):
        effect = EDITS[name](stage)
        effects.append(effect)
        geometry = effect.geometry @ geometry
        stage = replace(stage, size=effect.size or stage.size)

    def apply(frame: np.ndarray, number: int) -> np.ndarray:
        for effect in effects:
            frame = effect.apply(frame, number)
        return frame

    bit_rate = min((effect.bit_rate for effect in effects if effect.bit_rate), default=None)
    return Effect(" | ".join(effect.note for effect in effects), apply, geometry, stage.size, bit_rate)


def _draw(names: Sequence[str], rng: np.random.Generator) -> list[str]:
    chosen: set[str] = set()
    for name in names:
        if name not in EDITS and name not in COMBINATIONS:
            raise UsageError(
                f"no picture edit is called {name!r}; choose from {', '.join([*COMBINATIONS, *EDITS])}"
            )
        for count, pool in COMBINATIONS.get(name, ((1, (name,)),)):
            chosen.update([edit for edit in rng.permutation(pool) if edit not in chosen][:count])
    return [name for name in EDITS if name in chosen]
