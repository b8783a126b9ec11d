import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbcd.core.intervals import crowded, share, without

intervals = st.tuples(st.integers(0, 20), st.integers(1, 9)).map(lambda pair: (pair[0], sum(pair)))


@given(intervals, st.lists(intervals, max_size=4))
def test_interval_arithmetic_agrees_with_sets_of_seconds(whole, holes):
    left = set(range(*whole)).difference(*(range(*hole) for hole in holes))
    assert [second for rest in without(whole, holes) for second in range(*rest)] == sorted(left)
    assert share(whole, holes) == pytest.approx(1 - len(left) / len(range(*whole)))


@given(st.lists(intervals, max_size=8), st.integers(1, 4))
def test_crowded_seconds_agree_with_a_count(spans, least):
    counted = [second for second in range(30) if sum(start <= second < end for start, end in spans) >= least]
    assert [second for span in crowded(spans, least) for second in range(*span)] == counted
