"""Generated grey frames, and the symmetries of a picture as numpy makes them."""

from functools import cache

import numpy as np

from cbcd.core.timeline import FPS
from cbcd.edits.synthetic import picture


@cache
def grey(seed, seconds, size=(320, 180), fps=FPS):
    frames = np.ascontiguousarray(picture(seed, seconds, fps=fps, size=size)[..., 1])
    frames.flags.writeable = False
    return frames


def oriented(frames, orientation):
    """Mirrored if the number is odd, and then turned clockwise by half of it in quarters."""
    shown = frames[..., ::-1] if orientation % 2 else frames
    return np.ascontiguousarray(np.rot90(shown, -(orientation // 2), axes=(-2, -1)))


def squared_distances(first, second):
    first, second = first.astype(float), second.astype(float)
    return (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
