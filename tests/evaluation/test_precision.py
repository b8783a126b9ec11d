import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from cbcd.evaluation.precision import pair_ap, segment_ap
from cbcd.evaluation.records import Segment

starts, lengths = st.integers(0, 5), st.integers(1, 5)
segments = st.builds(
    lambda query, ref, at, length, ref_at, ref_length, score: Segment(
        query, ref, at, at + length, ref_at, ref_at + ref_length, score
    ),
    *(st.sampled_from("ab"), st.sampled_from("rs"), starts, lengths, starts, lengths, st.integers(0, 3)),
)
some_segments = st.lists(segments, min_size=1, max_size=8)


def seconds(rows, axis):
    """The set of whole seconds that ``rows`` cover on one timeline."""
    return {
        (row.query_id, row.ref_id, second)
        for row in rows
        for second in range(getattr(row, f"{axis}_start"), getattr(row, f"{axis}_end"))
    }


@given(some_segments, some_segments)
def test_segment_ap_equals_counting_seconds(copies, results):
    axes, area, reached = ("query", "ref"), 0, 0
    for threshold in sorted({row.score for row in results}, reverse=True):
        listed = [row for row in results if row.score >= threshold]
        touched = [
            copy
            for copy in copies
            if any(all(seconds([copy], axis) & seconds([row], axis) for axis in axes) for row in listed)
        ]
        right = math.prod(len(seconds(touched, axis) & seconds(listed, axis)) for axis in axes)
        recall, precision = (
            math.sqrt(right / math.prod(len(seconds(rows, axis)) for axis in axes))
            for rows in (copies, listed)
        )
        area, reached = area + precision * (recall - reached), recall
    assert segment_ap(copies, results) == pytest.approx(area)


@given(some_segments, some_segments)
def test_pair_ap_is_scikit_learns_scaled_by_the_share_of_pairs_listed(copies, results):
    true = {(copy.query_id, copy.ref_id) for copy in copies}
    best = {(row.query_id, row.ref_id): row.score for row in sorted(results, key=lambda row: row.score)}
    right = [pair in true for pair in best]
    expected = any(right) and average_precision_score(right, list(best.values())) * sum(right) / len(true)
    assert pair_ap(copies, results) == pytest.approx(float(expected))


def test_no_copies_or_no_results_score_zero():
    rows = [Segment("q", "r", 0, 1, 0, 1)]
    assert [measure(*case) for measure in (pair_ap, segment_ap) for case in ((rows, []), ([], rows))] == [
        0
    ] * 4
