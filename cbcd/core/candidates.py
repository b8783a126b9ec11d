"""What detectors hand to fusion. Query times here count from the start of the chunk."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from cbcd.core.timeline import Line


@dataclass(frozen=True)
class Candidate:
    """One detector's guess that ``ref time = speed * query time + offset``.

    ``score`` is in the detector's own units, and positive. ``frame_scores`` has a value, 0 or more, for
    each step of the chunk. ``geometry`` is None for sound. ``inliers`` are matched points as rows of
    ``(query time, query x, query y, ref time, ref x, ref y)``, in fractions of each frame.
    """

    modality: str
    ref: int
    offset: float
    speed: float
    score: float
    frame_scores: np.ndarray
    geometry: np.ndarray | None = None
    inliers: np.ndarray | None = None

    @property
    def line(self) -> Line:
        return Line(self.offset, self.speed)


@dataclass(frozen=True)
class SoundTrace:
    """Query sound against reference sound along one refined line, a value for each step of the chunk.

    ``evidence`` is the log-likelihood ratio of "copied" to "unrelated", in nats. It is 0 where either side
    is silent or steady, and outside the reference. ``agreement`` is the share of equal bits, NaN there.
    """

    offset: float
    speed: float
    evidence: np.ndarray
    agreement: np.ndarray


class SoundComparer(Protocol):
    def __call__(self, ref: int, offset: float, speed: float, *, slack: float) -> SoundTrace | None:
        """The best line within ``slack`` seconds of the one given; None if the reference has no sound."""


@dataclass(frozen=True)
class Findings:
    """One detector's answer for one chunk, best candidate first.

    ``searchable`` marks the steps that held something to search for: not blank, silent or steady.
    """

    candidates: list[Candidate] = field(default_factory=list)
    searchable: np.ndarray | None = None
    compare_sound: SoundComparer | None = None
