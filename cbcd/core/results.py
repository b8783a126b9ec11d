"""What a search returns. Plain values only, so they print, compare and go to JSON as they are."""

from dataclasses import dataclass, field
from typing import Literal

from cbcd.core.timeline import Line

Status = Literal["ok", "partial", "blank", "failed"]


@dataclass(frozen=True)
class Copy:
    """A stretch of a query that comes from a reference, with a confidence from 0 to 1.

    ``modalities`` are the detectors that voted for it. ``rotation`` is in degrees clockwise, after any
    mirroring. ``speed`` is reference seconds for each query second. ``region`` is where the reference's
    corners lie in the query frame: x and y of each, clockwise from its top left, as fractions of the frame
    (beyond 0..1 for a crop); it is empty when only the sound was copied.
    """

    query_id: str
    ref_id: str
    query_start: float
    query_end: float
    ref_start: float
    ref_end: float
    score: float
    modalities: tuple[str, ...] = ()
    copied: Literal["picture", "sound", "both"] = "both"
    mirrored: bool = False
    rotation: float = 0.0
    speed: float = 1.0
    region: tuple[float, ...] = ()


@dataclass(frozen=True)
class Match:
    """A localised candidate from one chunk, before it is given a confidence.

    Times count from the start of the query file. ``votes`` has each agreeing detector's normalised score,
    and ``evidence`` what verification measured. The rest is as in `Copy`.
    """

    ref_id: str
    query_start: float
    query_end: float
    offset: float
    speed: float
    votes: dict[str, float]
    evidence: dict[str, float]
    mirrored: bool = False
    rotation: float = 0.0
    region: tuple[float, ...] = ()

    @property
    def line(self) -> Line:
        return Line(self.offset, self.speed)


@dataclass(frozen=True)
class QueryResult:
    """One query's outcome. ``message`` gives the cause when the status is not "ok".

    ``copies`` are the claims. ``rejected`` are the candidates under the threshold. Both follow from
    ``matches`` and the settings alone. ``elapsed`` is the wall time spent on it.
    """

    query_id: str
    path: str
    status: Status
    message: str = ""
    seconds: float = 0.0
    searchable_seconds: float = 0.0
    elapsed: float = 0.0
    copies: list[Copy] = field(default_factory=list)
    rejected: list[Copy] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
