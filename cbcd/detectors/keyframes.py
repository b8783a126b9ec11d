"""Keyframe sampling (Uchida et al., section 2.6), and how often unchanged features are taken again."""

import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.timeline import FPS

REFRESH = 2 * FPS
"""Frames after which an unchanged feature counts as new, so that any two-second copy holds it."""

_STAGGER = 2
"""Frames by which each keyframe is later than the one before, until the delay wraps round."""
_SHORT_QUERY, _SHORT_FPS = 8 * FPS, 2
"""A query of up to so many frames has at least that rate."""
_FLAT = 4
"""Grey levels between the darkest and the brightest of a frame that shows nothing."""


def keyframes(chunk: Chunk, fps: int) -> range:
    """A reference's frame numbers at ``fps``, in the seconds that the chunk owns."""
    return range(0, min(len(chunk.frames), round(chunk.seconds * FPS)), FPS // fps)


def query_rate(chunk: Chunk, fps: int) -> int:
    """The keyframes a second for this chunk. A short query has few chances, and more cost it little."""
    return max(fps, _SHORT_FPS) if chunk.start == 0 and len(chunk.frames) <= _SHORT_QUERY else fps


def query_keyframes(chunk: Chunk, fps: int, ref_fps: int, *, staggered: bool) -> np.ndarray:
    """A query's frame numbers at ``fps``, in all of the chunk.

    Even steps may all fall between the reference's keyframes, and in fast motion then match none.
    ``staggered`` ones are delayed by turns, so that some meet them.
    """
    numbers = np.arange(0, len(chunk.frames), FPS // fps)
    numbers += staggered * _STAGGER * np.arange(len(numbers)) % (FPS // max(fps, ref_fps))
    return numbers[numbers < len(chunk.frames)]


def refreshes(numbers: np.ndarray) -> np.ndarray:
    """Which of these rising frame numbers are the first of their `REFRESH` frames."""
    return np.diff(numbers // REFRESH, prepend=-1) > 0


def shows_something(chunk: Chunk) -> np.ndarray:
    """For each step of the chunk, whether it has a frame that is not flat."""
    shown = np.zeros(chunk.steps, bool)
    if len(chunk.frames):
        shown[: len(chunk.frames)] = np.ptp(chunk.frames[:, ::4, ::4].copy(), axis=(1, 2)) > _FLAT
    return shown


def stop_limit(seconds: float, *, per_hour: float, least: int) -> int:
    """The longest posting list worth reading in an index of that size."""
    return max(least, round(per_hour * seconds / 3600))
