"""Upright SIFT (Uchida et al., section 3.1): OpenCV blurs, and kernels for extrema and descriptors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from cbcd.core.kernels import kernel
from cbcd.detectors.local.choosing import by_strength
from cbcd.detectors.sift import LENGTH, split_gradients, to_bytes

_LAYERS = 3
_SIGMA = 1.2
"""Blur of an octave's first level, in its own pixels. Lower than Lowe's 1.6, which assumes upsampling."""
_SOURCE_SIGMA = 0.5
_LEAST_CONTRAST = 0.35
"""In grey levels. Low enough for dark footage; on other footage the strongest are kept anyway."""
_EDGE_RATIO = 12
_SMALLEST_OCTAVE = 10
_CELL = 3.0
"""A descriptor cell's side, in keypoint scales."""
_GRID = 16
"""Gradient samples along each side of a descriptor."""

_SIGMAS = _SIGMA * 2 ** (np.arange(_LAYERS + 3) / _LAYERS)


def _gaussian(sigma: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * int(2.6 * sigma + 0.5) + 1, sigma, cv2.CV_32F)


_FIRST_BLUR = _gaussian(np.sqrt(_SIGMA**2 - _SOURCE_SIGMA**2))
_BLURS = [_gaussian(sigma) for sigma in np.sqrt(np.diff(_SIGMAS**2))]

_along = (np.arange(_GRID) + 0.5) * 4 / _GRID
_POOLING = np.float32(
    np.maximum(0, 1 - np.abs(_along - 0.5 - np.arange(4)[:, None])) * np.exp(-((_along - 2) ** 2) / 12)
)
"""``(cell, sample)``: linear interpolation between cells, times the descriptor's Gaussian window."""


@dataclass(frozen=True)
class Keypoints:
    """Keypoints of several frames, in frame order.

    ``frames`` is int32. ``points`` is float32 ``(n, 3)``: x and y as fractions of the frame, and the scale
    as a fraction of the square root of its area. ``descriptors`` is uint8 ``(n, 128)``.
    """

    frames: np.ndarray
    points: np.ndarray
    descriptors: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Keypoints":
        return Keypoints(self.frames[rows], self.points[rows], self.descriptors[rows])

    def __add__(self, other: "Keypoints") -> "Keypoints":
        both = Keypoints(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))
        return both[np.argsort(both.frames, kind="stable")]


def extract(
    frames: np.ndarray,
    numbers: Sequence[int],
    *,
    most: int,
    first_octave: int = 0,
    priority: Callable[[int, np.ndarray], np.ndarray] = by_strength,
) -> Keypoints:
    """The ``most`` keypoints of each of the grey ``frames[numbers]`` that have the highest ``priority``.

    With ``first_octave`` 1, frames are halved first, which leaves out the finest keypoints.
    """
    found = [_extract_one(frames[n], most, first_octave, partial(priority, n)) for n in numbers]
    return Keypoints(
        np.repeat(np.array(numbers, np.int32), [len(points) for points, _ in found]),
        np.concatenate([np.empty((0, 3), np.float32), *(points for points, _ in found)]),
        np.concatenate([np.empty((0, LENGTH), np.uint8), *(descriptors for _, descriptors in found)]),
    )


