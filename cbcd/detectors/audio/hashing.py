"""Hashes of binary filterbank energy differences, with multiple assignment (Uchida et al., section 4).

A bit says which of two bands is the louder (equation 1). The paper's key is 22 such bits of one frame. Ours
takes 8 bits of one zone of the spectrum from each of three frames: speech seldom covers all zones at once.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cbcd.core.fingerprints import Postings
from cbcd.core.kernels import kernel
from cbcd.core.model import Arrays

_FLAT = 0.05
"""Mean log-energy difference under which a zone's bits are rounding noise."""

_DOUBTFUL = 12
"""Multiple assignment flips some of this many least reliable bits."""


@dataclass(frozen=True)
class Layout:
    """What goes into a hash. ``pairs`` is ``(zones, bits, 2)``: the bands of ``bank`` that each bit compares.

    The key joins a zone's bits at the frames ``key_delays`` away. Its bits at ``check_delays``, a byte each,
    are the payload, which tells most chance hits from true ones.
    """

    bank: np.ndarray
    pairs: np.ndarray
    key_delays: tuple[int, ...] = (0,)
    check_delays: tuple[int, ...] = ()

    @classmethod
    def named(cls, name: str, model: Arrays) -> "Layout":
        if name == "paper":
            return cls(model["paper_bank"], model["paper_pairs"][None])
        # Neighbouring bands overlap by half, so each is compared with the next but one.
        lower = np.arange(len(model["zone_bank"]) - 2).reshape(-1, 8)
        return cls(model["zone_bank"], np.stack([lower, lower + 2], axis=-1), (-3, 0, 3), (-9, -6, 6, 9))


@dataclass(frozen=True)
class Probes:
    """uint32 ``(n, assignments)`` keys, with each row's frame and its uint8 ``(n, width)`` checks."""

    keys: np.ndarray
    frames: np.ndarray
    checks: np.ndarray


class Hashes:
    """The hashes of one track, from its ``(frames, bands)`` levels. A *cell* is one zone of one frame."""

    def __init__(self, levels: np.ndarray, layout: Layout) -> None:
        self._layout, self._levels = layout, levels
        self._zones, bits, _ = layout.pairs.shape
        bands = np.eye(len(layout.bank), dtype=np.float32)
        first, second = layout.pairs.reshape(-1, 2).T
        self._differences = (levels @ (bands[first] - bands[second]).T).reshape(-1, bits)
        self._codes, self._margins = _summarise(self._differences)

    def postings(self, *, frames: int, gap: int) -> Postings:
        """Of the first ``frames``, each zone's most robust cell in every ``gap`` frames."""
        frames = min(frames, len(self._levels))
        cells = np.arange(frames * self._zones)
        bands = self._layout.pairs.reshape(self._zones, -1)
        loudness = self._levels[:, bands].mean(axis=2).ravel()
        keyed = self._delayed(cells, self._layout.key_delays, 1.0)
        # Loud cells outlast added sound and echo; large differences outlast noise.
        robustness = (loudness[keyed] + np.log(np.maximum(self._margins[keyed], _FLAT))).mean(axis=1)
        scores = np.full((-(-frames // gap), gap, self._zones), -np.inf)
        scores.ravel()[cells] = np.where(self._margins[keyed].min(axis=1) > _FLAT, robustness, -np.inf)
        block, zone = np.nonzero(scores.max(axis=1) > -np.inf)
        chosen = (block * gap + scores.argmax(axis=1)[block, zone]) * self._zones + zone
        found = self._assign(chosen, 1, 1.0)
        return Postings(found.keys[:, 0], found.frames.astype(np.uint32), found.checks)

    def probes(self, frames: np.ndarray, *, assignments: int, speed: float) -> Probes:
        """The likeliest keys of those frames, if they play at ``speed`` times the original's."""
        cells = (frames[:, None] * self._zones + np.arange(self._zones)).ravel()
        return self._assign(cells[self._margins[cells] > _FLAT], assignments, speed)

    def _assign(self, cells: np.ndarray, assignments: int, speed: float) -> Probes:
        keyed = self._delayed(cells, self._layout.key_delays, speed)
        keys = _keys(self._differences, self._codes, keyed, cells % self._zones, _flips(assignments))
        checks = self._codes[self._delayed(cells, self._layout.check_delays, speed)].astype(np.uint8)
        return Probes(keys, cells // self._zones, checks)

    def _delayed(self, cells: np.ndarray, delays: tuple[int, ...], speed: float) -> np.ndarray:
        """``(cells, delays)``: the same zone's cell at each delay, or the cell itself beyond either end."""
        moved = cells[:, None] + np.rint(np.divide(delays, speed)).astype(int) * self._zones
        return np.where((moved >= 0) & (moved < len(self._codes)), moved, cells[:, None])


@cache
def _flips(assignments: int) -> np.ndarray:
    """Rows of (an earlier row, the rank of one more bit to flip), likeliest set of wrong bits first.

    Row 0 flips nothing. A set costs the sum of its ranks, which count from 1 at the least reliable bit.
    """
    sets = np.arange(1 << _DOUBTFUL)
    costs = (sets[:, None] >> np.arange(_DOUBTFUL) & 1) @ np.arange(1, _DOUBTFUL + 1)
    chosen = np.argsort(costs, kind="stable")[:assignments].tolist()
    ranks = [each.bit_length() - 1 for each in chosen[1:]]
    parents = [chosen.index(each ^ 1 << rank) for each, rank in zip(chosen[1:], ranks, strict=True)]
    return np.array([(0, -1), *zip(parents, ranks, strict=True)])


@kernel("f4[:,:]")
def _summarise(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's bits, and the mean size of its differences."""
    cells, bits = differences.shape
    codes, margins = np.empty(cells, np.uint32), np.empty(cells, np.float32)
    for cell in range(cells):
        code, total = 0, np.float32(0)
        for bit in range(bits):
            code |= (differences[cell, bit] > 0) << bit
            total += abs(differences[cell, bit])
        codes[cell], margins[cell] = code, total / bits
    return codes, margins


@kernel("f4[:,:] u4[:] i8[:,:] i8[:] i8[:,:]")
def _keys(
    differences: np.ndarray, codes: np.ndarray, keyed: np.ndarray, zones: np.ndarray, flips: np.ndarray
) -> np.ndarray:
    """For each row of ``keyed``, its zone and its cells' bits as a key, then that key with ``flips``."""
    parts, bits = keyed.shape[1], differences.shape[1]
    keys, doubtful = np.empty((len(keyed), len(flips)), np.uint32), np.empty(_DOUBTFUL, np.int64)
    # A bit's reliability over its place in the key: the least of these names the least reliable bit.
    ranking, ranks = np.empty(parts * bits, np.int32), 0
    for flip in range(len(flips)):
        ranks = max(ranks, flips[flip, 1] + 1)
    for row in range(len(keyed)):
        key = zones[row] << parts * bits
        for part in range(parts):
            cell = keyed[row, part]
            key |= np.int64(codes[cell]) << part * bits
            for bit in range(bits):
                ranking[part * bits + bit] = int(abs(differences[cell, bit]) * 2**16) << 5 | part * bits + bit
        least = np.int32(-1)
        for rank in range(ranks):
            above = np.int32(2**31 - 1)
            for place in range(len(ranking)):
                above = min(above, ranking[place] if ranking[place] > least else np.int32(2**31 - 1))
            least, doubtful[rank] = above, 1 << (above & 31)
        keys[row, 0] = key
        for flip in range(1, len(flips)):
            keys[row, flip] = keys[row, flips[flip, 0]] ^ doubtful[flips[flip, 1]]
    return keys
