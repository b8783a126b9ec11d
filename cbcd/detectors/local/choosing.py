"""Which of a frame's keypoints to keep. Extrema are rows of (x, y, scale, contrast)."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbcd.core.chunk import Window
from cbcd.core.geometry import project
from cbcd.core.kernels import kernel

_REGIONS = 3
"""Strength is judged partly against the keypoint's region, of 3 by 3, so that a caption can't take all."""
_LOOK_BACK, _SHRINK = 3, 4
"""Motion is the change over that many frames, in a picture that much smaller."""
_STILL_WORTH = 0.1
"""The share of its contrast that a keypoint keeps where nothing moves."""
_CONTRAST_POWER, _SCALE_POWER = 0.5, 0.3
"""An overlay is sharper than the footage under it, and a zoom shows the stored keypoints larger."""


def by_strength(_: int, extrema: np.ndarray) -> np.ndarray:
    """The priority of a reference's keypoints. Coarse ones survive shrinking and compression best."""
    return _strengths(extrema)


@dataclass(frozen=True)
class QueryChoice:
    """The priority of a query's keypoints. Those in ``windows`` count for more, the smaller the window.

    With ``favour_motion``, what stands still has its turn in the ``still_turns`` frames only.
    """

    frames: np.ndarray
    windows: Sequence[Window]
    favour_motion: bool
    still_turns: Container[int]

    def __call__(self, number: int, extrema: np.ndarray) -> np.ndarray:
        gains = 1 / np.sqrt(self._window_areas(number, extrema[:, :2]))
        if not self.favour_motion:
            return gains * _strengths(extrema)
        contrast = extrema[:, 3]
        if number not in self.still_turns:
            contrast = np.clip(self._motion(number, extrema[:, :2]), _STILL_WORTH * contrast, contrast)
        softened = np.column_stack([extrema[:, :3], contrast**_CONTRAST_POWER])
        return gains * _strengths(softened) * extrema[:, 2] ** _SCALE_POWER

    def _window_areas(self, number: int, places: np.ndarray) -> np.ndarray:
        """For each place, the share of the frame that the smallest window around it takes."""
        areas = np.ones(len(places))
        for window in self.windows:
            if window.first <= number < window.last:
                low, *_, high = np.sort(project(window.geometry), axis=0)
                inside = ((low < places) & (places < high)).all(1)
                np.minimum(areas, (high - low).prod(), out=areas, where=inside)
        return areas

    def _motion(self, number: int, places: np.ndarray) -> np.ndarray:
        """In grey levels."""
        other = number - _LOOK_BACK if number >= _LOOK_BACK else min(_LOOK_BACK, len(self.frames) - 1)
        height, width = (max(1, side // _SHRINK) for side in self.frames.shape[1:])
        pair = (cv2.resize(self.frames[at], (2 * width, 2 * height)) for at in (number, other))
        now, then = (cv2.resize(frame, (width, height)) for frame in pair)
        change = cv2.blur(cv2.absdiff(now, then).astype(np.float32), (3, 3))
        across, down = (places * (width, height)).astype(int).T
        return change[down, across]


@kernel("f4[:,:]")
def _strengths(extrema: np.ndarray) -> np.ndarray:
    strongest = np.zeros((_REGIONS, _REGIONS), np.float32)
    strengths = np.empty(len(extrema), np.float32)
    for row in range(len(extrema)):
        y, x = int(extrema[row, 1] * _REGIONS), int(extrema[row, 0] * _REGIONS)
        strongest[y, x] = max(strongest[y, x], extrema[row, 3])
    for row in range(len(extrema)):
        y, x = int(extrema[row, 1] * _REGIONS), int(extrema[row, 0] * _REGIONS)
        strengths[row] = extrema[row, 3] * np.sqrt(extrema[row, 2] / strongest[y, x])
    return strengths
