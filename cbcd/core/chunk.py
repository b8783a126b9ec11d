"""The unit of work: a bounded stretch of decoded picture and sound."""

from dataclasses import dataclass, replace

import numpy as np

from cbcd.core.timeline import FPS, SAMPLE_RATE


@dataclass(frozen=True)
class Chunk:
    """Decoded media from ``start``. It owns ``seconds``; its arrays may run on into the next chunk.

    ``frames`` is uint8 grey ``(n, height, width)`` at ``FPS``, upright and with square pixels; ``n`` is 0
    without a picture. ``sounds`` has one float32 array in -1..1 at ``SAMPLE_RATE`` for each sound track.
    Both begin at ``start``, a whole number of seconds, and either may end before the other.
    """

    start: float
    seconds: float
    frames: np.ndarray
    sounds: tuple[np.ndarray, ...] = ()

    @property
    def steps(self) -> int:
        """How many ``1 / FPS`` steps the arrays cover, overlap included."""
        return max([len(self.frames), *(-(-len(sound) * FPS // SAMPLE_RATE) for sound in self.sounds)])

    def blanked(self, start: float, stop: float, *, picture: bool) -> "Chunk":
        """With a black ``picture``, or else silent sound, between those seconds of the file."""

        def blank(array: np.ndarray, rate: int) -> np.ndarray:
            first, last = (max(0, round((time - self.start) * rate)) for time in (start, stop))
            if len(array[first:last]):
                array = array.copy()
                array[first:last] = 0
            return array

        if picture:
            return replace(self, frames=blank(self.frames, FPS))
        return replace(self, sounds=tuple(blank(sound, SAMPLE_RATE) for sound in self.sounds))


@dataclass(frozen=True)
class Window:
    """A region that seems to hold a picture of its own during frames ``first`` to ``last`` (exclusive).

    ``geometry`` is the 3x3 homography from the unit square to that region, in fractions of the frame.
    """

    first: int
    last: int
    geometry: np.ndarray
    strength: float = 1.0
