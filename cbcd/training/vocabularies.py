"""k-means for vocabularies that are closed under mirrors and turns."""

import numpy as np
from scipy import sparse

from cbcd.detectors.sift import UNDO
from cbcd.detectors.vocabulary import Vocabulary

_ROUNDS = 7
_LEAST_PER_WORD = 4
"""With fewer descriptors than this for each word, the vocabulary shrinks."""
_MOST_PER_WORD = 24
LEAST_DESCRIPTORS = 1024


def train_vocabulary(descriptors: np.ndarray, size: int, random: np.random.Generator) -> Vocabulary:
    """At most ``size`` words. Each descriptor moves its nearest word and that word's seven images."""
    count = min(size, len(descriptors) // _LEAST_PER_WORD) // 8
    base = descriptors[random.choice(len(descriptors), count, replace=False)]
    redo = np.argsort(UNDO, axis=1)
    for done in range(1, _ROUNDS + 1):
        # Early rounds move words far, and need few descriptors for that.
        most = 8 * count * _MOST_PER_WORD * done**2 // _ROUNDS**2 + 16 * count
        sample = descriptors[random.permutation(len(descriptors))[:most]]
        owner, orientation = np.divmod(Vocabulary.build(base).nearest(sample)[:, 0], 8)
        for which, permutation in enumerate(redo):
            sample[orientation == which] = sample[orientation == which][:, permutation]
        base, used = cluster_means(sample, owner, count)
        base[~used] = sample[random.choice(len(sample), np.count_nonzero(~used))]
        base = base.round().astype(np.uint8)
    return Vocabulary.build(base)


def cluster_means(vectors: np.ndarray, owner: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each cluster's vectors, and whether it has any."""
    ones = np.ones(len(owner), np.float32)
    membership = sparse.csc_array((ones, owner, np.arange(len(owner) + 1)), shape=(count, len(owner)))
    sizes = np.bincount(owner, minlength=count)
    return (membership @ vectors) / np.maximum(sizes, 1)[:, None].astype(np.float32), sizes > 0
