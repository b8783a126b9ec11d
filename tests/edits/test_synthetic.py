import cv2
import numpy as np

from cbcd.edits import synthetic


def test_a_seed_shows_the_same_scene_at_any_rate_and_length():
    slow, fast = synthetic.picture(3, 8, fps=2), synthetic.picture(3, 7, fps=10)
    np.testing.assert_array_equal(slow[:14], fast[::5])


def test_the_picture_moves_and_is_cut():
    frames = synthetic.picture(3, 8, fps=10).astype(int)
    change = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2, 3))
    assert change.min() > 0.5
    assert 1 <= (change > 3 * np.median(change)).sum() <= 3


def test_keypoints_match_within_a_shot_and_not_between_seeds():
    (first, later), (other,) = synthetic.picture(1, 1, fps=2), synthetic.picture(2, 1, fps=1)

    def matches(one, another):
        descriptors = (cv2.SIFT.create().detectAndCompute(frame, None)[1] for frame in (one, another))
        pairs = cv2.BFMatcher().knnMatch(*descriptors, k=2)
        return sum(best.distance < 0.6 * second.distance for best, second in pairs)

    assert matches(first, later) > 50
    assert matches(first, other) < 10


def test_the_sound_is_seeded_and_fills_the_band():
    sound = synthetic.sound(1, 4)
    np.testing.assert_array_equal(sound, synthetic.sound(1, 4))
    assert abs(np.corrcoef(sound, synthetic.sound(2, 4))[0, 1]) < 0.1
    kilohertz_bands = (np.abs(np.fft.rfft(sound)[:16_000]) ** 2).reshape(4, -1).sum(axis=1)
    assert kilohertz_bands.min() > 0.01 * kilohertz_bands.max()
