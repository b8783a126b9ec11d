"""Offset voting over binary hashes. The peers report whole files; this lets them find and place excerpts."""

from collections.abc import Mapping
from dataclasses import dataclass

import faiss
import numpy as np

from cbcd.evaluation.records import Segment

_LONGEST_GAP = 3.0  # Seconds without a vote that end a copy.
_ROWS_A_QUERY = 10


@dataclass(frozen=True)
class Hashes:
    """Rising ``times`` (n,) in seconds and uint8 ``codes`` (n, bytes), with what they cost to make."""

    times: np.ndarray
    codes: np.ndarray
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Tolerance:
    """Hashes match within ``bits``, and agree within ``offset`` seconds. Each covers ``span`` seconds."""

    bits: int
    offset: float
    span: float


class Voter:
    """An exhaustive Hamming search of the references, so that no match is lost to an approximate index."""

    def __init__(self, refs: Mapping[str, Hashes], tolerance: Tolerance) -> None:
        self._ids, self._tolerance = list(refs), tolerance
        self._owners = np.repeat(np.arange(len(refs)), [len(ref.times) for ref in refs.values()])
        self._times = np.concatenate([ref.times for ref in refs.values()])
        codes = np.concatenate([ref.codes for ref in refs.values()])
        self._index = faiss.IndexBinaryFlat(8 * codes.shape[1])
        self._index.add(codes)

    def search(self, query_id: str, views: list[Hashes]) -> list[Segment]:
        """The best stretch of each of the best references, over views such as the query and its mirror."""
        rows = [row for view in views for phase in (0, 0.5) for row in self._vote(query_id, view, phase)]
        best = {row.ref_id: row for row in sorted(rows, key=lambda row: row.score)}
        return sorted(best.values(), key=lambda row: -row.score)[:_ROWS_A_QUERY]

    def _vote(self, query_id: str, query: Hashes, phase: float) -> list[Segment]:
        bits, span = self._tolerance.bits, self._tolerance.span
        limits, distances, found = self._index.range_search(query.codes, bits + 1)
        if not len(found):
            return []
        times = np.repeat(query.times, np.diff(limits).astype(int))
        owners, offsets = self._owners[found], self._times[found] - times
        bins = np.floor(offsets / self._tolerance.offset + phase)

        # A query hash votes once in a bin, by its nearest match; else still scenes would outvote all others.
        order = np.lexsort((distances, times, bins, owners))
        order = order[_changes(owners[order], bins[order], times[order])]
        owners, bins, times, offsets = owners[order], bins[order], times[order], offsets[order]
        after_gap = np.diff(times, prepend=times[0]) > _LONGEST_GAP
        starts = np.flatnonzero(_changes(owners, bins) | after_gap)
        stops = np.append(starts[1:], len(order))
        scores = np.add.reduceat(1 - distances[order] / (bits + 1), starts)

        ranked = np.argsort(-scores, kind="stable")
        rows = []
        for run in ranked[np.unique(owners[starts[ranked]], return_index=True)[1]]:
            start, end = float(times[starts[run]]), float(times[stops[run] - 1]) + span
            offset = float(np.median(offsets[starts[run] : stops[run]]))
            in_ref = (max(start + offset, 0), end + offset)
            rows.append(
                Segment(query_id, self._ids[owners[starts[run]]], start, end, *in_ref, float(scores[run]))
            )
        return rows


def _changes(*keys: np.ndarray) -> np.ndarray:
    """True for the first item, and wherever a key differs from that of the item before."""
    return np.append(True, np.any([np.diff(key) != 0 for key in keys], axis=0))
