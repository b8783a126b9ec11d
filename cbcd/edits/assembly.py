"""Building the query files of one recipe: choose excerpts, join and edit them, and state the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbcd.core.geometry import orientation, project
from cbcd.core.results import Copy
from cbcd.edits import picture, sound, synthetic
from cbcd.edits.effect import Box, Effect, Size, cover, fitted, scaled
from cbcd.edits.families import SPEEDS, Recipe
from cbcd.edits.sources import FPS, SAMPLE_RATE, Excerpt, Source, filler, measure
from cbcd.edits.truth import Answer
from cbcd.media.write import encode_picture, encode_sound, mux

SURROUNDING_SECONDS = (2, 8)
"""Of other footage, on each side of an embedded copy."""

NO_COPY_SECONDS = (6, 30)
TRIES = 4
"""Excerpts that are looked at in one reference before it is given up as blank."""


@dataclass(frozen=True)
class Workshop:
    """What all recipes of a set share. ``other`` and ``speech`` copy no reference."""

    folder: Path
    other: Sequence[Source]
    speech: Sequence[Source]
    side: int
    seed: int


@dataclass(frozen=True)
class _Copied:
    """A reference's excerpt, and which of its tracks can be found in the query."""

    excerpt: Excerpt
    shown: bool
    heard: bool


class Assembly:
    """One recipe at work. Its random choices follow from the set's seed and the recipe's name alone."""

    def __init__(self, recipe: Recipe, workshop: Workshop) -> None:
        self.recipe, self.treatment, self.workshop = recipe, recipe.treatment, workshop
        self.rng = self._generator(recipe.name)
        self.footage = [source for source in workshop.other if source.has_picture]
        self.speed = (
            1.0 if self.treatment.speed == "same" else round(self.rng.uniform(*self.rng.choice(SPEEDS)), 2)
        )

    def build(self) -> list[Answer]:
        """Write the files. There are none if the references offered nothing but blank excerpts."""
        copies = [copy for sources in self.recipe.references if (copy := self._choose(sources))]
        if self.recipe.references and not copies:
            return []
        before = self._other(SURROUNDING_SECONDS) if self.recipe.embedded else []
        middle = [copy.excerpt for copy in copies] or self._other(NO_COPY_SECONDS)
        after = self._other(SURROUNDING_SECONDS) if self.recipe.embedded else []
        excerpts = [*before, *middle, *after]
        frames, first = _length(excerpts), _length(before)

        visible = [copy.excerpt for copy in copies if self._keeps_picture(copy.excerpt)]
        shots = [shot for excerpt in excerpts for shot in self._shots(excerpt)]
        size = scaled((visible or shots)[0].source.frame_size(self.workshop.side), 1)
        windows = {excerpt: self._window(excerpt, size) for excerpt in visible}
        effect = picture.chain(
            self.treatment.picture or (), self.rng, size, FPS, lambda: self._backdrop(frames)
        )
        edited = (effect.apply(frame, at) for at, frame in enumerate(self._frames(shots, windows, size)))
        encoded = encode_picture(edited, fps=FPS, bit_rate=effect.bit_rate)

        truth = []
        for copy in copies:
            placed = windows[copy.excerpt].geometry(size) if copy.shown else None
            truth.append(_true_copy(copy, first, placed, effect))
            first += copy.excerpt.frames
        answers = []
        for edit, track in self._sound_tracks(excerpts):
            name = f"{self.recipe.name}_{edit}.mp4" if edit else f"{self.recipe.name}.mp4"
            mux(self.workshop.folder / name, encoded, track)
            transform = f"{self.recipe.transform}+{edit}" if edit else self.recipe.transform
            named = tuple(replace(copy, query_id=name) for copy in truth)
            answers.append(Answer(name, transform, frames / FPS, self._describe(effect, edit), named))
        return answers

    def _generator(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.workshop.seed, *name.encode()])

    def _choose(self, sources: Sequence[Source]) -> _Copied | None:
        """The first excerpt in which something is left to find."""
        for source in sources:
            for _ in range(TRIES):
                longest = min(self.treatment.seconds[1], source.seconds / self.speed)
                seconds = self.rng.uniform(min(self.treatment.seconds[0], longest), longest)
                excerpt = Excerpt.random(self.rng, source, round(seconds * FPS), self.speed)
                preview = excerpt.preview()
                shown = preview.has_picture and self._keeps_picture(excerpt)
                heard = preview.has_sound and self.treatment.sound == "kept"
                if not preview.whole:
                    source = replace(source, seconds=max(0, measure(source.path)))
                elif excerpt.frames > 0 and (shown or heard):
                    return _Copied(excerpt, shown, heard)
        return None

    def _other(self, seconds: tuple[float, float]) -> list[Excerpt]:
        return filler(self.rng, self.footage, round(self.rng.uniform(*seconds) * FPS), self.speed)

    def _keeps_picture(self, excerpt: Excerpt) -> bool:
        return excerpt.source.has_picture and self.treatment.picture is not None

    def _shots(self, excerpt: Excerpt) -> list[Excerpt]:
        """What is on screen while the excerpt plays."""
        return [excerpt] if self._keeps_picture(excerpt) else filler(self.rng, self.footage, excerpt.frames)

    def _window(self, excerpt: Excerpt, size: Size) -> Box:
        return Box.inside(size, fitted(excerpt.source.frame_size(self.workshop.side), size))

    def _frames(self, shots: list[Excerpt], windows: dict[Excerpt, Box], size: Size) -> Iterator[np.ndarray]:
        """Copies are shown whole, between bars if their shape differs. Other footage fills the frame."""
        black = np.zeros((size[1], size[0], 3), np.uint8)
        for shot in shots:
            window = windows.get(shot)
            for frame in shot.pictures(self.workshop.side):
                yield window.paste(frame, black) if window else cover(frame, size)

    def _backdrop(self, frames: int) -> Iterator[np.ndarray]:
        for excerpt in filler(self.rng, self.footage, frames):
            yield from excerpt.pictures(self.workshop.side)

    def _sound_tracks(self, excerpts: list[Excerpt]) -> Iterator[tuple[str, bytes | None]]:
        """Each sound edit's name, or "" if the family has none, and the encoded sound."""
        if self.treatment.sound == "muted":
            yield "", None
            return
        frames, rng = _length(excerpts), self._generator(f"{self.recipe.name} sound")
        if self.treatment.sound == "replaced":
            track = _unrelated_sound(rng, [*self.workshop.other, *self.workshop.speech], frames)
        else:
            keep_pitch = self.treatment.speed == "tempo"
            track = np.concatenate([excerpt.sound(keep_pitch=keep_pitch) for excerpt in excerpts])
        if not self.recipe.sounds:
            yield "", encode_sound(track, sample_rate=SAMPLE_RATE)
            return
        speech = _unrelated_sound(rng, self.workshop.speech, frames)
        for edit in self.recipe.sounds:
            rng = self._generator(f"{self.recipe.name} {edit}")
            edited = sound.edit_sound(track, edit, rng=rng, sample_rate=SAMPLE_RATE, speech=speech)
            yield edit, encode_sound(edited, sample_rate=SAMPLE_RATE)

    def _describe(self, effect: Effect, sound_edit: str) -> str:
        notes = [
            "picture replaced" if self.treatment.picture is None else effect.note,
            "" if self.speed == 1 else f"{self.treatment.speed} {self.speed}",
            "" if self.treatment.sound == "kept" else f"sound {self.treatment.sound}",
            *sound.EDITS.get(sound_edit, ()),
        ]
        return " | ".join(filter(None, notes))


