"""The kernels that make textures, beside slow and obvious twins."""

import cv2
import numpy as np
import pytest

from cbcd.core.geometry import MIRROR, WHOLE, box, from_pixels, project
from cbcd.fusion.bands import blur_matrix, filtered, texture
from cbcd.fusion.sampling import inside, sample
from cbcd.fusion.thumbnails import SIDE

SLANTED = np.array([[0.8, 0.1, 0.05], [-0.05, 0.9, 0.2], [0.1, -0.1, 1]])
CENTRES = (np.mgrid[:SIDE, :SIDE][::-1].reshape(2, -1).T + 0.5) / SIDE


@pytest.mark.parametrize("geometry", [WHOLE, MIRROR, SLANTED, box(-0.3, 0.2, 0.7, 1.4)])
def test_a_small_frame_is_sampled_as_opencv_warps_it(geometry):
    frames = np.random.default_rng(0).integers(0, 256, (3, 60, 70), np.uint8)
    to_frame = np.linalg.inv(from_pixels(70, 60)) @ geometry @ from_pixels(SIDE, SIDE)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = [
        cv2.warpPerspective(frame, to_frame, (SIDE, SIDE), None, flags, cv2.BORDER_REPLICATE)
        for frame in np.float32(frames)
    ]
    # OpenCV 4 rounds a place to a 32nd of a pixel.
    assert np.abs(sample(frames, geometry) - warped).mean() < 1.5


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, 0])
def test_a_degenerate_geometry_reads_nothing_outside_the_frame(value):
    frames = np.full((2, 30, 40), 7, np.uint8)
    assert sample(frames, np.full((3, 3), value, float)) == pytest.approx(7)


def test_a_pixel_is_inside_if_its_centre_lands_in_the_frame():
    geometry = box(-0.2, -0.3, 1.1, 1.25) @ SLANTED
    expected = (np.abs(project(geometry, CENTRES) - 0.5) < 0.495).all(1)
    assert 0 < expected.mean() < 1
    assert np.array_equal(inside(geometry).ravel(), expected)


@pytest.mark.parametrize(("coarse", "narrow", "wide"), [(False, 0.7, 2.0), (True, 1.8, 4.5)])
def test_a_texture_is_a_difference_of_gaussians_over_its_contrast(coarse, narrow, wide):
    pictures = np.random.default_rng(1).uniform(0, 255, (3, SIDE, SIDE)).astype(np.float32)
    band = filtered(pictures, blur_matrix(narrow)) - filtered(pictures, blur_matrix(wide))
    textures = texture(pictures, coarse=coarse)
    clear = np.abs(band) > band.std() / 10
    assert np.array_equal(np.sign(textures[clear]), np.sign(band[clear]))
    assert np.corrcoef(textures.ravel(), band.ravel())[0, 1] > 0.9
    assert textures.std() == pytest.approx(1, abs=0.1)
    assert np.abs(texture(np.full_like(pictures, 200), coarse=coarse)).max() < 0.01
