import numpy as np
import pytest

from cbcd.core.geometry import MIRROR, WHOLE, box, project
from cbcd.detectors.local import ransac

GEOMETRIES = {
    "whole": WHOLE,
    "inset": box(0.6, 0.1, 0.9, 0.4),
    "crop": box(-0.5, -0.2, 1.3, 1.6),
    "wide in tall": box(0, 0.34, 1, 0.66),
    "tilted": np.array([[0.8, -0.08, 0.12], [0.1, 0.8, 0.05], [0, 0, 1]]),
}


def points(rng, count):
    return np.column_stack([rng.random((count, 2)), 0.01 * 2 ** rng.uniform(0, 3, count)])


def matches(geometry, right, wrong, seed=0):
    """Query and reference points in random order, and which of them belong to the copy."""
    rng, scale = np.random.default_rng(seed), np.sqrt(abs(np.linalg.det(geometry)))
    ref, true = points(rng, right + wrong), rng.permutation(right + wrong) < right
    places = project(geometry, ref[:, :2]) + rng.normal(0, 0.003 * scale, (len(ref), 2))
    copied = np.column_stack([places, ref[:, 2] * scale * rng.uniform(0.9, 1.1, len(ref))])
    return np.where(true[:, None], copied, points(rng, len(ref))), ref, true


def fit(query, ref, most=400):
    return ransac.fit(query, ref, np.ones(len(ref)), most=most)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", GEOMETRIES)
def test_the_geometry_is_found_among_as_many_outliers(name, seed):
    query, ref, true = matches(GEOMETRIES[name], 40, 40, seed)
    geometry, inliers = fit(query, ref)
    assert np.abs(project(geometry) - project(GEOMETRIES[name])).max() < 0.015
    assert np.count_nonzero(inliers != true) <= 1


def test_matches_beyond_those_that_choose_the_model_still_count():
    query, ref, true = matches(WHOLE, 100, 20)
    assert np.array_equal(fit(query, ref, most=20)[1], true)


def test_the_heavier_of_two_geometries_wins():
    query, ref, _ = map(
        np.concatenate, zip(matches(WHOLE, 20, 0), matches(GEOMETRIES["inset"], 15, 0), strict=True)
    )
    heavy = np.arange(35) >= 20
    assert np.array_equal(ransac.fit(query, ref, 1.0 + heavy, most=400)[1], heavy)


@pytest.mark.parametrize("seed", range(5))
def test_chance_matches_give_few_inliers(seed):
    assert fit(*matches(WHOLE, 0, 100, seed)[:2])[1].sum() <= 4


def test_many_points_matched_to_one_or_mirrored_or_at_odd_scales_are_no_copy():
    query, ref, _ = matches(WHOLE, 60, 0)
    assert fit(query[[0] * 60], ref)[1].sum() <= 3
    assert fit(query * (1, 1, 3), ref)[1].sum() <= 6
    assert fit(*matches(MIRROR, 60, 0)[:2])[1].sum() <= 10


def test_no_match_gives_no_inlier():
    geometry, inliers = fit(np.empty((0, 3)), np.empty((0, 3)))
    assert (geometry.tolist(), inliers.tolist()) == (WHOLE.tolist(), [])


@pytest.mark.parametrize("seed", range(4))
def test_a_few_close_points_do_not_shear_the_geometry(seed):
    rng = np.random.default_rng(seed)
    ref = np.column_stack([rng.uniform(0.45, 0.6, (6, 2)), np.full(6, 0.02)])
    geometry, _ = fit(ref + np.pad(rng.normal(0, 0.012, (6, 2)), ((0, 0), (0, 1))), ref)
    assert np.abs(geometry[[0, 1], [1, 0]]).max() < 0.03
