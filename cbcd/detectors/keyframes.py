"""Keyframe sampling (Uchida et al., section 2.6), and how often unchanged features are taken again."""

import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.timeline import FPS

REFRESH = 2 * FPS
"""Frames after which an unchanged feature counts as new, so that any two-second copy holds it."""

_FLAT = 4
"""Grey levels between the darkest and the brightest of a frame that shows nothing."""


def keyframes(chunk: Chunk, fps: int, *, owned: bool) -> range:
    """Frame numbers at ``fps``: in the seconds that the chunk owns, or in all of it."""
    count = min(len(chunk.frames), round(chunk.seconds * FPS)) if owned else len(chunk.frames)
    return range(0, count, FPS // fps)


def shows_something(chunk: Chunk) -> np.ndarray:
    """For each step of the chunk, whether it has a frame that is not flat."""
    shown = np.zeros(chunk.steps, bool)
    if len(chunk.frames):
        shown[: len(chunk.frames)] = np.ptp(chunk.frames[:, ::4, ::4].copy(), axis=(1, 2)) > _FLAT
    return shown


def stop_limit(seconds: float, *, per_hour: float, least: int) -> int:
    """The longest posting list worth reading in an index of that size."""
    return max(least, round(per_hour * seconds / 3600))
