import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from cbcd.core.errors import UsageError
from cbcd.core.settings import Settings
from cbcd.evaluation.costs import Costs
from cbcd.evaluation.ndcr import rate_interval
from cbcd.evaluation.records import Query, Run, Segment, Truth
from cbcd.evaluation.scoring import Rules, evaluate

RULES = Rules(reference_hours=1, threshold=0.5)


def segment(query="q", ref="r", start=0, end=10, score=1.0, copied="both"):
    return Segment(query, ref, 0, end - start, start, end, score, copied)


def truth_of(*copies):
    return Truth({copy.query_id: Query("", 3600) for copy in copies}, list(copies))


def nist_example(costs=Costs()):  # noqa: B008
    """Ten copies in 4 query hours against 400: hits from 0.9 down to 0.2, false alarms at 0.7 and 0.1."""
    truth = Truth({f"q{n}": Query("T1", 1440) for n in range(10)}, [segment(f"q{n}") for n in range(10)])
    results = [segment(f"q{n}", score=n / 10) for n in range(2, 10)]
    results += [segment("q0", "other", score=0.7), segment("q1", "other", score=0.1)]
    return evaluate(truth, Run("run", results, threshold=0.5), Rules(400, costs=costs))


@pytest.mark.parametrize(
    ("profile", "minimal", "threshold", "actual"),
    [("balanced", 0.325, 0.2, 0.625), ("nofa", 0.8, 0.8, 125.5)],
)
def test_gives_the_values_of_nists_own_scorer(profile, minimal, threshold, actual):
    score = nist_example().overall.profiles[profile]
    assert (score.minimal.ndcr, score.minimal.threshold) == pytest.approx((minimal, threshold))
    assert score.actual.ndcr == pytest.approx(actual)


def test_the_rule_of_2009_divides_by_query_hours_alone():
    score = nist_example(Costs(target_rate=0.5, per_query_hour=True)).overall.profiles["balanced"]
    assert score.actual.ndcr == pytest.approx(0.5 + 2 * 1 / 4)


segments = st.builds(
    lambda query, ref, start, length, score: segment(query, ref, start, start + length, score / 5),
    *(st.sampled_from("ab"), st.sampled_from("rs"), st.integers(0, 6), st.integers(1, 5), st.integers(0, 5)),
)


def most_hits(copies, results):
    """By trying every way to give each true copy a result, or none."""
    if not copies:
        return 0
    first, *others = copies
    options = [most_hits(others, results)]
    for place, row in enumerate(results):
        shared = set(range(first.ref_start, first.ref_end)) & set(range(row.ref_start, row.ref_end))
        if (row.query_id, row.ref_id) == (first.query_id, first.ref_id) and shared:
            options.append(1 + most_hits(others, results[:place] + results[place + 1 :]))
    return max(options)


@given(
    st.lists(segments, min_size=1, max_size=5), st.lists(segments, max_size=9), st.sampled_from([1, 500, 1e6])
)
def test_agrees_with_a_brute_force_sweep(copies, results, hours):
    truth = Truth({"a": Query("T1", 3600), "b": Query("T2", 3600)}, copies)
    for threshold, (profile, cost) in itertools.product([0.4, 0.5], [("balanced", 1), ("nofa", 1000)]):

        def by_hand(at, cost=cost):
            accepted = [row for row in results if row.score >= at]
            hits = most_hits(copies, accepted)
            ndcr = 1 - hits / len(copies) + cost / 0.005 * (len(accepted) - hits) / (2 * hours)
            return ndcr, len(copies) - hits, len(accepted) - hits

        overall = evaluate(truth, Run("run", results), Rules(hours, threshold=threshold)).overall
        actual, swept = overall.profiles[profile].actual, [by_hand(step / 5) for step in range(7)]
        assert (actual.ndcr, actual.misses, actual.false_alarms) == pytest.approx(by_hand(threshold))
        assert overall.profiles[profile].minimal.ndcr == pytest.approx(min(swept)[0])
        assert overall.sweep.before_first_false_alarm().misses == min(m for _, m, false in swept if not false)


