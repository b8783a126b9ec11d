"""Keyframe sampling (Uchida et al., section 2.6), and how often unchanged features are taken again."""

from cbcd.core.chunk import Chunk
from cbcd.core.timeline import FPS

REFRESH = 2 * FPS
"""Frames after which an unchanged feature counts as new, so that any two-second copy holds it."""


def keyframes(chunk: Chunk, fps: int, *, owned: bool) -> range:
    """Frame numbers at ``fps``: in the seconds that the chunk owns, or in all of it."""
    count = min(len(chunk.frames), round(chunk.seconds * FPS)) if owned else len(chunk.frames)
    return range(0, count, FPS // fps)


def stop_limit(seconds: float, *, per_hour: float, least: int) -> int:
    """The longest posting list worth reading in an index of that size."""
    return max(least, round(per_hour * seconds / 3600))
