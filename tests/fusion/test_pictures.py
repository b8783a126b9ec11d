"""Thumbnails, sampling, alignment and the line search, against OpenCV and known warps."""

import cv2
import numpy as np
import pytest

from cbcd.core.chunk import Chunk
from cbcd.core.errors import DamagedIndexError
from cbcd.core.fingerprints import Fingerprints
from cbcd.core.geometry import CORNERS, WHOLE, box, distance, from_pixels
from cbcd.core.timeline import Line
from cbcd.fusion import thumbnails
from cbcd.fusion.alignment import align
from cbcd.fusion.bands import texture
from cbcd.fusion.lines import Similarities
from cbcd.fusion.textures import QueryFrames, RefTextures, paired
from cbcd.fusion.thumbnails import BLOCK, PERIOD, SIDE, STRIDE
from cbcd.store.memory import collect
from tests.accuracy.bench import SIZE, Video


@pytest.fixture(scope="module")
def frames():
    return Video.generated(3, 8).frames


def stored(frames, packed=None):
    packed = thumbnails.pack(Chunk(0, len(frames) / 10, frames)) if packed is None else packed
    return collect({"a": [Fingerprints(0, len(frames) / 10, {}, {thumbnails.NAME: packed})]})


def area_averages(frames):
    return np.float32([cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for frame in frames])


def test_thumbnails_come_back_close_to_area_averages(frames):
    unpacked = np.concatenate([thumbnails.load_block(stored(frames), 0, block) for block in range(3)])
    assert len(unpacked) == len(frames) // STRIDE > BLOCK
    assert np.std(unpacked - area_averages(frames[::STRIDE])) < 3


def test_damaged_thumbnails_are_an_error_that_names_the_video(frames):
    packed = thumbnails.pack(Chunk(0, 8, frames)).copy()
    packed[14:40] = 255
    with pytest.raises(DamagedIndexError, match="thumbnails of a "):
        thumbnails.load_block(stored(frames, packed), 0, 0)


def test_a_region_is_sampled_as_opencv_shrinks_it(frames):
    sampled = QueryFrames(frames, {}).pictures(box(0.25, 0.2, 0.75, 0.7), np.arange(3))
    assert np.std(sampled - area_averages(frames[:3, 36:126, 80:240])) < 3


@pytest.mark.parametrize("geometry", [WHOLE, box(0.1, 0.1, 0.3, 0.3)])
def test_a_fraction_shows_the_picture_that_is_on_screen_then(geometry):
    ten, twenty, thirty, forty = (np.full(SIZE[::-1], level, np.uint8) for level in (10, 20, 30, 40))
    frames = QueryFrames(np.array([ten, thirty]), {1: twenty, 5: forty})
    shown = frames.pictures(geometry, np.array([-1, 0.1, 0.3, 0.7, 0.9, 1.3, 1.7, 9])).mean((1, 2))
    assert shown == pytest.approx([10, 10, 20, 20, 30, 30, 40, 40], abs=0.01)


def test_aligning_recovers_a_homography(frames):
    corners = np.float32([[0.12, 0.1], [0.9, 0.16], [0.88, 0.85], [0.1, 0.92]])
    true, pixels = cv2.getPerspectiveTransform(np.float32(CORNERS), corners), from_pixels(*SIZE)
    query = QueryFrames(
        np.array([cv2.warpPerspective(f, np.linalg.inv(pixels) @ true @ pixels, SIZE) for f in frames]), {}
    )
    ref, thumbs, geometry = RefTextures(stored(frames), 0), np.array([1, 8, 15]), box(0.1, 0.12, 0.9, 0.88)
    for coarse in (True, False):
        geometry = align(
            query, geometry, thumbs * STRIDE, ref.textures(thumbs, coarse=coarse), coarse=coarse, steps=8
        )
    assert distance(geometry, true) < 0.006


def test_textures_ignore_gamma_and_tell_other_moments_apart(frames):
    ref, thumbs, mask = RefTextures(stored(frames), 0), np.arange(8), np.ones((SIDE, SIDE), np.float32)
    query = QueryFrames(np.uint8(255 * (frames / 255) ** 0.5), {}).textures(WHOLE, thumbs * STRIDE)
    assert paired(query, ref.textures(thumbs), mask).min() > 0.9
    assert paired(query, ref.textures(thumbs + 12), mask).mean() < 0.4


def test_bars_are_masked_with_their_edges(frames):
    boxed = frames.copy()
    boxed[:, :30] = boxed[:, -30:] = 0
    rows = RefTextures(stored(boxed), 0).content(np.arange(5))[:, 0]
    assert not rows[:9].any() and not rows[-9:].any() and rows[12:-12].all()
    assert RefTextures(stored(frames), 0).content(np.arange(5)).all()


@pytest.mark.parametrize(("offset", "speed"), [(7.33, 1.0), (6.1, 1.17), (9.0, 0.82)])
def test_the_line_is_found_to_a_twentieth_of_a_second(offset, speed):
    numbers = np.arange(120)
    apart = np.arange(70) * PERIOD - (speed * numbers / 10 + offset)[:, None]
    matrix = Similarities(np.float32(np.exp(-((apart / 0.4) ** 2))), numbers, 0)
    line = matrix.best_line(Line(7.5), 3)
    assert line.at(np.array([0, 12])) == pytest.approx([offset, offset + 12 * speed], abs=0.06)
    assert matrix.certainty(line).margin > 0.5
    assert max(matrix.certainty(line).leeway) < 0.2


def test_an_overlay_shrinks_the_margin_of_a_sharp_line_but_makes_no_other_place_alike():
    numbers = np.arange(60)
    peak = np.exp(-(((np.arange(40) * PERIOD - (numbers / 10 + 4)[:, None]) / 0.4) ** 2))
    covered, calm = (
        Similarities(np.float32(floor + 0.2 * peak), numbers, 0).certainty(Line(4)) for floor in (0.15, 0.7)
    )
    assert covered.margin < calm.margin
    assert covered.likeness_elsewhere < 0.1 < 0.7 < calm.likeness_elsewhere


def test_kept_textures_are_those_that_would_be_made_afresh(frames):
    query, numbers = QueryFrames(frames, {}), np.array([5, 2, 5, 9])
    for side, coarse in [(1, False), (1, True), *((0.5 + at / 20, False) for at in range(6)), (1, False)]:
        geometry = box(0, 0, side, side)
        query.textures(geometry, numbers[:2], coarse=coarse)[:] = 0
        expected = texture(query.pictures(geometry, numbers), coarse=coarse)
        np.testing.assert_allclose(query.textures(geometry, numbers, coarse=coarse), expected, atol=1e-4)
