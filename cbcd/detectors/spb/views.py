"""The ways in which a query chunk may show a reference: whole or in a window, and mirrored or turned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.chunk import Window
from cbcd.core.geometry import MIRROR, QUARTER_TURN, WHOLE, from_pixels, project
from cbcd.detectors.spb.features import SIDE, block_features, mirrored, shrink

_WINDOW_SIDE = 3 * SIDE
"""Samples along each side of a window: nine for each pixel of the shrunken picture smooth noise enough."""


@dataclass(frozen=True)
class View:
    """Features, from step ``first`` on, of what would be the reference if it lay at ``geometry``."""

    first: int
    geometry: np.ndarray
    features: np.ndarray


def views_of(frames: np.ndarray, windows: Sequence[Window], *, mirror: bool, turns: bool) -> Iterator[View]:
    """The plain view of the whole frame comes first."""
    pictures = shrink(frames)
    upright = [View(0, WHOLE, block_features(pictures))]
    for window in windows:
        if len(shown := frames[window.first : window.last]):
            features = block_features(shrink(_cut_out(shown, window.geometry)))
            upright.append(View(window.first, window.geometry, features))
    yield from upright
    if mirror:
        yield from (View(view.first, view.geometry @ MIRROR, mirrored(view.features)) for view in upright)
    if turns:
        for quarters in (1, 3):
            geometry = np.linalg.matrix_power(QUARTER_TURN, quarters)
            yield View(0, geometry, block_features(np.rot90(pictures, quarters, axes=(1, 2))))


def _cut_out(frames: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    """The region as a square picture. What lies outside the frame repeats its edge."""
    count, height, width = frames.shape
    grid = np.indices((_WINDOW_SIDE, _WINDOW_SIDE))[::-1].reshape(2, -1).T
    x, y = project(geometry @ from_pixels(_WINDOW_SIDE, _WINDOW_SIDE), grid).T
    pixels = np.ravel_multi_index(
        ((y * height).astype(int), (x * width).astype(int)), (height, width), "clip"
    )
    return frames.reshape(count, -1).take(pixels, axis=1).reshape(count, _WINDOW_SIDE, _WINDOW_SIDE)
