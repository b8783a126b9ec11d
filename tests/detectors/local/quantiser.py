"""A small random product quantiser with four cells, and descriptors that probe two of them each."""

import numpy as np

from cbcd.detectors.local.product import ProductQuantiser

RNG = np.random.default_rng(0)
QUANTISER = ProductQuantiser(
    RNG.integers(40, 200, (4, 128), np.uint8),
    RNG.integers(3, size=(4, 8), dtype=np.uint8),
    RNG.integers(-30, 30, (8, 3, 256, 16), np.int8),
)
PROBES = np.array([RNG.permutation(4)[:2] for _ in range(40)], np.int32)
QUERIES = (QUANTISER.words[PROBES[:, 0]] + RNG.integers(-30, 30, (40, 128))).astype(np.uint8)


def entries(cell, part):
    """The 256 sub-vectors that a cell can stand for."""
    book = QUANTISER.codebooks[part, QUANTISER.pointers[cell, part]]
    return QUANTISER.words[cell].reshape(8, 16)[part].astype(int) + book