def _length(excerpts: Sequence[Excerpt]) -> int:
    return sum(excerpt.frames for excerpt in excerpts)


def _unrelated_sound(rng: np.random.Generator, pool: Sequence[Source], frames: int) -> np.ndarray:
    """Sound from the pool, or a generated voice if it has none."""
    if audible := [source for source in pool if source.has_sound]:
        return np.concatenate([excerpt.sound() for excerpt in filler(rng, audible, frames)])
    return synthetic.speech(synthetic.fresh_seed(rng), frames / FPS, sample_rate=SAMPLE_RATE)


def _true_copy(copied: _Copied, first: int, placed: np.ndarray | None, effect: Effect) -> Copy:
    """``first`` is the copy's first frame, and ``placed`` its geometry before the effect, if it is shown."""
    excerpt = copied.excerpt
    times = (first / FPS, (first + excerpt.frames) / FPS, excerpt.start, excerpt.stop)
    copy = Copy("", excerpt.source.id, *times, score=1.0, copied="sound", speed=excerpt.speed)
    if placed is None:
        return copy
    geometry = effect.geometry @ placed
    return replace(
        copy,
        copied="both" if copied.heard else "picture",
        mirrored=orientation(geometry, aspect=1)[0],
        region=tuple(project(geometry).ravel().tolist()),
    )
