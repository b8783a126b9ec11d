import cv2
import numpy as np

from cbcd.core.chunk import Window
from cbcd.core.geometry import box
from cbcd.detectors.local import usift
from cbcd.detectors.local.choosing import QueryChoice


def grain(seed, width, contrast):
    noise = np.random.default_rng(seed).normal(0, contrast, (180, width))
    return np.uint8(np.clip(128 + cv2.GaussianBlur(noise, (0, 0), 3), 0, 255))


def share_on_the_left(frames, windows=(), *, favour_motion=True, still_turns=()):
    choice = QueryChoice(frames, windows, favour_motion, still_turns)
    return (usift.extract(frames, [5], most=60, priority=choice).points[:, 0] < 0.5).mean()


def test_a_still_overlay_leaves_the_keypoints_to_the_pan_beside_it_except_on_its_turn():
    scenery = grain(0, 400, 200)
    frames = np.array([scenery[:, 4 * at :][:, :320] for at in range(8)])
    frames[:, :, :160] = grain(1, 160, 400)
    assert share_on_the_left(frames) < 0.2
    assert share_on_the_left(frames, still_turns={5}) > 0.5
    assert share_on_the_left(frames, favour_motion=False) > 0.5


def test_a_window_gets_more_keypoints_while_it_lasts():
    frames = np.repeat(grain(2, 320, 300)[None], 8, axis=0)
    lasting, past = (Window(0, last, box(0, 0, 0.5, 0.5)) for last in (8, 5))
    assert share_on_the_left(frames, [lasting]) > share_on_the_left(frames) + 0.2
    assert share_on_the_left(frames, [past]) == share_on_the_left(frames)
