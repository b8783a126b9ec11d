"""The part of a query's frame that shows a copy: inside the window that crops it, and around overlays.

Their borders are strong edges that the reference lacks, and would draw an alignment away from the truth.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbcd.core.candidates import Candidate
from cbcd.core.chunk import Window
from cbcd.core.geometry import project
from cbcd.core.timeline import FPS
from cbcd.fusion.textures import visible

_LEAST_POINTS = 4
_WITHIN, _WITHOUT = 0.9, 0.1
"""A window with the first share of the matched keypoints holds the copy; one with the second covers it."""
_CROPS, _COVERS = (0.3, 0.9), (0.05, 0.5)
"""The shares of the visible reference that such windows may take."""
_EDGE = np.ones((5, 5), np.uint8)
"""How far a border's edge reaches in a texture."""


@dataclass(frozen=True)
class Viewport:
    """Geometries of windows: those that a copy lies in, and those that lie over it."""

    frames: tuple[np.ndarray, ...]
    holes: tuple[np.ndarray, ...]

    def mask(self, geometry: np.ndarray) -> np.ndarray:
        """As `visible`, for a reference that lies at that geometry."""
        inside = [_inside(window, geometry) for window in self.frames]
        outside = [1 - _inside(window, geometry) for window in self.holes]
        return visible(geometry) * cv2.erode(np.prod(inside + outside, axis=0), _EDGE)


def find_viewport(candidates: Sequence[Candidate], windows: Sequence[Window]) -> Viewport | None:
    """From where the best candidate that has keypoints matched them. None if no window is in the way."""
    found = next((candidate for candidate in candidates if candidate.inliers is not None), None)
    if found is None or found.inliers is None or found.geometry is None or len(found.inliers) < _LEAST_POINTS:
        return None
    frames, holes, whole = [], [], visible(found.geometry)
    middle = np.median(found.inliers[:, 0]) * FPS
    for window in (window for window in windows if window.first <= middle < window.last):
        area = np.vdot(_inside(window.geometry, found.geometry), whole) / (whole.sum() + 1)
        places = project(np.linalg.inv(window.geometry), found.inliers[:, 1:3])
        share = (np.abs(places - 0.5) < 0.5).all(1).mean()
        if share >= _WITHIN and _CROPS[0] < area < _CROPS[1]:
            frames.append((area, window.geometry))
        elif share <= _WITHOUT and _COVERS[0] < area < _COVERS[1]:
            holes.append(window.geometry)
    smallest = tuple(geometry for _, geometry in sorted(frames, key=lambda frame: frame[0])[:1])
    return Viewport(smallest, tuple(holes)) if frames or holes else None


def _inside(window: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    return visible(np.linalg.inv(window) @ geometry)
