import numpy as np
import pytest

from cbcd.detectors.sorting import grouped, lexical_order


@pytest.mark.parametrize("count", [0, 1, 500])
def test_the_order_is_that_of_numpys_lexsort(count):
    columns = np.random.default_rng(0).integers([[3], [40], [7]], size=(3, count))
    assert lexical_order(*columns).tolist() == np.lexsort(columns).tolist()


def test_each_value_starts_where_the_smaller_ones_end():
    order, starts = grouped(np.array([3, 0, 3, 1]))
    assert (order.tolist(), starts.tolist()) == ([1, 3, 0, 2], [0, 1, 2, 2, 4])


def test_a_negative_key_is_refused_instead_of_counted_out_of_bounds():
    with pytest.raises(ValueError, match="negative"):
        grouped(np.array([2, -5]))
