import numpy as np
import pytest

from cbcd.detectors.runs import best_run
from tests.detectors.audio import sounds


@pytest.mark.parametrize("seed", range(5))
def test_the_best_run_is_that_of_brute_force(seed):
    values = np.random.default_rng(seed).normal(-0.2, 1, 60)
    total, first, last = best_run(values)
    assert (total, first / 10, last / 10) == pytest.approx(sounds.best_run(values))
