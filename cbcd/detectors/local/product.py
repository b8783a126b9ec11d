"""IVFADC with several codebooks (Uchida et al., section 3.2).

A descriptor's residual from its coarse word is cut into 8 sub-vectors. For each of them the word points at
one of that position's codebooks, whose nearest of 256 entries is stored as a byte.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbcd.core.errors import UsageError
from cbcd.core.kernels import kernel
from cbcd.detectors.sift import LENGTH

PARTS = 8
PART_LENGTH = LENGTH // PARTS
ENTRIES = 256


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
    def columns(self) -> np.ndarray:
        """The codebooks with entries last, so that all 256 distances come from one vector loop."""
        return np.ascontiguousarray(self.codebooks.swapaxes(2, 3))

    def encode(self, descriptors: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """uint8 ``(n, 8)`` codes of descriptors in their int32 coarse cells."""
        return _encode(descriptors, np.ascontiguousarray(cells), self.words, self.pointers, self.columns)


@kernel("i2[:] i1[:,:] i4[:]!")
def tabulate(residual: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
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
            tabulate(residual, columns[part, pointers[cells[row], part]], table)
            best = np.int32(2**31 - 1)
            for entry in range(ENTRIES):
                best = min(best, np.int32(np.int32(table[entry] << 8) | entry))
            codes[row, part] = best & 255
    return codes
