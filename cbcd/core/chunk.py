"""The unit of work: a bounded stretch of decoded picture and sound."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from cbcd.core.timeline import FPS, PHASES, SAMPLE_RATE


@dataclass(frozen=True)
class Chunk:
    """Decoded media from ``start``. It owns ``seconds``; its arrays may run on into the next chunk.

    ``frames`` is uint8 grey ``(n, height, width)`` at ``FPS``, upright and with square pixels; ``n`` is 0
    without a picture. ``sounds`` has one float32 array in -1..1 at ``SAMPLE_RATE`` for each sound track.
    Both begin at ``start``, a whole number of seconds, and either may end before the other.
    ``between`` has the pictures that appear between two frames, each at its number of ``1 / PHASES`` steps.
    """

    start: float
    seconds: float
    frames: np.ndarray
    sounds: tuple[np.ndarray, ...] = ()
    between: Mapping[int, np.ndarray] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        """How many ``1 / FPS`` steps the arrays cover, overlap included."""
        return max([len(self.frames), *(-(-len(sound) * FPS // SAMPLE_RATE) for sound in self.sounds)])

    def blanked(self, start: float, stop: float, *, picture: bool) -> "Chunk":
        """With a black ``picture``, or else silent sound, between those seconds of the file."""

        def steps(rate: int) -> range:
            return range(*(max(0, round((time - self.start) * rate)) for time in (start, stop)))

        def blank(array: np.ndarray, rate: int) -> np.ndarray:
            span = steps(rate)
            if len(array[span.start : span.stop]):
                array = array.copy()
                array[span.start : span.stop] = 0
            return array

        if picture:
            black = steps(FPS)
            between = {at: frame for at, frame in self.between.items() if at // PHASES not in black}
            return replace(self, frames=blank(self.frames, FPS), between=between)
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
