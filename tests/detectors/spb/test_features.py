import cv2
import numpy as np
import pytest

from cbcd.detectors.spb.features import BML, CGO, block_features, is_blank, mirrored, shrink
from cbcd.edits.synthetic import picture


@pytest.fixture(scope="module")
def frames():
    return picture(1, 1, fps=5)[..., 1]


@pytest.mark.parametrize("shape", [(180, 320), (320, 133), (37, 36)])
def test_shrinking_is_area_averaging(shape):
    noise = np.random.default_rng(0).integers(0, 256, (1, *shape), np.uint8)
    expected = cv2.resize(noise[0].astype(np.float32), (36, 36), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(shrink(noise)[0], expected, atol=0.01)


def test_a_picture_thinner_than_the_grid_is_stretched():
    assert (shrink(np.full((1, 2, 320), 77, np.uint8)) == 77).all()


@pytest.mark.parametrize("size", [(36, 36), (240, 324)])
def test_features_follow_equations_9_and_10(frames, size):
    pictures = shrink(frames, *size)
    down, across = np.gradient(pictures.astype(float), axis=(1, 2))
    magnitude = np.pad(np.hypot(across, down)[:, 1:-1, 1:-1], ((0, 0), (1, 1), (1, 1)))
    angle = np.arctan(np.divide(down, across, out=np.zeros_like(down), where=across != 0))

    def block_means(values, columns):
        return values.reshape(len(values), 4, size[0] // 4, columns, -1).mean(axis=(2, 4))

    features = block_features(pictures)
    np.testing.assert_allclose(features[..., BML], block_means(pictures, 9), atol=1e-3)
    centroids = block_means(magnitude * angle, 4) / block_means(magnitude, 4)
    np.testing.assert_allclose(features[..., CGO], centroids, atol=2e-3)


def test_mirroring_features_equals_mirroring_frames(frames):
    flipped = block_features(shrink(frames[:, :, ::-1]))
    np.testing.assert_allclose(mirrored(block_features(shrink(frames))), flipped, atol=1e-3)


def test_flat_frames_and_static_are_blank_but_a_dark_picture_is_not(frames):
    static = np.random.default_rng(0).normal(128, 50, frames[0].shape).clip(0, 255)
    stack = np.array([frames[0] * 0, frames[0] * 0 + 255, static, frames[0] // 8], np.uint8)
    assert is_blank(block_features(shrink(stack))).tolist() == [True, True, True, False]
