"""Zones, camera moves, action and sliding, against edits and moves that are known."""

import cv2
import numpy as np
import pytest

from cbcd.core.geometry import box, distance
from cbcd.core.timeline import Line
from cbcd.fusion.action import action_evidence, camera_evidence, take_steps
from cbcd.fusion.alignment import products
from cbcd.fusion.bands import texture
from cbcd.fusion.changes import spread
from cbcd.fusion.fitting import Fitter
from cbcd.fusion.motion import camera_moves, relayered, steadied
from cbcd.fusion.probing import Probe
from cbcd.fusion.textures import QueryFrames, RefTextures, paired
from cbcd.fusion.thumbnails import SIDE
from cbcd.fusion.zones import find_zones
from tests.fusion.test_pictures import stored

EVERYWHERE = np.ones((SIDE, SIDE), np.float32)


def scenery(seed, height=SIDE, width=SIDE, blur=1):
    noise = np.random.default_rng(seed).normal(0, 100 * blur, (height, width))
    return np.float32(128 + cv2.GaussianBlur(noise, (0, 0), blur))


def pan(step, actor_seed=None, count=8):
    """Textures of a camera that moves that many pixels a step, with someone restless in the middle."""
    wide = scenery(0, width=200)
    pictures = np.array([wide[:, at * step : at * step + SIDE] for at in range(count)])
    for at, picture in enumerate(pictures if actor_seed else ()):
        picture[16:32, 20:30] = scenery((actor_seed, at), 16, 10)
    return texture(pictures)


def test_a_cropped_margin_and_a_cover_are_found_where_they_are():
    ref = np.array([scenery(seed) for seed in range(6)])
    query = ref.copy()
    query[:, :, :9], query[:, 12:30, 24:39] = scenery(7)[:, :9], scenery(8, 18, 15)
    zones = find_zones(products(texture(query), texture(ref)), EVERYWHERE)
    assert zones.cropped[:, :8].all() and not zones.cropped[:, 12:].any()
    assert zones.covered[13:29, 25:38].all() and zones.covered.sum() < 22 * 19
    assert np.array_equal(zones.clear + zones.covered + zones.cropped, EVERYWHERE)
    assert find_zones(products(texture(ref), texture(ref)), EVERYWHERE).clear.all()


@pytest.mark.parametrize(
    ("angle", "scale", "shift"), [(0, 1, (9.4, -2.2)), (2, 1.03, (-3, 1)), (0, 1, (0, 0))]
)
def test_a_camera_move_is_recovered(angle, scale, shift):
    move = cv2.getRotationMatrix2D((24, 24), angle, scale) + np.c_[np.zeros((2, 2)), shift]
    wide, inside = scenery(1, 3 * SIDE, 3 * SIDE), np.c_[np.zeros((2, 2)), (SIDE, SIDE)]
    after = cv2.warpAffine(wide, move + inside, (SIDE, SIDE), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    (found,), _ = camera_moves(texture(wide[None, SIDE:-SIDE, SIDE:-SIDE]), texture(after[None]), EVERYWHERE)
    assert np.abs((found - move) @ [[8, 40, 40], [8, 8, 40], [1, 1, 1]]).max() < 0.3


def test_frames_that_lag_in_a_fast_pan_are_steadied():
    wide, lags = scenery(2, width=SIDE + 8), [3, -2, 0, 1]
    ref = texture(np.array([wide[:, 4 : 4 + SIDE]] * 4))
    query = texture(np.array([wide[:, 4 + lag : 4 + lag + SIDE] for lag in lags]))
    moved, shifts = steadied(query, ref, EVERYWHERE)
    assert shifts == pytest.approx(np.c_[-np.array(lags), np.zeros(4)], abs=0.2)
    assert paired(moved, ref, EVERYWHERE).min() > 0.85


def test_action_tells_a_second_take_of_a_pan_from_a_copy():
    ref, again = pan(5, actor_seed=1), pan(5, actor_seed=2)
    copy = ref + np.random.default_rng(0).normal(0, 0.2, ref.shape).astype(np.float32)
    assert paired(again, ref, EVERYWHERE).min() > 0.85
    same, other = (action_evidence(take_steps(q, ref, EVERYWHERE), EVERYWHERE) for q in (copy, again))
    assert same["busiest_acts"] > 0.8 > 0.3 > other["busiest_acts"]


def test_a_pan_alone_is_no_action():
    steps = take_steps(pan(5), pan(5), EVERYWHERE)
    assert camera_evidence(steps, np.zeros((8, 2)))["pan"] == pytest.approx(5, abs=0.1)
    busy = take_steps(pan(5, 1), pan(5, 1), EVERYWHERE)
    assert (
        action_evidence(steps, EVERYWHERE)["busiest_ref"]
        < action_evidence(busy, EVERYWHERE)["busiest_ref"] / 4
    )


def test_spread_is_the_share_of_places_that_are_filled():
    assert spread(np.array([2.0, 2, 0, -5, 0, 0, 0, 0])) == pytest.approx(0.25, abs=1e-3)


def test_a_crop_of_a_slow_zoom_slides_to_its_true_moment():
    """Each moment fits under some geometry, but only the true one also has the same sky."""
    land, sky = scenery(3, 180, 320, blur=4), scenery(4, 180, 640, blur=12)
    zooms = [cv2.getRotationMatrix2D((160, 90), 0, 1 + at / 400) for at in range(120)]
    views = [
        cv2.warpAffine(land, zoom, (320, 180)) + sky[:, at // 2 :][:, :320] for at, zoom in enumerate(zooms)
    ]
    ref = np.uint8(np.clip(np.array(views) / 2, 0, 255))
    frames, true = QueryFrames(ref[60:100, 18:162, 32:288], {}), np.linalg.inv(box(0.1, 0.1, 0.9, 0.9))
    fitter = Fitter(frames, RefTextures(stored(ref), 0), np.arange(40))
    slid = fitter.slid(fitter.realigned(Probe(true, EVERYWHERE, Line(3.6), np.arange(40), 0.8), Line(3.6)))
    assert slid.line.offset == pytest.approx(6, abs=0.45)
    assert distance(slid.geometry, true) < 0.02


def test_in_a_fast_pan_both_the_scenery_and_whom_the_camera_follows_are_aligned():
    wide, ref, query = scenery(0, width=200), [], []
    for step in range(6):
        for side, lag in ((ref, 0), (query, 2)):
            side.append(wide[:, 16 * step + lag :][:, :SIDE].copy())
            side[-1][10:38, 16:32] = scenery((5, step), 28, 16)
    ref, query = texture(np.array(ref)), texture(np.array(query))
    steady = steadied(query, ref, EVERYWHERE)[0]
    assert (
        paired(relayered(steady, ref, EVERYWHERE), ref, EVERYWHERE).min()
        > 0.85
        > paired(steady, ref, EVERYWHERE).max()
    )
