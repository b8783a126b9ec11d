"""Looking keys up in an inverted index that is spread over segments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.fingerprints import PAGE_BITS, PostingTable
from cbcd.core.kernels import inline, kernel


@dataclass(frozen=True)
class Hits:
    """Postings found, in no set order. ``rows`` says which of the keys found each; all are int32 but the
    uint8 ``(n, width)`` payload. ``ticks`` count from the start of the reference."""

    rows: np.ndarray
    refs: np.ndarray
    ticks: np.ndarray
    payload: np.ndarray


def lookup(
    tables: Sequence[PostingTable],
    keys: np.ndarray,
    *,
    limit: int,
    width: int = 0,
    tags: np.ndarray | None = None,
) -> Hits:
    """Every posting of each key, but for keys that have more than ``limit`` in the whole index.

    ``width`` is the payload's, for when there is no table to tell. ``tags`` is a uint64 for each key: only
    postings whose payload begins with the number of one of its set bits are found.
    """
    tags = np.empty(0, np.uint64) if tags is None else tags
    lists = find_lists(tables, keys, limit=limit)
    found = [_expand(ranges, table.payload, tags) for table, ranges in zip(tables, lists, strict=True)]
    return resolve(tables, found, width=width)[0]


def find_lists(tables: Sequence[PostingTable], keys: np.ndarray, *, limit: int) -> list[np.ndarray]:
    """For each table, the ``(first, last)`` rows of each key; empty for keys over the ``limit``.

    Only postings that count are held against the limit, so removal and compaction give the same lists.
    """
    keys = np.ascontiguousarray(keys, np.uint32)
    lists = [_ranges(keys, table.keys, table.directory, table.shift) for table in tables]
    suspects = np.flatnonzero(sum(ranges[:, 1] - ranges[:, 0] for ranges in lists) > limit)
    if len(suspects):
        counts = np.zeros(len(suspects), np.int64)
        for table, ranges in zip(tables, lists, strict=True):
            if table.hides_some:
                _count_live(ranges[suspects], table.positions, table.page_refs, limit, counts)
            else:
                counts += ranges[suspects, 1] - ranges[suspects, 0]
        for ranges in lists:
            ranges[suspects[counts > limit]] = 0
    return lists


def resolve(
    tables: Sequence[PostingTable], found: Sequence[np.ndarray], *, width: int
) -> tuple[Hits, np.ndarray]:
    """Hits from each table's int64 rows of ``(key's row, table's row, ...)``, and those rows that count."""
    if not tables:
        none = np.empty(0, np.int32)
        return Hits(none, none, none, np.empty((0, width), np.uint8)), np.empty((0, 3), np.int64)
    parts = []
    for table, pairs in zip(tables, found, strict=True):
        refs, ticks = _place(pairs, table.positions, table.page_refs, table.page_ticks)
        if (live := refs >= 0).sum() < len(refs):
            pairs, refs, ticks = pairs[live], refs[live], ticks[live]
        parts.append((pairs, refs, ticks, table.payload.take(pairs[:, 1], axis=0)))
    pairs, refs, ticks, payload = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Hits(pairs[:, 0].astype(np.int32), refs, ticks, payload), pairs


@inline
def _first_at_least(keys: np.ndarray, low: int, high: int, key: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@kernel("u4[:] u4[:] u4[:] i8")
def _ranges(wanted: np.ndarray, keys: np.ndarray, directory: np.ndarray, shift: int) -> np.ndarray:
    ranges = np.zeros((len(wanted), 2), np.int64)
    # Two passes, so that the directory's cache misses overlap.
    for row in range(len(wanted)):
        bucket = np.int64(wanted[row]) >> (shift & 63)
        if bucket + 1 < len(directory):
            ranges[row, 1] = min(int(directory[bucket + 1]), len(keys))
            ranges[row, 0] = min(int(directory[bucket]), ranges[row, 1])
    for row in range(len(wanted) if shift else 0):  # Without a shift, a bucket holds one key.
        key = int(wanted[row])
        first = _first_at_least(keys, ranges[row, 0], ranges[row, 1], key)
        present = first < ranges[row, 1] and keys[first] == key
        ranges[row, 1] = _first_at_least(keys, first, ranges[row, 1], key + 1) if present else first
        ranges[row, 0] = first
    return ranges


@kernel("i8[:,:] u4[:] i4[:] i8 i8[:]!")
def _count_live(
    ranges: np.ndarray, positions: np.ndarray, page_refs: np.ndarray, limit: int, counts: np.ndarray
) -> None:
    for row in range(len(ranges)):
        for at in range(ranges[row, 0], ranges[row, 1]):
            if counts[row] > limit:
                break
            page = positions[at] >> PAGE_BITS
            counts[row] += page < len(page_refs) and page_refs[page] >= 0


@kernel("i8[:,:] u1[:,:] u8[:]")
def _expand(ranges: np.ndarray, payload: np.ndarray, tags: np.ndarray) -> np.ndarray:
    total = 0
    for row in range(len(ranges)):
        total += ranges[row, 1] - ranges[row, 0]
    pairs = np.empty((total, 2), np.int64)
    total = 0
    for row in range(len(ranges)):
        for at in range(ranges[row, 0], ranges[row, 1]):
            pairs[total, 0], pairs[total, 1] = row, at
            total += not len(tags) or bool(tags[row] >> np.uint64(payload[at, 0] & 63) & np.uint64(1))
    return pairs[:total]


@kernel("i8[:,:] u4[:] i4[:] i4[:]")
def _place(
    pairs: np.ndarray, positions: np.ndarray, page_refs: np.ndarray, page_ticks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    refs, ticks = np.empty(len(pairs), np.int32), np.empty(len(pairs), np.int32)
    for row in range(len(pairs)):
        position = np.int64(positions[pairs[row, 1]])
        page = position >> PAGE_BITS
        refs[row], ticks[row] = -1, 0
        if page < len(page_refs):
            refs[row], ticks[row] = page_refs[page], page_ticks[page] + (position & (2**PAGE_BITS - 1))
    return refs, ticks
