"""Intermediate features (Lee et al., section III-A).

The centroid of gradient orientations (CGO, 4x4 blocks) and the block mean luminance (BML, 4x9 blocks) of a
frame lie side by side in one 4x13 grid, so that one filter bank can draw on either or both.
"""

import numpy as np

from cbcd.core.kernels import inline, kernel

ROWS, CGO_COLUMNS, BML_COLUMNS = 4, 4, 9
COLUMNS = CGO_COLUMNS + BML_COLUMNS
CGO, BML = slice(0, CGO_COLUMNS), slice(CGO_COLUMNS, COLUMNS)

SIDE = 36
"""Features come from a square picture this small: the least that both grids divide, turned or not."""

_BLANK_CONTRAST = 2.0
"""Grey levels of deviation among the blocks, under which a frame is flat, or noise that averages out."""

_GRAIN = 4096
"""Features are multiples of 1 / _GRAIN, so their sums are exact wherever a chunk starts."""


def shrink(frames: np.ndarray, height: int = SIDE, width: int = SIDE) -> np.ndarray:
    """uint8 ``(n, h, w)`` frames resized by area to float32 ``(n, height, width)``."""
    return _shrink(np.ascontiguousarray(frames), height, width)


def block_features(pictures: np.ndarray) -> np.ndarray:
    """``(n, ROWS, COLUMNS)`` features of shrunken pictures: CGO in radians, BML in grey levels."""
    return np.rint(_block_features(np.ascontiguousarray(pictures)) * _GRAIN) / _GRAIN


def is_blank(features: np.ndarray) -> np.ndarray:
    """Which frames show nothing to tell them from others."""
    return features[:, :, BML].std(axis=(1, 2)) < _BLANK_CONTRAST


def mirrored(features: np.ndarray) -> np.ndarray:
    """The features of the same pictures, flipped left to right."""
    return np.concatenate([-features[..., CGO][..., ::-1], features[..., BML][..., ::-1]], axis=-1)


@kernel("u1[:,:,:] i8 i8")
def _shrink(frames: np.ndarray, height: int, width: int) -> np.ndarray:
    count, rows, columns = frames.shape
    pictures = np.empty((count, height, width), np.float32)
    line, sums = np.empty(columns + 1, np.int32), np.empty(columns + 1, np.int32)
    # Overlaps are counted in units of 1 / height of a row and 1 / width of a column, so all is exact.
    cuts = np.arange(width + 1) * columns
    whole, part = (cuts // width).astype(np.uint32), cuts % width
    scale = 1 / (rows * columns)
    for frame in range(count):
        for y in range(height):
            line[:] = 0
            for row in range(y * rows // height, -(-(y + 1) * rows // height)):
                overlap = np.int32(min((row + 1) * height, (y + 1) * rows) - max(row * height, y * rows))
                for x in range(columns):
                    line[x] += overlap * frames[frame, row, x]
            total = 0
            for x in range(columns + 1):
                sums[x] = total
                total += line[x]
            before = 0
            for x in range(width):
                upto = sums[whole[x + 1]] * width + line[whole[x + 1]] * part[x + 1]
                pictures[frame, y, x], before = (upto - before) * scale, upto
    return pictures


@inline
def _orientation(across: np.float32, down: np.float32) -> np.float32:
    """``arctan(down / across)`` to 0.002 radians, in a form that vectorises.

    A level edge lies between -pi/2 and pi/2, and counts as 0, which keeps mirroring exact.
    """
    quarter = np.float32(np.pi / 4)
    ratio = min(abs(across), abs(down)) / max(abs(across), abs(down), np.float32(1e-6))
    angle = ratio * (quarter + (np.float32(1) - ratio) * (np.float32(0.2447) + np.float32(0.0663) * ratio))
    angle = quarter + quarter - angle if abs(down) > abs(across) else angle
    return angle if across * down > 0 else -angle if across * down < 0 else np.float32(0)


@kernel("f4[:,:,:]")
def _block_features(pictures: np.ndarray) -> np.ndarray:
    """Equations 9 and 10. Gradients are central differences, so the outermost pixels have none."""
    count, height, width = pictures.shape
    features = np.zeros((count, ROWS, COLUMNS))
    light, weight = np.empty(width, np.float32), np.empty(width, np.float32)
    moment = np.empty(width, np.float32)
    for frame in range(count):
        picture = pictures[frame]
        for row in range(ROWS):
            top, bottom = row * height // ROWS, (row + 1) * height // ROWS
            light[:], weight[:], moment[:] = 0, 0, 0
            for y in range(top, bottom):
                for x in range(width):
                    light[x] += picture[y, x]
                for x in range(width - 2 if 0 < y < height - 1 else 0):
                    across = picture[y, x + 2] - picture[y, x]
                    down = picture[y + 1, x + 1] - picture[y - 1, x + 1]
                    magnitude = np.sqrt(across * across + down * down)
                    weight[x + 1] += magnitude
                    moment[x + 1] += magnitude * _orientation(across, down)
            for column in range(CGO_COLUMNS):
                weights = moments = 0.0
                for x in range(column * width // CGO_COLUMNS, (column + 1) * width // CGO_COLUMNS):
                    weights, moments = weights + weight[x], moments + moment[x]
                features[frame, row, column] = moments / weights if weights else 0
            for column in range(BML_COLUMNS):
                left, right = column * width // BML_COLUMNS, (column + 1) * width // BML_COLUMNS
                for x in range(left, right):
                    features[frame, row, CGO_COLUMNS + column] += light[x]
                features[frame, row, CGO_COLUMNS + column] /= (right - left) * (bottom - top)
    return features
