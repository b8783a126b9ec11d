"""Searching the lists of the product quantiser (Uchida et al., section 3.3).

Cells are taken in turn, so that the descriptors which probe one share its list. A short list is decoded. A
long one is read once for four descriptors: distances that are rounded down rule out nearly every posting,
and the rest get exact ones, so that no match is lost.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from cbcd.core.fingerprints import PAGE_BITS, PostingTable
from cbcd.core.kernels import kernel
from cbcd.detectors.local.product import ENTRIES, PART_LENGTH, PARTS, ProductQuantiser, tabulate
from cbcd.detectors.postings import Hits, find_lists, resolve
from cbcd.detectors.sift import LENGTH, SCALE
from cbcd.detectors.sorting import grouped

_TABLE_WORTH = 128
"""From this list length on, tabulating all distances beats decoding each posting."""
_SEGMENTS = 8
"""Posting tables that one call of a kernel scans, with the same tables of distances."""
_LANES, _LANE_BITS = 4, 16
"""One 64-bit sum holds a posting's distances from this many descriptors."""
_LANE_FULL = 2 ** (_LANE_BITS - 1) - 1
_TOP_BITS = np.uint64(0x8000_8000_8000_8000)
_COARSE_BITS = 4
"""Dropped from a squared distance to fit it in a lane, which then reaches a distance of 1.4."""

_SCAN = kernel(
    "i8[:] i8[:,:,:] u1[:,:] i8[:] i8[:] u1[:,:] u1[:,:] i1[:,:,:,:] "
    f"u1[:,:]*{_SEGMENTS} u4[:]*{_SEGMENTS} i4[:]*{_SEGMENTS} i8[:,:]!"
)


def nearest_postings(
    quantiser: ProductQuantiser,
    tables: Sequence[PostingTable],
    descriptors: np.ndarray,
    cells: np.ndarray,
    *,
    distance: float,
    most: int,
    limit: int,
    width: int,
) -> tuple[Hits, np.ndarray]:
    """The ``most`` nearest postings within ``distance`` in each descriptor's ``(n, probes)`` cells.

    Also returns their distances. A posting's payload, of that ``width``, begins with its code.
    """
    nearest = np.full((len(descriptors), most), int((distance * SCALE) ** 2), np.int64)
    order, starts = grouped(cells.ravel())
    probed = np.flatnonzero(np.diff(starts))
    lists = find_lists(tables, probed, limit=limit)
    asked = descriptors, order // cells.shape[1], starts, quantiser.words, quantiser.pointers
    found = []
    for first in range(0, len(tables), _SEGMENTS):
        ranges = np.stack(lists[first : first + _SEGMENTS], axis=1)
        stored = tuple(_as_tuples(tables[first : first + _SEGMENTS]))
        long = np.diff(ranges).sum(axis=(1, 2)) >= _TABLE_WORTH
        scanned = [_scan_short(probed[~long], ranges[~long], *asked, quantiser.codebooks, *stored, nearest)]
        scanned += [_scan_long(probed[long], ranges[long], *asked, quantiser.columns, *stored, nearest)]
        rows = np.concatenate(scanned).reshape(-1, 4)
        found += [rows.compress(rows[:, 3] == home, axis=0) for home in range(ranges.shape[1])]
    # Ties with the last neighbour all stay, so the order of scanning can't matter.
    found = [rows.compress(rows[:, 2] <= nearest[rows[:, 0], -1], axis=0) for rows in found]
    hits, rows = resolve(tables, found, width=width)
    return hits, np.sqrt(rows[:, 2]) / SCALE


def _as_tuples(tables: Sequence[PostingTable]) -> Iterator[tuple[Any, ...]]:
    """Payloads, positions and pages, with repeats up to the number that the kernels are compiled for.

    A table that hides nothing gives no pages, which spares the kernels a cache miss for each position.
    """
    parts = [(t.payload, t.positions, t.page_refs if t.hides_some else t.page_refs[:0]) for t in tables]
    return zip(*islice(cycle(parts), _SEGMENTS), strict=True)


@kernel("u4[:] i4[:] i8")
def _counts(positions: np.ndarray, page_refs: np.ndarray, posting: int) -> bool:
    if not len(page_refs):
        return True
    page = positions[posting] >> PAGE_BITS
    return page < len(page_refs) and page_refs[page] >= 0


@kernel("i8[:]! i8 i8")
def _with_room(found: np.ndarray, count: int, hits: int) -> np.ndarray:
    """``found``, or a longer array with its first ``count`` numbers if so many more hits would not fit."""
    if count + 4 * hits <= len(found):
        return found
    larger = np.empty(2 * (count + 4 * hits), np.int64)
    for at in range(count):
        larger[at] = found[at]
    return larger


@kernel("i8[:]! i8 i8[:,:]! i8 i8 i8 i8")
def _keep(
    found: np.ndarray, count: int, nearest: np.ndarray, row: int, posting: int, distance: int, home: int
) -> int:
    """Notes a hit as four numbers, and its distance among the descriptor's least. Returns the new count."""
    found[count], found[count + 1], found[count + 2], found[count + 3] = row, posting, distance, home
    place = nearest.shape[1] - 1
    while place > 0 and nearest[row, place - 1] > distance:
        nearest[row, place] = nearest[row, place - 1]
        place -= 1
    nearest[row, place] = distance
    return count + 4


