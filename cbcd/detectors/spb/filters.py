"""The six filter types and their responses, by integral volumes (Lee et al., section II-B, figure 4).

A filter is a row of ``(kind, top, left, height, width, length)``: a box of blocks that reaches ``length``
frames back from the last of ``SPAN``. Its kind says along which axes the box is cut into halves. The
response is the later, lower or right half less the other, over the size of the box (equation 2).
"""

from itertools import product

import numpy as np

from cbcd.core.kernels import kernel
from cbcd.detectors.spb.features import COLUMNS, ROWS

SPAN = 10
"""The frames behind one code: the paper's T."""

KINDS = "abcdef"
_HALVED = np.array([[0, 0, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 1, 1], [1, 0, 1]])
"""For each kind, whether it is cut along rows, columns and time."""

_TAPS = np.array([[-1, 0, 1], [1, -2, 1]])
"""Weights of a running sum at the start, middle and end of a whole and of a halved axis."""


def all_filters(columns: slice) -> np.ndarray:
    """Every filter that fits within those columns of the feature grid (equations 5 to 7)."""
    return np.array(
        [
            (kind, top, left, height, width, length)
            for kind, (down, across, back) in enumerate(_HALVED + 1)
            for top, left in product(range(ROWS), range(columns.start, columns.stop))
            for height in range(down, ROWS - top + 1, down)
            for width in range(across, columns.stop - left + 1, across)
            for length in range(back, SPAN + 1, back)
        ]
    )


def integral_volume(features: np.ndarray) -> np.ndarray:
    """Running sums ``(ROWS + 1, COLUMNS + 1, n + 1)`` of ``(n, ROWS, COLUMNS)`` features."""
    return _integrate(np.ascontiguousarray(features))


class FilterBank:
    """Filters as weighted corners of an integral volume. Raises ValueError for one that doesn't fit."""

    def __init__(self, filters: np.ndarray) -> None:
        kind, top, left, height, width, length = filters.astype(np.int64).T
        starts, sizes = np.stack([top, left, SPAN - length]), np.stack([height, width, length])
        places = starts[..., None] + sizes[..., None] * np.arange(3) // 2
        taps = _TAPS[_HALVED.take(kind, axis=0, mode="clip").T]
        rows, columns, times = _corners(places)
        self._blocks = np.ravel_multi_index((rows, columns), (ROWS + 1, COLUMNS + 1))
        self._delays = np.ravel_multi_index((times,), (SPAN + 1,))
        self._weights = _corners(taps).prod(axis=0, dtype=float)
        self._sizes = sizes.prod(axis=0).astype(float)

    def responses(self, volume: np.ndarray) -> np.ndarray:
        """float32 ``(filters, n - SPAN + 1)``: column ``t`` is for frames ``t`` to ``t + SPAN - 1``."""
        sums = volume.reshape((ROWS + 1) * (COLUMNS + 1), -1)
        return _respond(sums, self._blocks, self._delays, self._weights, self._sizes)


def _corners(along_axes: np.ndarray) -> np.ndarray:
    """``(3, filters, 3)`` values along each axis, spread to ``(3, filters, 27)`` for every combination."""
    choices = np.indices((3, 3, 3)).reshape(3, 1, -1)
    return np.ascontiguousarray(np.take_along_axis(along_axes, choices, axis=2))


@kernel("f8[:,:,:]")
def _integrate(features: np.ndarray) -> np.ndarray:
    count, rows, columns = features.shape
    volume = np.zeros((rows + 1, columns + 1, count + 1))
    for row in range(rows):
        for column in range(columns):
            total = 0.0
            for frame in range(1, count + 1):
                total += features[frame - 1, row, column]
                beside = volume[row + 1, column, frame] - volume[row, column, frame]
                volume[row + 1, column + 1, frame] = total + beside + volume[row, column + 1, frame]
    return volume


@kernel("f8[:,:] i8[:,:] i8[:,:] f8[:,:] f8[:]")
def _respond(
    sums: np.ndarray, blocks: np.ndarray, delays: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    count = max(sums.shape[1] - SPAN, 0)
    responses, total = np.empty((len(sizes), count), np.float32), np.empty(count)
    for row in range(len(sizes)):
        total[:] = 0
        for corner in range(weights.shape[1]):
            weight, values = weights[row, corner], sums[blocks[row, corner], delays[row, corner] :]
            for at in range(count if weight else 0):
                total[at] += weight * values[at]
        for at in range(count):
            responses[row, at] = total[at] / sizes[row]
    return responses
