import numpy as np
import pytest

from cbcd.detectors.local import weighing


def test_distinctiveness_is_that_of_brute_force():
    random = np.random.default_rng(0)
    keypoints, refs = random.integers(20, size=200), random.integers(6, size=200)
    near = weighing.nearness(random.uniform(0, 0.4, 200))
    expected = []
    for keypoint, ref, own in zip(keypoints, refs, near, strict=True):
        others = (near[(keypoints == keypoint) & (refs == other)] for other in range(6) if other != ref)
        expected.append(1.4 * own / np.sqrt(1 + sum(each.max(initial=0) for each in others) / own / 2))
    assert weighing.distinctiveness(keypoints, refs, near) == pytest.approx(expected)


def test_a_match_is_supported_by_those_that_share_its_frames_scale_and_shift():
    ref = np.array([[0.1, 0.1, 0.02], [0.4, 0.2, 0.03], [0.2, 0.5, 0.01]] + [[0.5, 0.5, 0.02]] * 3)
    query = ref * 1.5 + (0.1, 0, 0)
    query[3, :2], query[4, 2] = (0.05, 0.9), 0.1
    frames, near = np.array([[3, 1]] * 5 + [[3, 2]]), np.array([1, 0.5, 0.25, 1, 1, 1])
    assert weighing.support(frames, query, ref, near).tolist() == [0.75, 1.25, 1.5, 0, 0, 0]
