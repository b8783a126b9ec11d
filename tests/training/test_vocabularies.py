import numpy as np
import pytest

from cbcd.detectors.sift import all_orientations
from cbcd.training.vocabularies import cluster_means, train_vocabulary
from tests.detectors.pictures import squared_distances


def around(centres, count, rng):
    return (rng.choice(centres, count) + rng.normal(0, 8, (count, 128))).round().astype(np.uint8)


def error(descriptors, words):
    return squared_distances(descriptors, words).min(1).mean()


@pytest.fixture(scope="module")
def centres():
    return np.random.default_rng(0).integers(50, 200, (3, 128), np.uint8)


def test_words_reach_the_centres_in_orientations_that_training_never_saw(centres):
    rng = np.random.default_rng(1)
    training, unseen = around(centres, 2000, rng), around(all_orientations(centres), 500, rng)
    words = train_vocabulary(training, 160, rng).words
    assert len(words) == 160
    # Words that are merely drawn from the descriptors have twice the least error.
    assert error(unseen, words) < 1.05 * error(unseen, all_orientations(centres))


def test_a_seed_gives_the_same_vocabulary_and_few_descriptors_a_small_one(centres):
    training = around(centres, 256, np.random.default_rng(1))
    kept = training.copy()
    first, second = (train_vocabulary(training, 10_000, np.random.default_rng(5)).arrays("a") for _ in "12")
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert 8 * len(first["a_words"]) == 256 / 4
    assert np.array_equal(training, kept)


def test_cluster_means_are_exact_and_tell_empty_clusters():
    means, used = cluster_means(np.uint8([[250, 0], [252, 3], [7, 7]]), np.array([2, 2, 0]), 3)
    assert (means[used].tolist(), used.tolist()) == ([[7, 7], [251, 1.5]], [True, False, True])
