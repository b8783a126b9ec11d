"""What the stages made of one chunk, as plain records of bounded size."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from cbcd.core.candidates import Candidate, Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.geometry import project
from cbcd.core.model import Arrays
from cbcd.core.settings.fusion import ProfileSettings
from cbcd.core.timeline import FPS
from cbcd.engine import explain_records as seen
from cbcd.engine.stages import ChunkResult
from cbcd.fusion.calibration import fused_score, kind_of, log_odds
from cbcd.fusion.consensus import Group, centre

_CANDIDATES, _GROUPS, _TRACES, _MATCHES = 5, 8, 5, 10
"""How many of the best are kept. The expected reference's best always is."""
_SAME_LINE = 1.0
"""Seconds by which a match may lie off a group's line and still count as that group's."""
_DIGITS = 3

_Item = TypeVar("_Item")


class Describer:
    """``ids`` name the references, and ``expected`` is the number of the one that the user asks about."""

    def __init__(self, chunk: Chunk, result: ChunkResult, ids: Sequence[str], expected: int | None) -> None:
        self._chunk, self._result, self._ids = chunk, result, ids
        self._expected = None if expected is None else ids[expected]

    def describe(
        self, histograms: Mapping[str, seen.Histogram], profile: ProfileSettings, calibration: Arrays
    ) -> seen.SeenChunk:
        chunk, result = self._chunk, self._result
        groups = self._best(result.groups, _GROUPS, lambda group: self._ids[group.ref])
        matches = [seen.SeenMatch(m, kind_of(m), log_odds(m, profile, calibration)) for m in result.matches]
        matches.sort(key=lambda scored: -scored.log_odds)
        return seen.SeenChunk(
            chunk.start,
            chunk.start + chunk.steps / FPS,
            [self._window(window) for window in result.windows],
            {
                name: self._modality(name, found, histograms.get(name))
                for name, found in result.findings.items()
            },
            [self._group(rank, group, profile) for rank, group in groups],
            [*self._traces()],
            [scored for _, scored in self._best(matches, _MATCHES, lambda scored: scored.match.ref_id)],
            result.seconds,
        )

    def _best(
        self, items: Sequence[_Item], most: int, ref_id: Callable[[_Item], str]
    ) -> list[tuple[int, _Item]]:
        """The first few with their ranks, and the expected reference's first."""
        own = next((at for at, item in enumerate(items) if ref_id(item) == self._expected), None)
        return [(at + 1, item) for at, item in enumerate(items) if at < most or at == own]

    def _window(self, window: Window) -> seen.SeenWindow:
        region = tuple(project(window.geometry).round(_DIGITS).ravel().tolist())
        start, stop = (self._chunk.start + int(step) / FPS for step in (window.first, window.last))
        return seen.SeenWindow(start, stop, region, float(window.strength))

    def _modality(self, name: str, found: Findings, histogram: seen.Histogram | None) -> seen.SeenModality:
        # A group's vote is its first candidate's score over the background, whichever way fusion sets that.
        backgrounds = (
            float(candidate.score / group.votes[name])
            for group in self._result.groups
            for candidate in group.candidates
            if candidate.modality == name
        )
        best = self._best(found.candidates, _CANDIDATES, lambda candidate: self._ids[candidate.ref])
        return seen.SeenModality(
            0 if found.searchable is None else int(np.count_nonzero(found.searchable)) / FPS,
            len(found.candidates),
            next(backgrounds, None),
            [self._candidate(rank, candidate) for rank, candidate in best],
            histogram,
        )

    def _candidate(self, rank: int, found: Candidate) -> seen.SeenCandidate:
        return seen.SeenCandidate(
            rank,
            self._ids[found.ref],
            *self._line(found.offset, found.speed),
            float(found.score),
            self._series(found.frame_scores),
            None if found.inliers is None else self._inliers(found.inliers),
        )

    def _inliers(self, rows: np.ndarray) -> seen.Inliers:
        pairs, which, counts = np.unique(rows[:, [0, 3]], axis=0, return_inverse=True, return_counts=True)
        query_time, ref_time = pairs[counts.argmax()].tolist()
        points = rows[which.ravel() == counts.argmax()][:, [1, 2, 4, 5]].round(_DIGITS).tolist()
        return seen.Inliers(len(rows), self._chunk.start + query_time, ref_time, points)

    def _group(self, rank: int, group: Group, profile: ProfileSettings) -> seen.SeenGroup:
        ref_id, (offset, speed) = self._ids[group.ref], self._line(group.line.offset, group.line.speed)
        time = self._chunk.start + centre(group.candidates[0])
        matched = any(
            abs((m.speed - speed) * time + m.offset - offset) < _SAME_LINE
            for m in self._result.matches
            if m.ref_id == ref_id and m.query_start <= time <= m.query_end
        )
        votes = {name: float(score) for name, score in group.votes.items()}
        scores = self._series(group.frame_scores(normalised=True), digits=2 * _DIGITS)
        return seen.SeenGroup(
            rank, ref_id, offset, speed, votes, fused_score(votes, profile), matched, scores
        )

    def _traces(self) -> Iterator[seen.Trace]:
        """Of each kind, first those of the references with the best votes."""
        refs = dict.fromkeys(group.ref for group in self._result.groups)
        verified = [
            (self._ids[ref], self._result.verified[ref]) for ref in refs if ref in self._result.verified
        ]
        pictures = [
            seen.Trace(
                "picture",
                ref_id,
                *self._line(t.line.offset, t.line.speed),
                self._series(t.similarities, t.frames),
            )
            for ref_id, found in verified
            for t in found.pictures
        ]
        sounds = [
            seen.Trace("sound", ref_id, *self._line(t.offset, t.speed), self._series(t.agreement))
            for ref_id, found in verified
            for t in found.sounds
        ]
        for traces in (pictures, sounds):
            yield from (trace for _, trace in self._best(traces, _TRACES, lambda trace: trace.ref_id))

    def _line(self, offset: float, speed: float) -> tuple[float, float]:
        """The offset and speed of a line of the chunk, on the file's timeline."""
        return round(float(offset - speed * self._chunk.start), _DIGITS), float(speed)

    def _series(
        self, values: np.ndarray, steps: np.ndarray | None = None, digits: int = _DIGITS
    ) -> seen.Series:
        times = self._chunk.start + (np.arange(len(values)) if steps is None else steps) / FPS
        rounded = [round(float(value), digits) if np.isfinite(value) else None for value in values]
        return seen.Series(times.round(_DIGITS).tolist(), rounded)
