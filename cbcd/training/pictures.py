"""The model parts of the two SIFT detectors."""

import numpy as np

from cbcd.core.errors import UsageError
from cbcd.detectors.sift import NAMED, UNDO, undo_words
from cbcd.training.codebooks import train_product_quantiser
from cbcd.training.descriptors import Descriptors
from cbcd.training.vocabularies import LEAST_DESCRIPTORS, train_vocabulary

DENSE_WORDS = 10_000
COARSE_WORDS = 50_000
CODEBOOKS = 256
_COARSE_SHARE = 0.45
"""Of the keypoints, those that shape the coarse words; the rest give residuals for the codebooks."""


def train_global(descriptors: Descriptors, *, seed: int) -> dict[str, np.ndarray]:
    random, arrays = np.random.default_rng(seed), dict[str, np.ndarray]()
    for name, sample in (("outer", descriptors.outer), ("inner", descriptors.inner)):
        arrays |= train_vocabulary(_enough(sample), DENSE_WORDS, random).arrays(name)
    return arrays


def train_local(descriptors: Descriptors, *, seed: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(seed)
    shuffled = random.permutation(descriptors.local)
    coarse, rest = np.split(shuffled, [int(_COARSE_SHARE * len(shuffled))])
    vocabulary = train_vocabulary(_enough(coarse), COARSE_WORDS, random)
    cells, mirror = vocabulary.nearest(rest)[:, 0], NAMED["mirrored"]
    quantiser = train_product_quantiser(
        vocabulary.words,
        np.concatenate([rest, rest[:, UNDO[mirror]]]),
        np.concatenate([cells, undo_words(cells, mirror)]),
        CODEBOOKS,
        random,
    )
    return vocabulary.arrays("coarse") | {"pointers": quantiser.pointers, "codebooks": quantiser.codebooks}


def _enough(descriptors: np.ndarray) -> np.ndarray:
    if len(descriptors) < LEAST_DESCRIPTORS:
        raise UsageError("too little footage to train on: it takes some seconds of varied pictures")
    return descriptors
