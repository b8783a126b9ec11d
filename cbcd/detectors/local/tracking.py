"""Keypoint tracking (Uchida et al., section 3.5)."""

import numpy as np

from cbcd.core.kernels import kernel
from cbcd.detectors.keyframes import REFRESH
from cbcd.detectors.local.usift import Keypoints
from cbcd.detectors.sift import LENGTH, SCALE

_RADIUS = 0.02
"""How far a tracked keypoint may move between keyframes, as a fraction of the frame."""
_SAME = (0.3 * SCALE) ** 2
_UNCHANGED = (0.2 * SCALE) ** 2


def track(keypoints: Keypoints, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Each keypoint's track number, and whether it is new: unlike the last new one of its track.

    A keypoint joins the most similar near one in the two keyframes before it, ``step`` frames apart.
    """
    return _track(keypoints.frames, np.ascontiguousarray(keypoints.points), keypoints.descriptors, 2 * step)


@kernel("u1[:] u1[:]")
def _distance(first: np.ndarray, second: np.ndarray) -> int:
    total = np.int32(0)
    for at in range(LENGTH):
        step = np.int32(np.int32(first[at]) - np.int32(second[at]))
        total = np.int32(total + np.int32(step * step))
    return int(total)


@kernel("i4[:] f4[:,:] u1[:,:] i8")
def _track(
    frames: np.ndarray, points: np.ndarray, descriptors: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    tracks, heads = np.empty(len(frames), np.int64), np.empty(len(frames), np.int64)
    new = np.empty(len(frames), np.bool_)
    first = last = 0
    for row in range(len(frames)):
        while frames[first] < frames[row] - reach:
            first += 1
        while frames[last] < frames[row]:
            last += 1
        best, least = -1, int(_SAME)
        for other in range(first, last):
            near = (points[row, 0] - points[other, 0]) ** 2 + (points[row, 1] - points[other, 1]) ** 2
            if near < _RADIUS**2:
                distance = _distance(descriptors[row], descriptors[other])
                if distance < least:
                    best, least = other, distance
        tracks[row] = tracks[best] if best >= 0 else row
        head = heads[tracks[row]] if best >= 0 else row
        stale = frames[head] // REFRESH != frames[row] // REFRESH
        new[row] = best < 0 or stale or _distance(descriptors[row], descriptors[head]) > _UNCHANGED
        if new[row]:
            heads[tracks[row]] = row
    return tracks, new
