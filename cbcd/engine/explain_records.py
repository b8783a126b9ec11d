"""What `Index.explain` returns. Plain values only; times and offsets are on the query file's timeline."""

from dataclasses import dataclass
from typing import Literal, get_args

from cbcd.core.results import Match, QueryResult

Stage = Literal[
    "not indexed", "no votes", "not shortlisted", "failed verification", "under the threshold", "found"
]
STAGES: tuple[Stage, ...] = get_args(Stage)
"""Where a reference may end, in the order of the pipeline."""


@dataclass(frozen=True)
class Fate:
    """How far an expected reference got, and the numbers behind that in words."""

    stage: Stage
    reason: str


@dataclass(frozen=True)
class Series:
    """A value for each of some query times; None where nothing was measured."""

    times: list[float]
    values: list[float | None]


@dataclass(frozen=True)
class SeenWindow:
    """An inset or a screen. ``region`` has its corners as in `Copy`."""

    start: float
    stop: float
    region: tuple[float, ...]
    strength: float


@dataclass(frozen=True)
class Inliers:
    """``total`` RANSAC inliers, and those of the frame pair with the most: query x and y, ref x and y."""

    total: int
    query_time: float
    ref_time: float
    points: list[list[float]]


@dataclass(frozen=True)
class SeenCandidate:
    """``rank`` counts from 1. ``score`` is in the detector's own units."""

    rank: int
    ref_id: str
    offset: float
    speed: float
    score: float
    frame_scores: Series
    inliers: Inliers | None


@dataclass(frozen=True)
class Histogram:
    """The ``votes`` that one reference gets when it is alone in the index, whatever their weight.

    ``offsets`` and ``weights`` are the fullest bins, for the orientation and ``speed`` that do best.
    """

    ref_id: str
    votes: int
    speed: float
    bin_seconds: float
    offsets: list[float]
    weights: list[float]


@dataclass(frozen=True)
class SeenModality:
    """The best of ``shortlisted`` candidates. Fusion divides their scores by ``background``."""

    searchable_seconds: float
    shortlisted: int
    background: float | None
    candidates: list[SeenCandidate]
    histogram: Histogram | None


@dataclass(frozen=True)
class SeenGroup:
    """Candidates that agree on a line: each modality's normalised score, and their sum with the bonus."""

    rank: int
    ref_id: str
    offset: float
    speed: float
    votes: dict[str, float]
    fused: float
    matched: bool
    frame_scores: Series


@dataclass(frozen=True)
class Trace:
    """Verification along one line: the pictures' similarity, or the sound's share of equal bits."""

    kind: Literal["picture", "sound"]
    ref_id: str
    offset: float
    speed: float
    agreement: Series


@dataclass(frozen=True)
class SeenMatch:
    """A chosen segment, with the log-odds that calibration gives it."""

    match: Match
    kind: str
    log_odds: float


@dataclass(frozen=True)
class SeenChunk:
    """Every stage of the search from ``start`` to ``stop``, and the wall time of each."""

    start: float
    stop: float
    windows: list[SeenWindow]
    modalities: dict[str, SeenModality]
    groups: list[SeenGroup]
    traces: list[Trace]
    matches: list[SeenMatch]
    stage_seconds: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """``result`` is what `Index.search` gives. ``chunks`` are the most telling of ``all_chunks``, in order.

    ``ref_id`` is the reference that was expected, if any, and ``fate`` what became of it.
    """

    result: QueryResult
    profile: str
    threshold: float
    modalities: tuple[str, ...]
    verified: bool
    ref_id: str | None
    fate: Fate | None
    all_chunks: int
    chunks: list[SeenChunk]

    @property
    def stage_seconds(self) -> dict[str, float]:
        """Summed over ``chunks``."""
        stages = dict.fromkeys(stage for chunk in self.chunks for stage in chunk.stage_seconds)
        return {stage: sum(chunk.stage_seconds.get(stage, 0) for chunk in self.chunks) for stage in stages}
