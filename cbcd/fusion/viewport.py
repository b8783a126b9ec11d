"""The part of a query's frame that shows a copy: inside the window that crops it, and around overlays.

Their borders are strong edges that the reference lacks, and would draw an alignment away from the truth.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cbcd.core.candidates import Candidate
from cbcd.core.chunk import Window
from cbcd.core.geometry import box, project
from cbcd.core.timeline import FPS
from cbcd.fusion.alignment import products
from cbcd.fusion.bands import filtered, texture
from cbcd.fusion.textures import QueryFrames, visible
from cbcd.fusion.thumbnails import SIDE
from cbcd.fusion.tracing import PictureTrace
from cbcd.fusion.zones import find_zones

_LEAST_POINTS = 4
_WITHIN, _WITHOUT = 0.9, 0.1
"""A window with the first share of the matched keypoints holds the copy; one with the second covers it."""
_CROPS, _COVERS = (0.3, 0.9), (0.05, 0.5)
"""The shares of the visible reference that such windows may take."""
_LEAST_CLEAR = 0.12
"""Of the reference, what must agree for the rest to be taken as cropped or covered."""
_BORDER, _EDGE = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
"""How far a border reaches in a picture, and its edge in a texture."""
_FILL = (1 / (1 + np.abs(np.subtract.outer(np.arange(SIDE), np.arange(SIDE)))) ** 4).astype(np.float32)
"""A narrow blur that still reaches every pixel."""


@dataclass(frozen=True)
class Viewport:
    """Geometries of windows: those that a copy lies in, and those that lie over it."""

    frames: tuple[np.ndarray, ...]
    holes: tuple[np.ndarray, ...]

    def opening(self, geometry: np.ndarray) -> np.ndarray:
        """float32 ``(SIDE, SIDE)``: 1 where it shows a reference that lies at that geometry."""
        inside = [_inside(window, geometry) for window in self.frames]
        outside = [1 - _inside(window, geometry) for window in self.holes]
        return np.prod(inside + outside, axis=0)

    def mask(self, geometry: np.ndarray) -> np.ndarray:
        """As `visible`, and clear of the borders."""
        return visible(geometry) * cv2.erode(self.opening(geometry), _EDGE)


class FramesThrough(QueryFrames):
    """A chunk's frames, of which only what a viewport shows counts."""

    def __init__(self, whole: QueryFrames, viewport: Viewport) -> None:
        super().__init__(whole.frames, whole.between)
        self._viewport = viewport

    def mask(self, geometry: np.ndarray) -> np.ndarray:
        return self._viewport.mask(geometry)

    def _filter(self, pictures: np.ndarray, geometry: np.ndarray, coarse: bool) -> np.ndarray:
        """Within the viewport, as if nothing lay around it: a strong border drowns faint detail nearby."""
        inside = cv2.erode(self._viewport.opening(geometry), _BORDER)
        filled = filtered(pictures * inside, _FILL) / (filtered(inside, _FILL) + 1e-30)
        own = texture(np.where(inside, pictures, filled), coarse=coarse)
        # What lies around it is evidence, which the coarse band never is.
        return own if coarse else np.where(inside, own, texture(pictures))


def agreeing_part(trace: PictureTrace, first: int, last: int) -> Viewport | None:
    """From where those steps of a trace differ from the reference. None if nowhere, or nearly everywhere."""
    pairs = trace.pairs_in(first, last)
    zones = find_zones(products(trace.query[pairs], trace.ref[pairs]) * trace.mask, trace.mask)
    if zones.clear.mean() < _LEAST_CLEAR:
        return None

    def around(zone: np.ndarray, margin: int) -> tuple[np.ndarray, ...]:
        x, y, width, height = cv2.boundingRect(zone.astype(np.uint8))
        corners = np.array([x - margin, y - margin, x + width + margin, y + height + margin])
        return (trace.geometry @ box(*corners / SIDE),) if min(width, height) + 2 * margin > 0 else ()

    # Zones have a pixel's margin for the blur, and windows have none.
    frames, holes = around(zones.shown, 1) if zones.cropped.any() else (), around(zones.covered, -1)
    return Viewport(frames, holes) if frames or holes else None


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
