"""The families of queries: what is done to each, and which references go into which query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal

import numpy as np

from cbcd.core.errors import UsageError
from cbcd.edits import sound
from cbcd.edits.sources import FPS, Source

TYPES = ("copy", "embedded", "none")
"""A query is a copy, or has one inside other footage, or has none."""

SPEEDS = ((0.8, 0.95), (1.05, 1.25))
STAND_INS = 4
"""Further references that a copy may come from if its own turns out to be blank."""


@dataclass(frozen=True)
class Treatment:
    """What is done to a query, whether or not it holds a copy.

    ``picture`` names its picture edits, and is None if the copy's picture is replaced. The query has
    ``copies`` excerpts, each of ``seconds``. A ``sound`` that is "halved" is kept in half of the queries and
    replaced in the others, so that an untouched sound track can't answer for every picture edit.
    """

    picture: tuple[str, ...] | None = ()
    sound: Literal["kept", "replaced", "halved", "muted"] = "kept"
    seconds: tuple[float, float] = (3, 60)
    copies: int = 1
    speed: Literal["same", "tape", "tempo"] = "same"

    def suits(self, source: Source) -> bool:
        """Whether the source is long enough, and has a track that this treatment keeps."""
        fastest = 1 if self.speed == "same" else SPEEDS[1][1]
        shown, heard = (
            source.has_picture and self.picture is not None,
            source.has_sound and self.sound == "kept",
        )
        return (shown or heard) and source.frames_at(fastest) >= self.seconds[0] * FPS


_UPLOAD = Treatment(seconds=(4, 30))
_REFRAMINGS = ("vertical", "borders", "screen", "zoom", "mirror", "rotation", "quarter-turn")
_HEAVY = ("camcording", "inset", "vertical", "zoom", "screen")
_TRECVID = {f"T{number}": Treatment((f"T{number}",)) for number in range(1, 11)}
_NOT_IN_2010 = ("T7", "T9")

FAMILIES: dict[str, dict[str, Treatment]] = {
    "trecvid": _TRECVID,
    "reupload": {
        **{name: replace(_UPLOAD, picture=(name,), sound="halved") for name in _REFRAMINGS},
        "speed": replace(_UPLOAD, speed="tape"),
        "tempo": replace(_UPLOAD, speed="tempo"),
        "muted": replace(_UPLOAD, sound="muted"),
        "dubbed": replace(_UPLOAD, sound="replaced"),
        "sound-only": replace(_UPLOAD, picture=None),
        "short": Treatment(seconds=(2, 2)),
        "compilation": Treatment(seconds=(3, 8), copies=3),
    },
    "hard": {name: Treatment(("light", name, "compression"), "replaced", (2, 6)) for name in _HEAVY},
    "each": {name: replace(treatment, seconds=(30, 30)) for name, treatment in _TRECVID.items()},
}


@dataclass(frozen=True)
class Recipe:
    """One picture to build. It becomes a query file for each of ``sounds``, or one file if there are none.

    ``references`` has, for each copy, the source to take it from and then its stand-ins.
    """

    name: str
    transform: str
    treatment: Treatment
    embedded: bool
    references: tuple[tuple[Source, ...], ...]
    sounds: tuple[str, ...]


@dataclass(frozen=True)
class Design:
    """Which queries to make: ``count`` pictures for each of ``edits``, taking ``types`` in turn.

    Without ``edits`` or ``sounds``, the family's usual ones are used. A TRECVID picture is paired with each
    of the sounds, or with ``one_sound`` in turn. The family "each" has a query for each reference, and
    ``count`` more with no copy.
    """

    family: str = "trecvid"
    count: int = 12
    edits: Sequence[str] = ()
    sounds: Sequence[str] = ()
    types: Sequence[str] = TYPES
    one_sound: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        _check("family", [self.family], list(FAMILIES))
        _check(f"edit of the {self.family} family", self.edits, list(FAMILIES[self.family]))
        _check("sound edit", self.sounds, list(sound.EDITS))
        _check("query type", self.types, TYPES)
        if (self.sounds or self.one_sound) and not self._has_sound_edits:
            raise UsageError(f"the {self.family} family has no sound edits to choose from")
        if self.count < 1 or self.seed < 0 or not self.types:
            raise UsageError("the count must be 1 or more, the seed 0 or more, and a query type be named")

    @property
    def _has_sound_edits(self) -> bool:
        return self.family in ("trecvid", "each")

    def recipes(self, references: Sequence[Source]) -> list[Recipe]:
        rng, treatments = np.random.default_rng(self.seed), FAMILIES[self.family]
        edits = list(dict.fromkeys(self.edits)) or [name for name in treatments if name not in _NOT_IN_2010]
        sounds = tuple(dict.fromkeys(self.sounds or sound.EDITS)) if self._has_sound_edits else ()
        turns = {kind: cycle(sounds) for kind in TYPES}
        deal = self._each_reference if self.family == "each" else self._each_edit
        return [
            Recipe(
                f"{self.family}_{number:05d}_{edit}",
                f"hard-{edit}" if self.family == "hard" else edit,
                treatment,
                kind == "embedded",
                sources,
                (next(turns[kind]),) if self.one_sound or self.family == "each" else sounds,
            )
            for number, (edit, treatment, kind, sources) in enumerate(deal(rng, edits, references))
        ]

    def _each_edit(self, rng: np.random.Generator, edits: list[str], references: Sequence[Source]) -> "_Deal":
        """The least used references go first, so that long ones don't crowd out the rest."""
        uses = np.zeros(len(references))
        for edit in edits:
            treatment = FAMILIES[self.family][edit]
            suited = np.flatnonzero([treatment.suits(source) for source in references])
            if not len(suited) and set(self.types) != {"none"}:
                raise UsageError(
                    f"no reference is long enough for {edit}, or has the picture or sound it needs"
                )
            for number in range(self.count):
                lap, turn = divmod(number, len(self.types))
                copies = 0 if self.types[turn] == "none" else min(treatment.copies, len(suited))
                order = suited[np.argsort(uses[suited] + rng.random(len(suited)))]
                uses[order[:copies]] += 1
                hands = (order[first::copies][: 1 + STAND_INS] for first in range(copies))
                settled = treatment
                if treatment.sound == "halved":
                    settled = replace(treatment, sound="kept" if lap % 2 else "replaced")
                yield (
                    edit,
                    settled,
                    self.types[turn],
                    tuple(tuple(references[at] for at in hand) for hand in hands),
                )

    def _each_reference(
        self, rng: np.random.Generator, edits: list[str], references: Sequence[Source]
    ) -> "_Deal":
        for source in [*references, *[None] * self.count * ("none" in self.types)]:
            edit = edits[rng.integers(len(edits))]
            yield (
                edit,
                FAMILIES[self.family][edit],
                "copy" if source else "none",
                ((source,),) if source else (),
            )


_Deal = Iterator[tuple[str, Treatment, str, tuple[tuple[Source, ...], ...]]]
"""The edit's name, its treatment, the query type and the references of each picture."""


def _check(kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"no {kind} is called {name!r}; choose from {', '.join(known)}")
