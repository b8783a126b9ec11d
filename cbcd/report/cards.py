"""The evidence for one copy, which the ``card`` macro of ``cards.html`` draws on any page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbcd.core.geometry import CORNERS, project
from cbcd.core.results import Copy, QueryResult
from cbcd.core.work import Progress
from cbcd.engine.index import Index
from cbcd.report.stills import Shot, Source, Still, take_stills
from cbcd.report.words import changes, clock

MOST_PICTURED = 2000
"""Copies on one page that get pictures, the surest first."""

_LARGEST_SIDE, _SMALLEST_SIDE = 320, 128
_FULL_SIZE_COPIES = 150
"""With more copies the pictures shrink, so that together they keep their number of pixels."""
_MOMENTS = {"start": 0.0, "middle": 0.5, "end": 1.0}
_INSIDE = 0.3
"""Seconds from a boundary to its frame, which would otherwise often be on the wrong side of the cut."""
_SOUND_SECONDS = 2.0

Outline = Sequence[Sequence[float]]
"""Corners as x and y, in fractions of a frame."""


@dataclass(frozen=True)
class Side:
    """The query or the reference of a copy. ``stills`` has the start, middle and end, each with its time."""

    role: str
    name: str
    start: float
    stop: float
    seconds: float
    outline: Outline
    stills: list[tuple[str, Still]]

    @property
    def span(self) -> str:
        return f"{clock(self.start)}\N{EN DASH}{clock(self.stop)} of {clock(self.seconds)}"

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(still.note for _, still in self.stills if still.note))


@dataclass(frozen=True)
class Card:
    copy: Copy
    changes: list[str]
    query: Side
    ref: Side
    moments: tuple[str, ...] = tuple(_MOMENTS)

    @property
    def aspect(self) -> float:
        """Of the boxes that hold the stills: square for upright footage, which would be tiny in wide ones."""
        return max(1.0, min(still.aspect for side in (self.query, self.ref) for _, still in side.stills))


def make_cards(
    index: Index,
    copies: Sequence[Copy],
    results: Iterable[QueryResult] = (),
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Card]:
    """A card for each copy, in order. A query that is not among ``results`` is an indexed video."""
    refs = {video.id: Source.indexed(video) for video in index.videos()}
    queries = refs | {result.query_id: Source(result.path, result.seconds) for result in results}
    # A reference may have been removed since the search.
    sources = [(queries.get(c.query_id), refs.get(c.ref_id)) for c in copies]
    pictured = sorted(range(len(copies)), key=lambda number: -copies[number].score)[:MOST_PICTURED]
    shots = {number: _shots(copies[number], *sources[number]) for number in pictured}
    pixels = _LARGEST_SIDE * (_FULL_SIZE_COPIES / max(len(shots), _FULL_SIZE_COPIES)) ** 0.5
    stills = take_stills(
        index,
        (shot for sides in shots.values() for side in sides for shot in side),
        side=max(round(pixels), _SMALLEST_SIDE),
        jobs=jobs,
        progress=progress,
    )

    cards = []
    for number, copy in enumerate(copies):
        sides = [
            Side(
                role,
                name,
                start,
                stop,
                max(source.seconds if source else 0, stop),
                outline,
                [(clock(shot.time), stills[shot]) for shot in taken],
            )
            for role, name, (start, stop), source, outline, taken in zip(
                ("Query", "Reference"),
                (copy.query_id, copy.ref_id),
                _spans(copy),
                sources[number],
                _outlines(copy.region),
                shots.get(number, ([], [])),
                strict=True,
            )
        ]
        cards.append(Card(copy, changes(copy), sides[0], sides[1]))
    return cards


def _spans(copy: Copy) -> list[tuple[float, float]]:
    return [(copy.query_start, copy.query_end), (copy.ref_start, copy.ref_end)]


def _shots(copy: Copy, query: Source | None, ref: Source | None) -> list[list[Shot]]:
    """The same three moments of the query and of the reference: their sound, if only that was copied."""
    if query is None or ref is None:
        return [[], []]
    length = max(copy.query_end - copy.query_start, _INSIDE)
    heard = min(_SOUND_SECONDS / length, 1) if copy.copied == "sound" else 0
    inside = 0 if heard else min(_INSIDE / length, 0.25)
    shares = [inside + place * (1 - 2 * inside - heard) for place in _MOMENTS.values()]
    return [
        [Shot(source, start + share * (stop - start), heard * (stop - start)) for share in shares]
        for source, (start, stop) in zip((query, ref), _spans(copy), strict=True)
    ]


def _outlines(region: tuple[float, ...]) -> tuple[Outline, Outline]:
    """The part that both frames show, in the query and in the reference."""
    if not region:
        return [], []
    corners, frame = np.array(region, np.float32).reshape(4, 2), CORNERS.astype(np.float32)
    area, shared = cv2.intersectConvexConvex(corners, frame)
    if area <= 0:
        return [], []
    shared = shared.reshape(-1, 2)
    return shared.tolist(), project(cv2.getPerspectiveTransform(corners, frame), shared).tolist()
