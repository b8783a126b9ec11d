"""Symmetric pairwise boosting (Lee et al., section II-B, table I).

Whether a quantiser gives both sides of a pair the same level depends only on the two bins, between
neighbouring candidate thresholds, that their responses fall in. So each pair is reduced once to that *cell*
for each filter, and a weighted histogram of the cells scores all quantisers of a filter at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from joblib import Parallel, delayed

from cbcd.core.kernels import kernel
from cbcd.detectors.spb.features import CGO_COLUMNS
from cbcd.detectors.spb.filters import FilterBank, integral_volume

_STEPS = np.arange(-8, 9)
CGO_THRESHOLDS = _STEPS**3 / 2048
BML_THRESHOLDS = 255 * _STEPS * np.abs(_STEPS) / 64
"""The 17 candidates for each feature. These formulas give every value in the paper's tables III and IV."""

QUANTISERS = np.array(list(combinations(range(len(_STEPS)), 3)))
"""Each 2-bit quantiser, as three of the candidates (equation 8)."""

_LOW, _HIGH = np.triu_indices(len(_STEPS) + 1)
_LEVELS = (QUANTISERS[:, :, None] < np.arange(len(_STEPS) + 1)).sum(axis=1)
_AGREES = _LEVELS[:, _LOW] == _LEVELS[:, _HIGH]
"""For each quantiser and cell, whether both bins of the cell have one level."""

_CELLS = np.zeros((len(_STEPS) + 1,) * 2, np.uint8)
_CELLS[_LOW, _HIGH] = _CELLS[_HIGH, _LOW] = np.arange(len(_LOW))

RATE = 0.25
"""Scales the confidence. At 1, table I as printed, and even at AdaBoost's half, the chosen filters miss
more edited copies of unseen footage."""

_BATCH = 128
"""Filters handled at a time, which bounds the memory of their responses."""


@dataclass(frozen=True)
class Pairs:
    """Labelled pairs of stretches of one ``(n, ROWS, COLUMNS)`` feature sequence, by their first frames."""

    features: np.ndarray
    first: np.ndarray
    second: np.ndarray
    matching: np.ndarray


@dataclass(frozen=True)
class Round:
    """One chosen classifier. ``agrees`` marks the pairs that it calls matching."""

    filter: np.ndarray
    thresholds: np.ndarray
    confidence: float
    agrees: np.ndarray


def candidate_thresholds(filters: np.ndarray) -> np.ndarray:
    """``(filters, 17)``, according to the feature that each reads."""
    return np.where(filters[:, 2:3] < CGO_COLUMNS, CGO_THRESHOLDS, BML_THRESHOLDS)


def pair_cells(pairs: Pairs, filters: np.ndarray, jobs: int = 1) -> np.ndarray:
    """uint8 ``(filters, pairs)``: the cell of each pair."""
    volume = integral_volume(pairs.features)
    cells = np.empty((len(filters), len(pairs.matching)), np.uint8)

    def fill(rows: slice) -> None:
        thresholds = candidate_thresholds(filters[rows]).astype(np.float32)
        responses = FilterBank(filters[rows]).responses(volume)
        _find_cells(responses, thresholds, pairs.first, pairs.second, _CELLS, cells[rows])

    Parallel(jobs, backend="threading")(delayed(fill)(rows) for rows in _batches(len(filters)))
    return cells


def boost(
    filters: np.ndarray, cells: np.ndarray, matching: np.ndarray, *, rate: float = RATE, jobs: int = 1
) -> Iterator[Round]:
    """The best filter and quantiser of each round, without end."""
    labels = np.where(matching, 1.0, -1.0)
    weights = np.full(len(labels), 1 / len(labels))
    agreement = _AGREES.T.astype(float)
    while True:
        signed = weights * labels
        histograms = Parallel(jobs, backend="threading")(
            delayed(_histograms)(cells[rows], signed) for rows in _batches(len(filters))
        )
        # The weighted error is the weight of the matching pairs less this gain.
        gains = np.concatenate(histograms)[:, : len(agreement)] @ agreement
        best, quantiser = np.unravel_index(gains.argmax(), gains.shape)
        agrees = _AGREES[quantiser, cells[best]]
        confidence = rate * log_odds(weights[agrees != matching].sum())
        thresholds = candidate_thresholds(filters[[best]])[0, QUANTISERS[quantiser]]
        yield Round(filters[best], thresholds, confidence, agrees)
        weights *= np.exp(np.where(agrees == matching, -confidence, confidence))
        weights /= weights.sum()


def log_odds(error: float) -> float:
    """``log((1 - error) / error)``, kept finite for a classifier that makes no error."""
    error = max(error, 1e-6)
    return float(np.log((1 - error) / error))


def _batches(count: int) -> list[slice]:
    return [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]


@kernel("f4[:,:] f4[:,:] i8[:] i8[:] u1[:,:] u1[:,:]!")
def _find_cells(
    responses: np.ndarray,
    thresholds: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    table: np.ndarray,
    cells: np.ndarray,
) -> None:
    bins = np.empty(responses.shape[1], np.uint8)
    for row in range(len(responses)):
        bins[:] = 0
        for threshold in thresholds[row]:
            for at in range(len(bins)):
                bins[at] += responses[row, at] > threshold
        for pair in range(len(first)):
            cells[row, pair] = table[bins[np.uint64(first[pair])], bins[np.uint64(second[pair])]]


@kernel("u1[:,:] f8[:]")
def _histograms(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Four filters at a time: their sums don't wait for each other."""
    last = len(cells) - 1
    histograms = np.zeros((last + 4, 256))
    for row in range(0, last + 1, 4):
        for pair in range(len(weights)):
            weight = weights[pair]
            for lane in range(4):
                histograms[row + lane, cells[min(row + lane, last), pair]] += weight
    return histograms[: last + 1]
