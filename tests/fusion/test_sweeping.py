import numpy as np
import pytest

from cbcd.fusion.sweeping import stretch_fits


def cosine(first, second):
    return np.vdot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)


def test_a_fit_is_the_mean_of_two_correlations():
    rng = np.random.default_rng(0)
    ref = rng.standard_normal((9, 48, 48), np.float32) + rng.standard_normal((48, 48), np.float32)
    query = rng.standard_normal((2, 16, 48, 48), np.float32)
    query[1, 2::4] += ref[3:7]
    fits = stretch_fits(query, ref, area=0)
    for view, phase, start in np.ndindex(2, 4, 6):
        ours, theirs = query[view, phase::4], ref[start : start + 4]
        expected = (cosine(ours, theirs) + cosine(ours - ours.mean(0), theirs - theirs.mean(0))) / 2
        assert fits[view, phase, start] == pytest.approx(expected, abs=1e-3)
    assert np.unravel_index(fits.argmax(), fits.shape) == (1, 2, 3)


def test_a_still_fits_by_its_likeness_alone():
    still = np.random.default_rng(0).standard_normal((48, 48), np.float32)
    fits = stretch_fits(np.tile(still, (1, 16, 1, 1)), np.tile(still, (5, 1, 1)), area=48 * 48)
    assert fits == pytest.approx(0.5, abs=0.01)
