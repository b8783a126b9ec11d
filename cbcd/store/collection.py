"""The `Collection` that detectors search: some segments, seen through a list of videos."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np

from cbcd.core.fingerprints import PostingTable
from cbcd.store.segment import Segment


class SegmentCollection:
    """``videos`` are ``(id, key, seconds)``. Chunks whose owner is not among them don't count."""

    def __init__(self, videos: Iterable[tuple[str, int, float]], segments: Sequence[Segment]) -> None:
        ordered = sorted(videos)
        self.ids = [video[0] for video in ordered]
        self.durations = np.array([video[2] for video in ordered], np.float64)
        self._segments = segments
        self._tables: dict[str, list[PostingTable]] = {}

        numbers = {video[1]: ref for ref, video in enumerate(ordered)}
        self._chunk_refs = [
            np.array([numbers.get(owner, -1) for owner in segment.owners.tolist()], np.int32)
            for segment in segments
        ]
        # All chunks of all segments, by reference and then by time.
        refs = _joined(self._chunk_refs)
        starts = _joined([segment.starts for segment in segments])
        order = np.lexsort((starts, refs))
        sizes = [len(segment.owners) for segment in segments]
        self._first_chunks = np.searchsorted(refs[order], np.arange(len(ordered) + 1))
        self._starts = starts[order]
        self._stops = self._starts + _joined([segment.seconds for segment in segments])[order]
        self._homes = np.repeat(np.arange(len(segments)), sizes)[order]
        self._places = _joined([np.arange(size) for size in sizes])[order]

    def tables(self, name: str) -> Sequence[PostingTable]:
        if name not in self._tables:
            self._tables[name] = [
                segment.table(name, refs)
                for segment, refs in zip(self._segments, self._chunk_refs, strict=True)
                if name in segment.posting_names
            ]
        return self._tables[name]

    def pieces(self, name: str, ref: int, start: float, stop: float) -> list[tuple[float, np.ndarray]]:
        low, high = self._first_chunks[ref : ref + 2]
        overlapping = low + np.flatnonzero((self._starts[low:high] < stop) & (self._stops[low:high] > start))
        return [
            (float(self._starts[chunk]), piece)
            for chunk in overlapping
            if (piece := self._segments[self._homes[chunk]].sequence(name, self._places[chunk])) is not None
        ]

    def without(self, refs: Iterable[int]) -> "SegmentCollection":
        hidden = list(refs)
        view = copy.copy(self)
        view._tables = {}
        view._chunk_refs = [np.where(np.isin(owned, hidden), -1, owned) for owned in self._chunk_refs]
        return view


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts) if parts else np.empty(0, np.int64)
