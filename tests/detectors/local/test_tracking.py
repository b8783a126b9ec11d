import numpy as np

from cbcd.detectors.keyframes import REFRESH
from cbcd.detectors.local import usift
from cbcd.detectors.local.tracking import track
from tests.detectors.pictures import grey, squared_distances


def tracked(*rows):
    """Rows of frame, x, and how far the descriptor lies from a fixed one, where 1 is its norm."""
    frames, x, change = np.array(rows).T
    points = np.column_stack([x, x * 0, x * 0]).astype(np.float32)
    descriptors = np.repeat(np.rint(change * 512 / np.sqrt(128)).astype(np.uint8)[:, None], 128, axis=1)
    tracks, new = track(usift.Keypoints(frames.astype(np.int32), points, descriptors), 5)
    return tracks.tolist(), new.tolist()


def test_tracks_equal_those_of_comparing_every_pair():
    found = usift.extract(grey(0, 6), range(0, 60, 5), most=60, first_octave=1)
    earlier = found.frames[:, None] - found.frames
    near = squared_distances(found.points[:, :2], found.points[:, :2]) < 0.02**2
    distances = squared_distances(found.descriptors, found.descriptors)
    distances[~(near & (earlier > 0) & (earlier <= 10))] = np.inf
    expected = np.arange(len(distances))
    for row, others in enumerate(distances):
        if others.min() < (0.3 * 512) ** 2:
            expected[row] = expected[others.argmin()]
    assert 60 < len(set(expected)) < 0.8 * len(expected)
    assert np.array_equal(track(found, 5)[0], expected)


def test_a_track_bridges_one_keyframe_but_not_two():
    assert tracked((0, 0.5, 0), (10, 0.5, 0), (25, 0.5, 0))[0] == [0, 0, 2]


def test_a_keypoint_that_jumps_or_changes_begins_a_new_track():
    assert tracked((0, 0.5, 0), (5, 0.53, 0), (5, 0.5, 0.35), (5, 0.51, 0.25))[0] == [0, 1, 2, 0]


def test_a_still_keypoint_is_new_again_after_the_refresh_time():
    frames = range(0, 3 * REFRESH, 5)
    tracks, new = tracked(*((frame, 0.5, 0) for frame in frames))
    assert (set(tracks), new) == ({0}, [frame % REFRESH == 0 for frame in frames])


def test_a_slow_change_is_new_once_it_has_added_up():
    assert tracked((0, 0.5, 0), (5, 0.5, 0.13), (10, 0.5, 0.26), (15, 0.5, 0.39))[1] == [True, False] * 2