@_SCAN
def _scan_short(
    cells: np.ndarray,
    lists: np.ndarray,
    descriptors: np.ndarray,
    askers: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    pointers: np.ndarray,
    codebooks: np.ndarray,
    payloads: tuple[np.ndarray, ...],
    positions: tuple[np.ndarray, ...],
    page_refs: tuple[np.ndarray, ...],
    nearest: np.ndarray,
) -> np.ndarray:
    """The hits in ``(cells, tables, 2)`` lists. ``askers[starts[cell] : starts[cell + 1]]`` probe a cell."""
    found, count, decoded = np.empty(0, np.int64), 0, np.empty((_TABLE_WORTH, LENGTH), np.int8)
    residual = np.empty(LENGTH, np.int16)
    entries, wide = codebooks.view(np.int64), decoded.view(np.int64)  # Else an entry is copied byte by byte.
    for home in range(lists.shape[1]):
        payload, places, refs = payloads[home], positions[home], page_refs[home]
        for number in range(len(cells)):
            cell, first = cells[number], lists[number, home, 0]
            length = lists[number, home, 1] - first
            for step in range(length):
                for part in range(PARTS):
                    book, entry = pointers[cell, part], payload[first + step, part]
                    wide[step, 2 * part] = entries[part, book, entry, 0]
                    wide[step, 2 * part + 1] = entries[part, book, entry, 1]
            found = _with_room(found, count, length * (starts[cell + 1] - starts[cell]))
            for asker in range(starts[cell], starts[cell + 1] if length else 0):
                row = askers[asker]
                for at in range(LENGTH):
                    residual[at] = np.int16(descriptors[row, at]) - np.int16(words[cell, at])
                for step in range(length):
                    distance = np.int32(0)
                    for at in range(LENGTH):
                        gap = np.int32(np.int16(residual[at] - decoded[step, at]))
                        distance = np.int32(distance + np.int32(gap * gap))
                    if distance <= nearest[row, -1] and _counts(places, refs, first + step):
                        count = _keep(found, count, nearest, row, first + step, distance, home)
    return found[:count]


@kernel("u1[:] u1[:] i1[:,:,:,:] u1[:] i4[:,:]! u8[:,:]! i8")
def _fill_lane(
    descriptor: np.ndarray,
    word: np.ndarray,
    columns: np.ndarray,
    books: np.ndarray,
    exact: np.ndarray,
    packed: np.ndarray,
    lane: int,
) -> None:
    """The descriptor's distances to all entries: ``exact``, and rounded down in that lane of ``packed``."""
    residual = np.empty(LENGTH, np.int16)
    for at in range(LENGTH):
        residual[at] = np.int16(descriptor[at]) - np.int16(word[at])
    for part in range(PARTS):
        tabulate(residual[part * PART_LENGTH :], columns[part, books[part]], exact[part])
        for entry in range(ENTRIES):
            coarse = min(exact[part, entry] >> _COARSE_BITS, _LANE_FULL // PARTS)
            packed[part, entry] |= np.uint64(coarse) << np.uint64(_LANE_BITS * lane)


@kernel("u1[:,:] i8 i8 u8[:,:] i8[:] i8[:,:]")
def _next_near(
    payload: np.ndarray, first: int, last: int, packed: np.ndarray, rows: np.ndarray, nearest: np.ndarray
) -> int | np.int64:
    """The next posting that may be among the nearest of any of those rows, or ``last``."""
    # A lane starts so full that its top bit is set beyond its bound, and at once if it is unused.
    start = np.uint64(0)
    for lane in range(_LANES):
        bound = min(nearest[rows[lane], -1] >> _COARSE_BITS, _LANE_FULL) if lane < len(rows) else -1
        start |= np.uint64(_LANE_FULL - bound) << np.uint64(_LANE_BITS * lane)
    for posting in range(np.uint64(first), np.uint64(last)):
        total = start
        for part in range(PARTS):
            total += packed[part, payload[posting, part]]
        if ~total & _TOP_BITS:
            return np.int64(posting)
    return last


@_SCAN
def _scan_long(
    cells: np.ndarray,
    lists: np.ndarray,
    descriptors: np.ndarray,
    askers: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    pointers: np.ndarray,
    columns: np.ndarray,
    payloads: tuple[np.ndarray, ...],
    positions: tuple[np.ndarray, ...],
    page_refs: tuple[np.ndarray, ...],
    nearest: np.ndarray,
) -> np.ndarray:
    """As `_scan_short`, through tables of distances."""
    found, count = np.empty(0, np.int64), 0
    exact, packed = np.empty((_LANES, PARTS, ENTRIES), np.int32), np.empty((PARTS, ENTRIES), np.uint64)
    for number, cell in enumerate(cells):
        for asker in range(starts[cell], starts[cell + 1], _LANES):
            rows = askers[asker : min(asker + _LANES, starts[cell + 1])]
            packed.fill(0)
            for lane, row in enumerate(rows):
                _fill_lane(descriptors[row], words[cell], columns, pointers[cell], exact[lane], packed, lane)
            for home in range(lists.shape[1]):
                payload, places, refs = payloads[home], positions[home], page_refs[home]
                first, last = lists[number, home, 0], lists[number, home, 1]
                found = _with_room(found, count, _LANES * (last - first))
                posting = _next_near(payload, first, last, packed, rows, nearest)
                while posting < last:
                    for lane in range(len(rows) if _counts(places, refs, posting) else 0):
                        distance = 0
                        for part in range(PARTS):
                            distance += exact[lane, part, payload[posting, part]]
                        if distance <= nearest[rows[lane], -1]:
                            count = _keep(found, count, nearest, rows[lane], posting, distance, home)
                    posting = _next_near(payload, posting + 1, last, packed, rows, nearest)
    return found[:count]