def _extract_one(
    frame: np.ndarray, most: int, first_octave: int, priority: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    octaves = _scale_space(frame, first_octave)
    extrema = [_extrema(levels) for levels in octaves]
    rows = np.concatenate([np.empty((0, 4), np.float32), *extrema])
    octave = np.repeat(np.arange(len(octaves)), [len(found) for found in extrema])
    chosen = np.sort(np.argsort(-priority(rows), kind="stable")[:most])
    rows, ends = rows[chosen], np.searchsorted(octave[chosen], np.arange(len(octaves) + 1))
    histograms = np.zeros((len(rows), LENGTH), np.float32)
    for levels, first, last in zip(octaves, ends, ends[1:], strict=False):
        _describe(levels, rows[first:last], _POOLING, histograms[first:last])
    return rows[:, :3], to_bytes(histograms, 0.0)


def _scale_space(frame: np.ndarray, first_octave: int) -> list[np.ndarray]:
    image = frame
    for _ in range(first_octave):
        image = _halve(image)
    octaves: list[np.ndarray] = []
    while min(image.shape) >= _SMALLEST_OCTAVE:
        levels = np.empty((_LAYERS + 3, *image.shape), np.float32)
        if octaves:
            levels[0] = image
        else:
            cv2.sepFilter2D(image.astype(np.float32), -1, _FIRST_BLUR, _FIRST_BLUR, dst=levels[0])
        for level, blur in enumerate(_BLURS):
            cv2.sepFilter2D(levels[level], -1, blur, blur, dst=levels[level + 1])
        octaves.append(levels)
        image = _halve(levels[_LAYERS])
    return octaves


def _halve(image: np.ndarray) -> np.ndarray:
    """Centred, unlike taking every other pixel, so that a mirrored frame gives mirrored keypoints."""
    return cv2.resize(image, (max(1, image.shape[1] // 2), max(1, image.shape[0] // 2)))


@kernel("f4[:,:,:]")
def _extrema(levels: np.ndarray) -> np.ndarray:
    """Rows of (x, y, scale, contrast) for one octave's extrema of the difference of Gaussians."""
    _, height, width = levels.shape
    found, count = np.empty((height * width // 8, 4), np.float32), 0
    rises, flags = np.empty((_LAYERS + 2, height, width), np.float32), np.zeros(width, np.uint8)
    flat, source, plane = rises.ravel(), levels.ravel(), height * width
    later = source[plane:]
    for at in range(len(flat)):
        flat[at] = later[at] - source[at]
    for layer in range(1, _LAYERS + 1):
        below, here, above = rises[layer - 1], rises[layer], rises[layer + 1]
        for y in range(1, height - 1):
            # A branch-free pass over the six nearest neighbours rules out nearly every pixel.
            for x in range(width - 2):
                value, left, right = here[y, x + 1], here[y, x], here[y, x + 2]
                up, down = here[y - 1, x + 1], here[y + 1, x + 1]
                finer, coarser = below[y, x + 1], above[y, x + 1]
                peak = (value > left) & (value >= right) & (value > up) & (value >= down)
                pit = (value < left) & (value <= right) & (value < up) & (value <= down)
                peak &= (value > finer) & (value > coarser) & (value > np.float32(_LEAST_CONTRAST))
                pit &= (value < finer) & (value < coarser) & (value < np.float32(-_LEAST_CONTRAST))
                flags[x + 1] = peak | pit
            for x in range(1, width - 1):
                if not flags[x] or count == len(found):
                    continue
                value = here[y, x]
                dx, dy = (here[y, x + 1] - here[y, x - 1]) / 2, (here[y + 1, x] - here[y - 1, x]) / 2
                xx = here[y, x + 1] + here[y, x - 1] - 2 * value
                yy = here[y + 1, x] + here[y - 1, x] - 2 * value
                xy = (here[y + 1, x + 1] + here[y - 1, x - 1] - here[y + 1, x - 1] - here[y - 1, x + 1]) / 4
                determinant = xx * yy - xy * xy
                if (xx + yy) ** 2 * _EDGE_RATIO >= (_EDGE_RATIO + 1) ** 2 * determinant:
                    continue
                shift_x, shift_y = (xy * dy - yy * dx) / determinant, (xy * dx - xx * dy) / determinant
                if abs(shift_x) >= 1 or abs(shift_y) >= 1:
                    continue
                shift = (above[y, x] - below[y, x]) / (2 * (2 * value - above[y, x] - below[y, x]))
                found[count, 0], found[count, 1] = (x + shift_x + 0.5) / width, (y + shift_y + 0.5) / height
                found[count, 2] = _SIGMA * 2 ** ((layer + shift) / _LAYERS) / np.sqrt(plane)
                found[count, 3] = abs(value) * np.sqrt(2 * np.sqrt(determinant) / abs(xx + yy))
                count += 1
    return found[:count]


@kernel("f4[:,:,:] f4[:,:] f4[:,:] f4[:,:]!")
def _describe(levels: np.ndarray, rows: np.ndarray, pooling: np.ndarray, histograms: np.ndarray) -> None:
    """Gradient histograms from a fixed grid of samples, so that every keypoint costs the same."""
    _, height, width = levels.shape
    side, area = _GRID + 2, _GRID * _GRID
    patch, columns, shares = (
        np.empty((side, side), np.float32),
        np.empty(side, np.uint32),
        np.empty(side, "f4"),
    )
    across, down = np.empty(area, np.float32), np.empty(area, np.float32)
    votes, pooled = np.empty((8, area), np.float32), np.empty(_GRID, np.float32)
    zero = np.float32(0)
    for row in range(len(rows)):
        sigma = rows[row, 2] * np.sqrt(height * width)
        image = levels[int(np.log2(sigma / _SIGMA) * _LAYERS + 0.5)]
        step = 4 * _CELL * sigma / _GRID
        for j in range(side):
            x = min(max(rows[row, 0] * width - 0.5 + (j - (side - 1) / 2) * step, 0), width - 1.001)
            columns[j], shares[j] = int(x), x - int(x)
        for i in range(side):
            y = min(max(rows[row, 1] * height - 0.5 + (i - (side - 1) / 2) * step, 0), height - 1.001)
            top, lower = np.uint32(y), np.float32(y - int(y))
            bottom = np.uint32(top + 1)
            for j in range(side):
                left, right = columns[j], np.uint32(columns[j] + 1)
                high = image[top, left] + shares[j] * (image[top, right] - image[top, left])
                low = image[bottom, left] + shares[j] * (image[bottom, right] - image[bottom, left])
                patch[i, j] = high + lower * (low - high)
        for i in range(_GRID):
            for j in range(_GRID):
                across[i * _GRID + j] = patch[i + 1, j + 2] - patch[i + 1, j]
                down[i * _GRID + j] = patch[i + 2, j + 1] - patch[i, j + 1]
        split_gradients(across, down, votes)
        for direction in range(8):
            for cell_y in range(4):
                for j in range(_GRID):
                    total = zero
                    for i in range(_GRID):
                        total += pooling[cell_y, i] * votes[direction, i * _GRID + j]
                    pooled[j] = total
                for cell_x in range(4):
                    total = zero
                    for j in range(_GRID):
                        total += pooling[cell_x, j] * pooled[j]
                    histograms[row, 32 * cell_y + 8 * cell_x + direction] = total
