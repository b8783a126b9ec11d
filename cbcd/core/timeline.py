"""The grids that all stages share. Times are seconds from the start of a file, as a player shows them."""

from dataclasses import dataclass
from typing import Any

FPS = 10
"""Grey frames a second. Frame ``k`` is the picture nearest to ``k / FPS``; scores use the same steps."""

PHASES = 3
"""A query also keeps this many moments of each step, so that a thumbnail finds the very frame it shows."""

FRAME_SIDE = 320
"""Frames are scaled, up or down, to this many pixels on their long side."""

SAMPLE_RATE = 10_000
"""Sound is mono at this rate, which keeps the 5 kHz that the audio hash uses."""

TICKS = 100
"""Stored times count this many ticks a second."""

REF_CHUNK, REF_OVERLAP = 60, 2
"""Seconds that a reference chunk owns, and that it sees beyond them for features that span time."""

QUERY_CHUNK, QUERY_OVERLAP = 40, 5
"""The same for queries. A copy shorter than the overlap lies whole in some chunk."""


@dataclass(frozen=True)
class Line:
    """``ref time = speed * query time + offset``."""

    offset: float
    speed: float = 1.0

    def at(self, query_times: Any) -> Any:
        """The reference time of a query time, or of an array of them."""
        return self.speed * query_times + self.offset
