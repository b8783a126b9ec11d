"""Merging segments in bounded memory, and leaving out the chunks of videos that are gone."""

from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from cbcd.core.fingerprints import PAGE_BITS
from cbcd.store.segment import Segment
from cbcd.store.writer import Rows, SegmentWriter, join_rows

BLOCK_ROWS = 2**18
"""About this many postings are in memory at once, which takes some 20 MB."""


class _Source:
    """A segment, with where the pages that are kept land when they start at ``first_page``."""

    def __init__(self, segment: Segment, live: np.ndarray, first_page: int) -> None:
        self.segment = segment
        self.kept = np.isin(segment.owners, live)
        self._kept_pages = np.repeat(self.kept, segment.pages)
        self.page_count = int(self._kept_pages.sum())
        targets = first_page + np.cumsum(self._kept_pages) - 1
        # Unsigned sums wrap around, which also moves a page towards the front.
        self._moves = ((targets - np.arange(len(targets))) << PAGE_BITS).astype(np.uint32)

    def rows(self, name: str, low: int, high: int) -> Rows:
        """What is kept of those rows, at their new positions."""
        keys, positions, payload = (column[low:high] for column in self.segment.rows(name))
        if not self.kept.all():
            chosen = np.flatnonzero(self._kept_pages.take(positions >> PAGE_BITS))
            keys, positions, payload = keys.take(chosen), positions.take(chosen), payload.take(chosen, axis=0)
        return keys, positions + self._moves.take(positions >> PAGE_BITS), payload

    def count(self, name: str) -> int:
        """How many rows are kept."""
        positions = self.segment.rows(name)[1]
        if self.kept.all():
            return len(positions)
        blocks = (positions[low : low + BLOCK_ROWS] for low in range(0, len(positions), BLOCK_ROWS))
        return sum(int(self._kept_pages.take(block >> PAGE_BITS).sum()) for block in blocks)


def merge_segments(file: BinaryIO, segments: Sequence[Segment], live: Set[int]) -> None:
    """Write one segment with the chunks of ``segments`` whose owner is in ``live``."""
    sources, first_page, live_keys = [], 0, np.fromiter(live, np.int64)
    for segment in segments:
        sources.append(_Source(segment, live_keys, first_page))
        first_page += sources[-1].page_count
    writer = SegmentWriter(
        file,
        np.concatenate([source.segment.owners[source.kept] for source in sources]),
        np.concatenate([source.segment.starts[source.kept] for source in sources]),
        np.concatenate([source.segment.seconds[source.kept] for source in sources]),
        np.concatenate([source.segment.pages[source.kept] for source in sources]),
    )
    for name in sorted({name for segment in segments for name in segment.posting_names}):
        holders = [source for source in sources if name in source.segment.posting_names]
        if count := sum(source.count(name) for source in holders):
            top_key = max(int(source.segment.rows(name)[0][-1]) for source in holders)
            width = holders[0].segment.rows(name)[2].shape[1]
            writer.postings(name, _blocks(name, holders), count=count, top_key=top_key, width=width)
    chunks = [(source.segment, chunk) for source in sources for chunk in np.flatnonzero(source.kept).tolist()]
    for name in sorted({name for segment in segments for name in segment.sequence_names}):
        writer.sequences(name, [segment.sequence(name, chunk) for segment, chunk in chunks])
    writer.finish()


def _blocks(name: str, sources: Sequence[_Source]) -> Iterator[Rows]:
    """The kept rows in rising ranges of keys. A sample of all keys cuts the ranges to about equal size."""
    columns = [source.segment.rows(name)[0] for source in sources]
    samples_per_block = 256
    sample = np.sort(np.concatenate([keys[:: max(1, BLOCK_ROWS // samples_per_block)] for keys in columns]))
    limits = np.unique(sample[samples_per_block::samples_per_block])
    cuts = np.array([[0, *np.searchsorted(keys, limits), len(keys)] for keys in columns])
    for lows, highs in pairwise(cuts.T):
        yield join_rows([s.rows(name, low, high) for s, low, high in zip(sources, lows, highs, strict=True)])
