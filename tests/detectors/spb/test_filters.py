import numpy as np
import pytest

from cbcd.detectors.spb.features import BML, CGO
from cbcd.detectors.spb.filters import KINDS, SPAN, FilterBank, all_filters, integral_volume


def plain_response(features, kind, top, left, height, width, length):
    """Equation 2 for the last ``SPAN`` frames, with the light and dark regions written out."""
    box = features[-length:, top : top + height, left : left + width]
    signs = np.ones(box.shape)
    if KINDS[kind] in "bef":
        signs[: length // 2] *= -1
    if KINDS[kind] in "cf":
        signs[:, : height // 2] *= -1
    if KINDS[kind] in "de":
        signs[:, :, : width // 2] *= -1
    return (box * signs).mean()


@pytest.mark.parametrize(("columns", "count"), [(CGO, 2700), (BML, 12_450)])
def test_there_are_as_many_filters_as_in_table_2(columns, count):
    filters = all_filters(columns)
    assert len(filters) == len(np.unique(filters, axis=0)) == count


def test_integral_volumes_give_the_plain_sums():
    features = np.random.default_rng(0).normal(size=(SPAN + 2, 4, 13))
    filters = np.concatenate([all_filters(CGO), all_filters(BML)])[::7]
    expected = [[plain_response(features[t : t + SPAN], *row) for t in range(3)] for row in filters]
    np.testing.assert_allclose(FilterBank(filters).responses(integral_volume(features)), expected, atol=1e-6)


def test_the_examples_of_equations_3_and_4():
    x = np.random.default_rng(0).normal(size=(SPAN, 4, 13))
    bank = FilterBank(np.array([(KINDS.index("b"), 1, 1, 1, 1, 2), (KINDS.index("d"), 1, 0, 1, 2, 2)]))
    expected = [(x[-1, 1, 1] - x[-2, 1, 1]) / 2, (x[-2:, 1, 1].sum() - x[-2:, 1, 0].sum()) / 4]
    assert bank.responses(integral_volume(x))[:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("row", [(0, 3, 0, 2, 1, 1), (0, 0, 12, 1, 2, 1), (0, 0, 0, 1, 1, 11)])
def test_a_filter_outside_the_volume_is_refused(row):
    with pytest.raises(ValueError, match="invalid entry"):
        FilterBank(np.array([row]))
