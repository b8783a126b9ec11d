"""The parts of a frame that editors make differ: cropped margins, and a box that something covers."""

from dataclasses import dataclass

import cv2
import numpy as np

from cbcd.fusion.alignment import local_agreement
from cbcd.fusion.thumbnails import SIDE

_LEAST_LEVEL = 0.3
_CROPPED, _COVERED = 0.55, 0.65
"""A part is cropped, or covered, if it agrees by less than that share of what the good parts reach."""
_DEEPEST_CROP = 17
"""In thumbnail pixels."""
_LEAST_LOSS = 2.5
"""The pixels' worth of disagreement that makes a zone."""
_GRID, _WIDEST_COVER = 3, 33
_STARTS, _STOPS = np.array(
    [
        (a, b)
        for a in range(0, SIDE, _GRID)
        for b in range(a + 2 * _GRID, min(a + _WIDEST_COVER, SIDE) + 1, _GRID)
    ]
).T


@dataclass(frozen=True)
class Zones:
    """Masks that add up to what is compared. A caption along one side counts as cropped."""

    clear: np.ndarray
    covered: np.ndarray
    cropped: np.ndarray

    @property
    def shown(self) -> np.ndarray:
        return self.clear + self.covered


def find_zones(sums: np.ndarray, mask: np.ndarray) -> Zones:
    """From the `products` of the masked pairs."""
    level = max(float(np.quantile(local_agreement(sums)[mask > 0], 0.8)), _LEAST_LEVEL)
    best = level * (sums[1] + sums[2]) / 2
    shown = mask * _without_margins(sums[0] - _CROPPED * best)
    covered = shown * _worst_box((sums[0] - _COVERED * best) * shown)
    return Zones(shown - covered, covered, mask - shown)


def _without_margins(gains: np.ndarray) -> np.ndarray:
    """Each side is cut to where the loss from its edge is greatest, and a pixel more for the blur."""
    kept = np.ones_like(gains)
    for turns in (0, 1, 2, 3) * 2:
        sums = np.rot90(gains * kept, turns)[:_DEEPEST_CROP].sum(1).cumsum()
        if sums.min() < -_LEAST_LOSS:
            np.rot90(kept, turns)[: sums.argmin() + 2] = 0
    return kept


def _worst_box(gains: np.ndarray) -> np.ndarray:
    table = cv2.integral(gains)
    bands = table[_STOPS] - table[_STARTS]
    sums = bands[:, _STOPS] - bands[:, _STARTS]
    box = np.zeros_like(gains)
    if sums.min() < -_LEAST_LOSS:
        sides = np.unravel_index(sums.argmin(), sums.shape)
        box[tuple(slice(max(_STARTS[at] - 1, 0), _STOPS[at] + 1) for at in sides)] = 1
    return box
