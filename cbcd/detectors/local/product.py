"""IVFADC with several codebooks (Uchida et al., sections 3.2 and 3.3).

A descriptor's residual from its coarse word is cut into 8 sub-vectors. For each of them the word points at
one of that position's codebooks, whose nearest of 256 entries is stored as a byte.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbcd.core.errors import UsageError
from cbcd.core.fingerprints import PAGE_BITS, PostingTable
from cbcd.core.kernels import inline, kernel
from cbcd.detectors.postings import Hits, find_lists, resolve
from cbcd.detectors.sift import LENGTH, SCALE

PARTS = 8
PART_LENGTH = LENGTH // PARTS
ENTRIES = 256
_TABLE_WORTH = 64
"""From this list length on, tabulating all distances beats decoding each posting."""


@dataclass(frozen=True)
class ProductQuantiser:
    """uint8 ``words`` ``(n, 128)``, uint8 ``pointers`` ``(n, 8)``, int8 ``codebooks`` ``(8, m, 256, 16)``."""

    words: np.ndarray
    pointers: np.ndarray
    codebooks: np.ndarray

    def __post_init__(self) -> None:
        shapes = self.pointers.shape, self.codebooks.shape[:1] + self.codebooks.shape[2:]
        fits = shapes == ((len(self.words), PARTS), (PARTS, ENTRIES, PART_LENGTH))
        if not fits or self.pointers.max() >= self.codebooks.shape[1]:
            raise UsageError("the local model's codebooks don't fit its words")

    @cached_property
    def _columns(self) -> np.ndarray:
        """The codebooks with entries last, so that all 256 distances come from one vector loop."""
        return np.ascontiguousarray(self.codebooks.swapaxes(2, 3))

    def encode(self, descriptors: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """uint8 ``(n, 8)`` codes of descriptors in their int32 coarse cells."""
        return _encode(descriptors, np.ascontiguousarray(cells), self.words, self.pointers, self._columns)

    def search(
        self,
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
        cells = np.ascontiguousarray(cells)
        nearest = np.full((len(descriptors), most), int((distance * SCALE) ** 2), np.int64)
        order = np.argsort(cells.ravel(), kind="stable")
        model = self.words, self.pointers, self.codebooks, self._columns
        found = [
            _scan(descriptors, cells, order, *model, lists, t.payload, t.positions, t.page_refs, nearest)
            for t, lists in zip(tables, find_lists(tables, cells.ravel(), limit=limit), strict=True)
        ]
        # Ties with the last neighbour all stay, so the order of scanning can't matter.
        found = [rows[rows[:, 2] <= nearest[rows[:, 0], -1]] for rows in found]
        hits, rows = resolve(tables, found, width=width)
        return hits, np.sqrt(rows[:, 2]) / SCALE


@inline
def _tabulate(residual: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    """Squared distances from one sub-vector to all entries of a ``(16, 256)`` codebook."""
    for entry in range(ENTRIES):
        total = np.int32(0)
        for at in range(PART_LENGTH):
            step = np.int32(residual[at] - np.int32(columns[at, entry]))
            total = np.int32(total + np.int32(step * step))
        table[entry] = total


@kernel("u1[:,:] i4[:] u1[:,:] u1[:,:] i1[:,:,:,:]")
def _encode(
    descriptors: np.ndarray, cells: np.ndarray, words: np.ndarray, pointers: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    codes = np.empty((len(descriptors), PARTS), np.uint8)
    residual, table = np.empty(PART_LENGTH, np.int16), np.empty(ENTRIES, np.int32)
    for row in range(len(descriptors)):
        for part in range(PARTS):
            for at in range(PART_LENGTH):
                column = part * PART_LENGTH + at
                residual[at] = np.int16(descriptors[row, column]) - np.int16(words[cells[row], column])
            _tabulate(residual, columns[part, pointers[cells[row], part]], table)
            best = np.int32(2**31 - 1)
            for entry in range(ENTRIES):
                best = min(best, np.int32(np.int32(table[entry] << 8) | entry))
            codes[row, part] = best & 255
    return codes


@kernel("u1[:,:] i4[:,:] i8[:] u1[:,:] u1[:,:] i1[:,:,:,:] i1[:,:,:,:] i8[:,:] u1[:,:] u4[:] i4[:] i8[:,:]!")
def _scan(
    descriptors: np.ndarray,
    cells: np.ndarray,
    order: np.ndarray,
    words: np.ndarray,
    pointers: np.ndarray,
    codebooks: np.ndarray,
    columns: np.ndarray,
    lists: np.ndarray,
    payload: np.ndarray,
    positions: np.ndarray,
    page_refs: np.ndarray,
    nearest: np.ndarray,
) -> np.ndarray:
    """Rows of (descriptor, posting, squared distance). ``nearest`` keeps each one's least distances."""
    found, count = np.empty((3 * 4096), np.int64), 0
    residual, table = np.empty((PARTS, PART_LENGTH), np.int16), np.empty((PARTS, ENTRIES), np.int32)
    for probe in order:
        first, last = lists[probe]
        if first == last:
            continue
        row, cell = probe // cells.shape[1], cells.ravel()[probe]
        flat = residual.ravel()
        for at in range(LENGTH):
            flat[at] = np.int16(descriptors[row, at]) - np.int16(words[cell, at])
        tabulated = last - first >= _TABLE_WORTH
        for part in range(PARTS if tabulated else 0):
            _tabulate(residual[part], columns[part, pointers[cell, part]], table[part])
        if 3 * (count + last - first) > len(found):
            found, old = np.empty(6 * (count + last - first), np.int64), found
            for at in range(3 * count):
                found[at] = old[at]
        bound = nearest[row, -1]
        for posting in range(np.uint64(first), np.uint64(last)):
            total = np.int32(0)
            if tabulated:
                for part in range(PARTS):
                    total = np.int32(total + table[part, payload[posting, part]])
            else:
                for part in range(PARTS):
                    book, entry = pointers[cell, part], payload[posting, part]
                    for at in range(PART_LENGTH):
                        step = np.int32(residual[part, at] - np.int32(codebooks[part, book, entry, at]))
                        total = np.int32(total + np.int32(step * step))
            if total > bound:
                continue
            page = positions[posting] >> PAGE_BITS
            if page < len(page_refs) and page_refs[page] >= 0:
                found[3 * count], found[3 * count + 1], found[3 * count + 2] = row, posting, total
                count, place = count + 1, nearest.shape[1] - 1
                while place > 0 and nearest[row, place - 1] > total:
                    nearest[row, place] = nearest[row, place - 1]
                    place -= 1
                nearest[row, place] = total
                bound = nearest[row, -1]
    return found[: 3 * count].reshape(count, 3)
