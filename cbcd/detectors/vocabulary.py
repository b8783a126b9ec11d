"""Nearest visual words: faiss's fast scan makes a short list, and exact 8-bit distances order it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from cbcd.core.kernels import kernel
from cbcd.core.model import Arrays
from cbcd.detectors.sift import LENGTH, all_orientations

_WORDS_PER_LIST = 200
_PROBES = 8
_AXES = 32
"""Principal axes that the scan sees. Most of its cost is a table for each, and more find no nearer words."""
_SHORT_LIST = 12
_TRAINING_WORDS = 12_000


@contextmanager
def faiss_threads(count: int) -> Iterator[None]:
    """Let faiss use at most that many threads meanwhile."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(min(count, before))
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


@dataclass(frozen=True)
class Vocabulary:
    """``words`` is uint8 ``(n, 128)``, closed under mirrors and turns; ``scanner`` is faiss's index of it."""

    words: np.ndarray
    scanner: faiss.Index

    @classmethod
    def build(cls, base: np.ndarray) -> "Vocabulary":
        """From one word of each set of eight."""
        words = all_orientations(base)
        lists = max(1, len(words) // _WORDS_PER_LIST)
        scanner = faiss.index_factory(LENGTH, f"PCAR{_AXES},IVF{lists},PQ{_AXES}x4fs")
        inner: Any = faiss.downcast_index(faiss.extract_index_ivf(scanner))
        inner.cp.min_points_per_centroid = inner.pq.cp.min_points_per_centroid = 1
        inner.cp.niter, inner.nprobe = 8, _PROBES
        sample = np.random.default_rng(0).choice(len(words), _TRAINING_WORDS)
        with faiss_threads(1):  # Over these many tiny clusterings, threads mostly wait for each other.
            scanner.train(words[sample].astype(np.float32))
        scanner.add(words.astype(np.float32))
        return cls(words, scanner)

    @classmethod
    def load(cls, arrays: Arrays, name: str) -> "Vocabulary":
        scanner = faiss.deserialize_index(arrays[f"{name}_scanner"])
        return cls(all_orientations(arrays[f"{name}_words"]), scanner)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}_words": self.words[::8], f"{name}_scanner": faiss.serialize_index(self.scanner)}

    def nearest(self, descriptors: np.ndarray, count: int = 1) -> np.ndarray:
        """The ``count`` nearest words of each uint8 descriptor, nearest first: int32 ``(n, count)``."""
        _, short_list = self.scanner.search(descriptors.astype(np.float32), max(_SHORT_LIST, 2 * count))
        return _closest(np.ascontiguousarray(descriptors), self.words, short_list, count)


@kernel("u1[:,:] u1[:,:] i8[:,:] i8")
def _closest(descriptors: np.ndarray, words: np.ndarray, short_list: np.ndarray, count: int) -> np.ndarray:
    nearest = np.zeros((len(descriptors), count), np.int32)
    distances = np.empty(count, np.int64)
    for row in range(len(descriptors)):
        distances[:] = 1 << 40
        for word in short_list[row]:
            if not 0 <= word < len(words):
                continue
            distance = np.int32(0)
            for at in range(LENGTH):
                step = np.int32(np.int32(descriptors[row, at]) - np.int32(words[word, at]))
                distance = np.int32(distance + np.int32(step * step))
            place = count
            while place > 0 and distances[place - 1] > distance:
                place -= 1
                if place + 1 < count:
                    distances[place + 1], nearest[row, place + 1] = distances[place], nearest[row, place]
            if place < count:
                distances[place], nearest[row, place] = distance, word
    return nearest
