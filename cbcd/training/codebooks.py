"""The alternating procedure for the product quantiser's codebooks (Uchida et al., section 3.2).

Two things differ from the paper. Cells start with the codebook of similar words, not a random one, since
they have too few residuals to find it. And a cell is reassigned on residuals that no codebook was fitted
to, or it would always prefer the one that it helped to fit.
"""

import faiss
import numpy as np

from cbcd.core.kernels import kernel
from cbcd.detectors.local.product import ENTRIES, PART_LENGTH, PARTS, ProductQuantiser
from cbcd.training.vocabularies import cluster_means

_ROUNDS = 2
_LLOYD_STEPS = 3
_RIVALS = 6
"""Codebooks that a cell may move to in a round: those of the words most like its own."""
_HELD_OUT = 5
"""One residual in this many judges reassignments."""
_LEAST_TO_MOVE = 6
_LEAST_PER_ENTRY = 16
"""With fewer residuals than this for each entry, there are fewer codebooks."""


def train_product_quantiser(
    words: np.ndarray, descriptors: np.ndarray, cells: np.ndarray, codebooks: int, random: np.random.Generator
) -> ProductQuantiser:
    """Up to that many codebooks for each sub-vector, from descriptors that did not shape the words."""
    count = int(np.clip(len(descriptors) // (ENTRIES * _LEAST_PER_ENTRY), 1, min(codebooks, len(words))))
    pointers, books = [], []
    for part in range(PARTS):
        columns = slice(part * PART_LENGTH, (part + 1) * PART_LENGTH)
        residuals = descriptors[:, columns].astype(np.float32) - words[cells, columns]
        pointer, book = _alternate(words[:, columns].astype(np.float32), residuals, cells, count, random)
        pointers.append(pointer.astype(np.uint8))
        books.append(book.round().clip(-127, 127).astype(np.int8))
    return ProductQuantiser(words, np.stack(pointers, axis=1), np.stack(books))


def _alternate(
    words: np.ndarray, residuals: np.ndarray, cells: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    groups = faiss.Kmeans(
        PART_LENGTH, count, niter=8, seed=int(random.integers(2**31)), min_points_per_centroid=1
    )
    groups.train(words[random.choice(cells, min(len(cells), 100 * count))])
    rivals = groups.index.search(words, min(_RIVALS, count))[1]
    pointer = rivals[:, 0].copy()
    books = residuals[random.choice(len(residuals), (count, ENTRIES))]
    for book in range(count):
        if len(own := np.flatnonzero(pointer[cells] == book)) >= ENTRIES:
            books[book] = residuals[random.choice(own, ENTRIES, replace=False)]

    held = np.arange(len(cells)) % _HELD_OUT == 0
    judged = np.bincount(cells[held], minlength=len(words)) >= _LEAST_TO_MOVE
    for _ in range(_ROUNDS if count > 1 else 1):
        books = _lloyd(books, residuals[~held], pointer[cells[~held]])
        judges, their_cells = residuals[held & judged[cells]], cells[held & judged[cells]]
        errors = [
            np.bincount(their_cells, _assign(books, judges, rival[their_cells])[1], minlength=len(words))
            for rival in rivals.T
        ]
        pointer = np.take_along_axis(rivals, np.argmin(errors, axis=0)[:, None], axis=1)[:, 0]
    return pointer, _lloyd(books, residuals, pointer[cells])


def _lloyd(books: np.ndarray, residuals: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    order = np.argsort(chosen.astype(np.uint8), kind="stable")
    residuals, chosen = residuals[order], chosen[order]
    for _ in range(_LLOYD_STEPS):
        entries = chosen * ENTRIES + _assign(books, residuals, chosen)[0]
        means, used = cluster_means(residuals, entries, len(books) * ENTRIES)
        books = np.where(used[:, None], means, books.reshape(means.shape)).reshape(books.shape)
    return books


def _assign(books: np.ndarray, residuals: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each residual's nearest entry in its chosen codebook, and the squared error."""
    return _nearest_entries(np.ascontiguousarray(books.swapaxes(1, 2)), residuals, chosen)


@kernel("f4[:,:,:] f4[:,:] i8[:]")
def _nearest_entries(
    columns: np.ndarray, residuals: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    entries, errors = np.empty(len(residuals), np.int64), np.empty(len(residuals), np.int64)
    for row in range(len(residuals)):
        book, residual, best = columns[chosen[row]], residuals[row], np.int32(2**31 - 1)
        for entry in range(ENTRIES):
            total = np.float32(0)
            for at in range(PART_LENGTH):
                step = residual[at] - book[at, entry]
                total += step * step
            best = min(best, np.int32(np.int32(np.int32(total) << 8) | entry))
        entries[row], errors[row] = best & 255, best >> 8
    return entries, errors
