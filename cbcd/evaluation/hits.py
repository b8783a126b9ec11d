"""Which result is the hit for which true copy, by the TRECVID copy detection evaluation plan.

A hit names the right query and reference, and overlaps the true extent on the reference timeline. A true
copy has at most one hit, chosen by Hungarian matching on score and location F1; other results are false
alarms. Score comes first and F1 breaks ties, so results under a threshold never take a hit from those above.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from cbcd.evaluation.records import Segment


@dataclass(frozen=True)
class Trial:
    """A true copy with its hit, a true copy alone (a miss), or a result alone (a false alarm)."""

    query_id: str
    truth: Segment | None
    result: Segment | None

    def accepted(self, threshold: float) -> bool:
        return self.result is not None and self.result.score >= threshold


def location_f1(truth: Segment, result: Segment) -> float:
    """The harmonic mean of precision and recall on the reference timeline."""
    if (overlap := truth.ref_overlap(result)) <= 0:
        return 0.0
    return 2 * overlap / (truth.ref_end - truth.ref_start + result.ref_end - result.ref_start)


def by_pair(segments: Iterable[Segment]) -> dict[tuple[str, str], list[Segment]]:
    """Segments by query and reference; a pair that has none gives an empty list."""
    pairs = defaultdict(list)
    for segment in segments:
        pairs[segment.query_id, segment.ref_id].append(segment)
    return pairs


def choose_hits(copies: Iterable[Segment], results: Iterable[Segment]) -> list[Trial]:
    """Trials that hold each true copy and each result once."""
    true, found = by_pair(copies), by_pair(results)
    return [trial for pair in sorted({*true, *found}) for trial in _assign(true[pair], found[pair])]


def _assign(copies: list[Segment], results: list[Segment]) -> Iterator[Trial]:
    hit_of = {}
    if copies and results:
        f1 = np.array([[location_f1(copy, result) for result in results] for copy in copies])
        rank = 1 + np.unique([result.score for result in results], return_inverse=True)[1]
        # All F1 values together weigh less than one step in rank.
        weights = np.where(f1 > 0, rank + f1 / (len(copies) + 1), 0)
        assigned = zip(*linear_sum_assignment(weights, maximize=True), strict=True)
        hit_of = {row: column for row, column in assigned if f1[row, column] > 0}
    for row, copy in enumerate(copies):
        yield Trial(copy.query_id, copy, results[hit_of[row]] if row in hit_of else None)
    for column, result in enumerate(results):
        if column not in hit_of.values():
            yield Trial(result.query_id, None, result)
