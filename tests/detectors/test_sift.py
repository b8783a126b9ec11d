import numpy as np
import pytest

from cbcd.core.geometry import project
from cbcd.detectors import sift
from tests.detectors.pictures import oriented, squared_distances


def plain_descriptor(patch):
    """Gradient directions of a 16x16 patch with a margin of one pixel, in cells of 4x4."""
    down, across = (gradient[1:-1, 1:-1] for gradient in np.gradient(patch))
    direction = np.rint(np.arctan2(down, across) / (np.pi / 4)).astype(int) % 8
    y, x = np.mgrid[:16, :16] // 4
    return np.bincount((32 * y + 8 * x + direction).ravel(), np.hypot(across, down).ravel(), 128)


@pytest.mark.parametrize("orientation", range(8))
def test_mirroring_or_turning_a_picture_permutes_its_descriptor(orientation):
    patch = np.random.default_rng(0).random((18, 18))
    shown = oriented(patch, orientation)
    assert np.allclose(plain_descriptor(shown)[sift.UNDO[orientation]], plain_descriptor(patch))
    x, y = (18 * project(sift.ORIENTATIONS[orientation], np.array([[2.5, 5.5]]) / 18)[0]).astype(int)
    assert shown[y, x] == patch[5, 2]


def test_orientations_have_the_right_names():
    square = np.array([[1, 2], [3, 4]])
    assert {name: oriented(square, number).ravel().tolist() for name, number in sift.NAMED.items()} == {
        "upright": [1, 2, 3, 4],
        "mirrored": [2, 1, 4, 3],
        "clockwise": [3, 1, 4, 2],
        "inverted": [4, 3, 2, 1],
        "anticlockwise": [2, 4, 1, 3],
    }


@pytest.mark.parametrize("orientation", range(8))
def test_undoing_words_equals_quantising_the_undone_descriptors(orientation):
    base, descriptors = np.random.default_rng(0).integers(256, size=(2, 100, 128), dtype=np.uint8)
    words = sift.all_orientations(base)
    as_shown, undone = (
        squared_distances(each, words).argmin(1)
        for each in (descriptors, descriptors[:, sift.UNDO[orientation]])
    )
    assert np.array_equal(sift.undo_words(as_shown, orientation), undone)


def test_a_gradient_is_the_sum_of_its_votes_for_two_neighbouring_directions():
    across, down = np.random.default_rng(0).standard_normal((2, 500), np.float32)
    votes = np.empty((8, 500), np.float32)
    sift.split_gradients(across, down, votes)
    directions = np.exp(1j * np.pi / 4 * np.arange(8))
    assert np.allclose(directions @ votes, across + 1j * down, atol=1e-5)
    apart = np.abs(np.angle(directions[:, None] / (across + 1j * down)))
    assert np.array_equal(votes > 0, apart < np.pi / 4)


def test_bytes_are_square_roots_of_the_normalised_histogram_and_zero_for_a_faint_one():
    histograms = np.random.default_rng(0).random((3, 128), np.float32) * np.float32([[1], [100], [0.001]])
    histograms[1, 0] = 1e5
    expected = np.minimum(512 * np.sqrt(histograms / histograms.sum(1, keepdims=True)), 255) * [[1], [1], [0]]
    assert np.abs(sift.to_bytes(histograms, 1.0) - expected).max() < 0.51
