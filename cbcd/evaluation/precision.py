"""The two average precisions of Meta's Video Similarity Challenge.

Results of equal score enter together, so their order doesn't matter. With no true copy both are 0.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cbcd.core.intervals import union_seconds
from cbcd.evaluation.hits import by_pair
from cbcd.evaluation.records import Segment


def pair_ap(copies: Sequence[Segment], results: Sequence[Segment]) -> float:
    """Micro-AP over (query, reference) pairs, each at its best score, whatever the times."""
    true_pairs = set(by_pair(copies))
    scored = [(max(row.score for row in rows), pair in true_pairs) for pair, rows in by_pair(results).items()]
    area, listed, right = 0.0, 0, 0
    for _, tied in groupby(sorted(scored, reverse=True), key=lambda item: item[0]):
        verdicts = [is_true for _, is_true in tied]
        listed += len(verdicts)
        right += sum(verdicts)
        area += sum(verdicts) * right / listed
    return area / max(len(true_pairs), 1)


def segment_ap(copies: Sequence[Segment], results: Sequence[Segment]) -> float:
    """AP over seconds. Precision and recall are geometric means of those on the two timelines.

    A true copy's seconds count only once some result overlaps it on both timelines.
    """
    true = by_pair(copies)
    true_seconds = sum((_covered(rows) for rows in true.values()), np.zeros(2))
    if not true_seconds.all():
        return 0.0
    listed: dict[tuple[str, str], list[Segment]] = defaultdict(list)
    tallies: dict[tuple[str, str], np.ndarray] = {}
    total, area, recall = np.zeros((2, 2)), 0.0, 0.0
    for _, tied in groupby(sorted(results, key=lambda row: -row.score), key=lambda row: row.score):
        for pair, rows in by_pair(tied).items():
            listed[pair] += rows
            tally = _tally(true[pair], listed[pair])
            total += tally - tallies.get(pair, 0)
            tallies[pair] = tally
        right, claimed = total
        if (right > 0).all():
            previous, recall = recall, math.sqrt(np.prod(right / true_seconds))
            area += (recall - previous) * math.sqrt(np.prod(right / claimed))
    return area


def _tally(copies: list[Segment], results: list[Segment]) -> np.ndarray:
    """(2, 2): one pair's right and claimed seconds, each on the query and the reference timeline."""
    touched = [copy for copy in copies if any(_overlap_on_both(copy, row) for row in results)]
    claimed = _covered(results)
    return np.array([_covered(touched) + claimed - _covered(touched + results), claimed])


def _overlap_on_both(one: Segment, other: Segment) -> bool:
    in_query = min(one.query_end, other.query_end) > max(one.query_start, other.query_start)
    return in_query and one.ref_overlap(other) > 0


def _covered(segments: list[Segment]) -> np.ndarray:
    in_query = union_seconds((row.query_start, row.query_end) for row in segments)
    return np.array([in_query, union_seconds((row.ref_start, row.ref_end) for row in segments)])
