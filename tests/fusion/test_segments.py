from itertools import groupby, product

import numpy as np
import pytest

from cbcd.fusion.segments import best_runs, best_segment, without_detours


@pytest.mark.parametrize("seed", range(10))
def test_the_segment_maximises_equation_3(seed):
    scores = np.random.default_rng(seed).random(25) ** 4
    spans = [(i, j) for i in range(25) for j in range(i + 1, 26)]
    expected = max(spans, key=lambda span: scores[slice(*span)].sum() / np.sqrt(span[1] - span[0] + 2 + 3))
    assert best_segment(scores, alpha=2, beta=3) == expected


def test_the_penalty_prefers_a_plateau_to_a_spike():
    scores = np.array([0, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 0.0])
    assert best_segment(scores, alpha=0, beta=0) == (1, 2)
    assert best_segment(scores, alpha=1, beta=1) == (14, 19)


@pytest.mark.parametrize("seed", range(10))
def test_runs_gain_as_much_as_the_best_of_all_assignments(seed):
    gains, cost = np.random.default_rng(seed).normal(0, 1, (2, 7)), 0.8

    def total(owners):
        runs = sum(owner >= 0 for owner, _ in groupby(owners))
        return sum(gains[owner, step] for step, owner in enumerate(owners) if owner >= 0) - cost * runs

    found = sum(gains[row, first:last].sum() - cost for row, first, last in best_runs(gains, cost))
    assert found == pytest.approx(max(map(total, product((-1, 0, 1), repeat=7))))


@pytest.mark.parametrize(
    ("steps", "gain_there", "expected"),
    [
        (10, 1.5, [(0, 0, 60)]),
        (10, 0.5, [(1, 0, 10), (0, 10, 60)]),  # The first row doesn't fit there.
        (20, 1.5, [(1, 0, 20), (0, 20, 60)]),  # The second is better for too long.
    ],
)
def test_a_short_run_goes_to_a_neighbour_that_fits_nearly_as_well(steps, gain_there, expected):
    gains = np.array([np.full(60, 2.0), np.full(60, -0.25)])
    gains[:, :steps] = [[gain_there], [2]]
    runs = best_runs(gains, 2.5)
    assert len(runs) == 2
    assert without_detours(runs, gains, 8) == expected


def test_runs_with_other_footage_between_them_stay_apart():
    gains = np.ones((1, 60))
    gains[:, 20:28] = -1
    assert without_detours(best_runs(gains, 2.5), gains, 8) == [(0, 0, 20), (0, 28, 60)]