def test_rejecting_everything_bounds_the_minimum():
    minimal = (
        evaluate(truth_of(segment()), Run("run", [segment(ref="x")]), RULES).overall.profiles["nofa"].minimal
    )
    assert (minimal.ndcr, minimal.threshold) == (1, math.inf)


def test_a_result_that_only_touches_the_copy_is_no_hit():
    actual = evaluate(truth_of(segment()), Run("run", [segment(start=10, end=20)]), RULES).actual
    assert (actual.misses, actual.false_alarms) == (1, 1)


def test_of_equal_scores_the_better_located_is_the_hit():
    actual = evaluate(
        truth_of(segment()), Run("run", [segment(end=2), segment(start=4, end=12)]), RULES
    ).actual
    assert (actual.misses, actual.false_alarms) == (0, 1)
    assert actual.f1 == pytest.approx(2 * (6 / 8) * (6 / 10) / (6 / 8 + 6 / 10))


def test_transformations_have_their_own_threshold_and_the_whole_has_one():
    truth = Truth({"a": Query("T10", 60), "b": Query("T2", 60)}, [segment("a"), segment("b")])
    results = [segment("a", score=0.9), segment("a", "x", score=0.8), segment("b", score=0.7)]
    evaluation = evaluate(truth, Run("run", results, elapsed={"a": 1, "b": 3}), RULES)
    assert list(evaluation.transforms) == ["T2", "T10"]
    assert [score.profiles["nofa"].minimal.ndcr for score in evaluation.transforms.values()] == [0, 0]
    assert evaluation.overall.profiles["nofa"].minimal.ndcr == 0.5
    assert (evaluation.transforms["T2"].mean_query_time, evaluation.overall.mean_query_time) == (3, 2)


def test_a_picture_score_ignores_copies_of_sound_alone_whether_found_or_not():
    truth = truth_of(
        segment("a", copied="sound"), segment("b", copied="sound"), segment("c", copied="picture")
    )
    evaluation = evaluate(truth, Run("run", [segment("a")]), Rules(1, copied="picture"))
    assert [trial.query_id for trial in evaluation.misses] == ["c"]
    assert (evaluation.overall.sweep.copies, evaluation.false_alarms) == (1, [])


def test_the_threshold_is_the_runs_then_the_given_one_then_the_profiles():
    def thresholds(stated, given):
        overall = evaluate(
            truth_of(segment()), Run("run", [], threshold=stated), Rules(1, threshold=given)
        ).overall
        return [score.actual.threshold for score in overall.profiles.values()]

    assert thresholds(0.0, 0.3) == [0, 0]
    assert thresholds(None, 0.3) == [0.3, 0.3]
    assert thresholds(None, None) == [Settings().balanced.threshold, Settings().nofa.threshold]


def test_unknown_queries_are_named():
    evaluation = evaluate(truth_of(segment()), Run("run", [segment("stray.mp4")]), RULES)
    assert evaluation.unknown_queries == ["stray.mp4"]
    assert "stray.mp4" in evaluation.notes[0]


def test_missing_query_lengths_are_estimated_with_a_note_or_given():
    truth = Truth({"q": Query(), "none": Query()}, [segment(end=1800)])
    estimated, stated = (evaluate(truth, Run("run", []), Rules(1, hours)) for hours in (None, 7))
    assert (estimated.overall.query_hours, stated.overall.query_hours) == (1, 7)
    assert "query_seconds" in estimated.notes[0]
    assert stated.notes == []


@pytest.mark.parametrize("hours", [0, -1, math.nan, math.inf])
def test_refuses_impossible_reference_hours(hours):
    with pytest.raises(UsageError, match="reference hours"):
        Rules(hours)


@pytest.mark.parametrize(("count", "total"), [(0, 1000), (6, 1000), (3, 7), (5, 5)])
def test_intervals_are_those_of_the_exact_binomial_test(count, total):
    assert rate_interval(count, total) == pytest.approx(tuple(binomtest(count, total).proportion_ci()))
