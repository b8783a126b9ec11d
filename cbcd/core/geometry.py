"""Where a reference lies in a query.

A *geometry* is a 3x3 homography from the reference's unit square to the query's unit square, acting on
``(x, y, 1)`` with y down. Mirrors and turns are part of it.
"""

import numpy as np

WHOLE = np.eye(3)
MIRROR = np.array([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
QUARTER_TURN = np.array([[0.0, -1, 1], [1, 0, 0], [0, 0, 1]])
"""Clockwise."""

CORNERS = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])

_NEARLY_WHOLE = 0.1


def box(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """The geometry that puts the unit square on an upright rectangle."""
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1.0]])


def project(geometry: np.ndarray, points: np.ndarray = CORNERS) -> np.ndarray:
    """Where ``(n, 2)`` points land; by default the corners, clockwise from the top left."""
    moved = points @ geometry[:, :2].T + geometry[:, 2]
    return moved[:, :2] / moved[:, 2:]


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """How far apart two geometries put a corner, at most, along either axis."""
    return float(np.abs(project(first) - project(second)).max())


def snapped(geometry: np.ndarray) -> np.ndarray:
    """The whole frame, as it is or mirrored or turned, if the geometry is nearly that: most copies are."""
    whole = np.rint(geometry)
    fills = np.array_equal(whole[2], WHOLE[2]) and np.array_equal(
        np.sort(project(whole), 0), np.sort(CORNERS, 0)
    )
    return whole if fills and distance(whole, geometry) < _NEARLY_WHOLE else geometry


def shear(geometry: np.ndarray, aspect: float) -> float:
    """The cosine of the angle at which the picture's middle lines cross: 0 if they are square."""
    across, down = _middle_lines(geometry, aspect)
    return float(abs(across @ down) / (np.hypot(*across) * np.hypot(*down)))


def from_pixels(width: int, height: int) -> np.ndarray:
    """The map from pixel indices, whose centres are whole numbers, to the unit square."""
    return np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])


def orientation(geometry: np.ndarray, aspect: float) -> tuple[bool, float]:
    """Whether the picture is mirrored, and then its clockwise turn in degrees, -180 to 180.

    ``aspect`` is the query's width over its height.
    """
    across, down = _middle_lines(geometry, aspect)
    mirrored = bool(across[0] * down[1] < across[1] * down[0])
    return mirrored, float(np.degrees(np.arctan2(-down[0], down[1])))


def _middle_lines(geometry: np.ndarray, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    left, right, top, bottom = project(geometry, np.array([[0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1]]))
    return (right - left) * (aspect, 1), (bottom - top) * (aspect, 1)
