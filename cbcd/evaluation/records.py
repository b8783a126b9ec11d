"""What is scored. One record serves as a true copy and as a result."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cbcd.core.results import QueryResult


@dataclass(frozen=True)
class Segment:
    """A stretch of a query and of a reference, in seconds.

    ``copied`` is "picture", "sound" or "both". A true copy's ``score`` is not used.
    """

    query_id: str
    ref_id: str
    query_start: float
    query_end: float
    ref_start: float
    ref_end: float
    score: float = 1.0
    copied: str = "both"

    def ref_overlap(self, other: "Segment") -> float:
        """Seconds that the two share on the reference timeline; negative if they lie apart."""
        return min(self.ref_end, other.ref_end) - max(self.ref_start, other.ref_start)


@dataclass(frozen=True)
class Query:
    """A query's transformation ("" if the table names none) and its length, if known."""

    transform: str = ""
    seconds: float | None = None


@dataclass(frozen=True)
class Truth:
    """Every query, with or without a copy, and the true copies."""

    queries: dict[str, Query]
    copies: list[Segment]


@dataclass(frozen=True)
class Run:
    """One system's results, and what else its file says. ``elapsed`` is the seconds spent on each query."""

    name: str
    results: list[Segment]
    profile: str | None = None
    threshold: float | None = None
    elapsed: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, outcomes: Iterable[QueryResult], *, profile: str, threshold: float) -> "Run":
        """The run of our own search, with the candidates under the threshold, which a sweep needs."""
        results, elapsed = [], {}
        for outcome in outcomes:
            elapsed[outcome.query_id] = outcome.elapsed
            for copy in outcome.copies + outcome.rejected:
                times = (copy.query_start, copy.query_end, copy.ref_start, copy.ref_end)
                results.append(Segment(copy.query_id, copy.ref_id, *times, copy.score, copy.copied))
        return cls(name, results, profile, threshold, elapsed)
