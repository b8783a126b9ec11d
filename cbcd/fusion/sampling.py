"""Reading a frame at the places where a geometry puts a thumbnail's pixels."""

import numpy as np

from cbcd.core.kernels import inline, kernel
from cbcd.fusion.thumbnails import SIDE

_AREA = SIDE * SIDE
_TAP_STEP, _MOST_TAPS = 1.8, 4
"""A thumbnail's pixel takes a sample for so many of the frame's, along each axis."""
_ACROSS, _DOWN = np.mgrid[:SIDE, :SIDE][::-1].reshape(2, -1).astype(np.float32) / SIDE


@inline
def _project(geometry: np.ndarray, u: np.float32, v: np.float32) -> tuple[np.float32, np.float32]:
    f = np.float32
    depth = f(1) / (f(geometry[2, 0]) * u + f(geometry[2, 1]) * v + f(geometry[2, 2]))
    x = f(geometry[0, 0]) * u + f(geometry[0, 1]) * v + f(geometry[0, 2])
    y = f(geometry[1, 0]) * u + f(geometry[1, 1]) * v + f(geometry[1, 2])
    return x * depth, y * depth


@kernel("f8[:,:]")
def inside(geometry: np.ndarray) -> np.ndarray:
    """float32 ``(SIDE, SIDE)``: 1 for the pixels that lie in the frame, clear of its very edge."""
    mask, half = np.empty(_AREA, np.float32), np.float32(0.5 / SIDE)
    for at in range(_AREA):
        x, y = _project(geometry, _ACROSS[at] + half, _DOWN[at] + half)
        mask[at] = (abs(x - 0.5) < 0.495) & (abs(y - 0.5) < 0.495)
    return mask.reshape(SIDE, SIDE)


@kernel("f8[:,:] i8 i8")
def steps_across(geometry: np.ndarray, width: int, height: int) -> tuple[float, float]:
    """The frame's pixels from one of the thumbnail's to the next: along its top, and down its left side."""
    zero, one = np.float32(0), np.float32(1)
    x, y = _project(geometry, zero, zero)
    right, low = _project(geometry, one, zero), _project(geometry, zero, one)
    along = np.hypot((right[0] - x) * width, (right[1] - y) * height)
    return along / SIDE, np.hypot((low[0] - x) * width, (low[1] - y) * height) / SIDE


@kernel("u1[:,:,:] f8[:,:]")
def sample(frames: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    """float32 ``(n, SIDE, SIDE)``. Each pixel is a mean of bilinear samples, at places all frames share."""
    f, (count, height, width) = np.float32, frames.shape
    along, downwards = steps_across(geometry, width, height)
    across = round(min(along / _TAP_STEP, _MOST_TAPS)) if along > _TAP_STEP else 1
    down = round(min(downwards / _TAP_STEP, _MOST_TAPS)) if downwards > _TAP_STEP else 1
    pictures, gain = np.zeros((count, _AREA), np.float32), f(1 / (across * down))
    places, rights, lowers = (
        np.empty(_AREA, np.int32),
        np.empty(_AREA, np.float32),
        np.empty(_AREA, np.float32),
    )
    highs, lows = np.empty(_AREA, np.uint16), np.empty(_AREA, np.uint16)
    for tap in range(across * down if min(height, width) > 1 else 0):
        u, v = f((tap % across + 0.5) / across / SIDE), f((tap // across + 0.5) / down / SIDE)
        for at in range(_AREA):
            x, y = _project(geometry, _ACROSS[at] + u, _DOWN[at] + v)
            x, y = x * f(width) - f(0.5), y * f(height) - f(0.5)
            x, y = min(x, f(width - 1.001)) if x > 0 else f(0), min(y, f(height - 1.001)) if y > 0 else f(0)
            left, top = np.int32(x), np.int32(y)
            places[at], rights[at], lowers[at] = top * width + left, x - f(left), y - f(top)
        for which in range(count):
            frame, picture = frames[which].ravel(), pictures[which]
            below = frame[width:]
            # Fetching is apart from the arithmetic, which can then take eight pixels at a time.
            for at in range(_AREA):
                place = np.uint64(places[at])
                highs[at] = np.uint16(frame[place]) | np.uint16(frame[place + np.uint64(1)]) << np.uint16(8)
                lows[at] = np.uint16(below[place]) | np.uint16(below[place + np.uint64(1)]) << np.uint16(8)
            for at in range(_AREA):
                a, b = f(np.uint8(highs[at])), f(np.uint8(highs[at] >> 8))
                c, d = f(np.uint8(lows[at])), f(np.uint8(lows[at] >> 8))
                high, low = a + rights[at] * (b - a), c + rights[at] * (d - c)
                picture[at] += gain * (high + lowers[at] * (low - high))
    return pictures.reshape(count, SIDE, SIDE)
