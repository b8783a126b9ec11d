"""Dense windows and their two nested SIFT descriptors (Uchida et al., sections 2 and 2.1).

A view of the frame is warped to a square, where the windows lie at fixed places. Each cell of each
descriptor is four look-ups in an integral histogram of gradient directions.
"""

import cv2
import numpy as np

from cbcd.core.geometry import from_pixels, project
from cbcd.core.kernels import kernel
from cbcd.detectors.sift import LENGTH, ORIENTATIONS, split_gradients, to_bytes

SIDE = 96
_BLUR = cv2.getGaussianKernel(7, 1.2, cv2.CV_32F)
_LEAST_GRADIENT = 0.15
"""Mean grey levels a pixel; a flatter window says nothing."""


def _grid(size: int, count: int) -> list[tuple[int, int, int]]:
    starts = np.linspace(0, SIDE - size, count).round().astype(int)
    return [(x, y, size) for y in starts for x in starts]


WINDOWS = np.array(_grid(96, 1) + _grid(80, 2) + _grid(64, 3) + _grid(48, 5) + [(32, 32, 32)], np.int64)
"""Left, top and side of the 40 windows. Neighbours of one size overlap by 75% or more."""

CENTRES = (WINDOWS[:, :2] + WINDOWS[:, 2:] / 2) / SIDE

_same_size = WINDOWS[:, 2] == WINDOWS[:, 2:]
_distance = np.abs(WINDOWS[:, None, :2] - WINDOWS[:, :2]).sum(2)
NEIGHBOURS = _same_size & (_distance <= WINDOWS[:, 2] // 4)
"""Whether two windows are the same, or side by side (section 2.3)."""

ORIGINS = np.array(
    [
        (np.abs(CENTRES[:, None] - project(geometry, CENTRES)).sum(2) + ~_same_size).argmin(1)
        for geometry in ORIENTATIONS
    ]
)
"""``ORIGINS[o, w]`` is the window whose content orientation ``o`` moves to window ``w``."""


def describe(frame: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    """uint8 ``(2, 40, 128)``: each window's outer and inner descriptor in a view; zero where it is flat."""
    height, width = frame.shape
    if np.ptp(project(geometry) * (width, height), axis=0).max() > 2 * SIDE:
        height, width = max(1, height // 2), max(1, width // 2)
        frame = cv2.resize(frame, (width, height))
    to_frame = np.linalg.inv(from_pixels(width, height)) @ geometry @ from_pixels(SIDE, SIDE)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square = cv2.warpPerspective(frame, to_frame, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    histograms = _histograms(cv2.sepFilter2D(square, cv2.CV_32F, _BLUR, _BLUR), WINDOWS)
    return to_bytes(histograms, _LEAST_GRADIENT).reshape(2, len(WINDOWS), LENGTH)


@kernel("f4[:,:] i8[:,:]")
def _histograms(square: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Mean gradient in each bin: outer descriptors first, then inner ones."""
    integral = np.zeros((SIDE + 1, SIDE + 1, 8), np.float32)
    votes, across, down = np.empty((8, SIDE), np.float32), np.zeros(SIDE, np.float32), np.empty(SIDE, "f4")
    for y in range(SIDE):
        above, below = square[max(y - 1, 0)], square[min(y + 1, SIDE - 1)]
        for x in range(SIDE - 2):
            across[x + 1] = square[y, x + 2] - square[y, x]
        for x in range(SIDE):
            down[x] = below[x] - above[x]
        split_gradients(across, down, votes)
        for direction in range(8):
            total = np.float32(0)
            for x in range(SIDE):
                total += votes[direction, x]
                integral[y + 1, x + 1, direction] = integral[y, x + 1, direction] + total
    histograms = np.empty((2 * len(windows), LENGTH), np.float32)
    for row in range(len(histograms)):
        left, top, size = windows[row % len(windows)]
        if row >= len(windows):
            left, top, size = left + size // 4, top + size // 4, size // 2
        cell, gain = size // 4, np.float32(0.5 / size**2)
        for at in range(16):
            y, x = top + at // 4 * cell, left + at % 4 * cell
            for direction in range(8):
                high = integral[y, x + cell, direction] - integral[y, x, direction]
                low = integral[y + cell, x + cell, direction] - integral[y + cell, x, direction]
                histograms[row, 8 * at + direction] = (low - high) * gain
    return histograms
