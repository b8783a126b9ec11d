"""Refining a geometry to a homography, by Gauss-Newton steps on pairs of textures."""

from itertools import product

import numpy as np

from cbcd.core.geometry import CORNERS, box
from cbcd.core.kernels import kernel
from cbcd.fusion.bands import blur_matrix, filtered
from cbcd.fusion.textures import QueryFrames
from cbcd.fusion.thumbnails import SIDE

_NEARBY = blur_matrix(3.0)
_LEAST_TRUST = 0.3
_CENTRED = box(-1, -1, 1, 1)
_CORNERS = np.vstack([CORNERS.T, np.ones(4)])
_UNCENTRED = np.linalg.inv(_CENTRED)
_DAMPING = np.array([1, 24, 1, 24, 1, 1, 36, 36]) * 2e-3
"""Shear and perspective are rarer than scale and shift, so they need more support."""
_STEP_GAIN = 1.3
"""Noise in the gradients makes plain steps too short."""
_SETTLED = 0.1 * 2 / SIDE

_POWERS = np.vander((np.arange(SIDE) + 0.5) * 2 / SIDE - 1, 5, increasing=True).T.astype(np.float32)
_MOVES = (
    ((1, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 0), (-1, 2, 0), (-1, 1, 1)),
    ((0, 0, 0), (0, 0, 0), (0, 0, 0), (1, 1, 0), (1, 0, 1), (1, 0, 0), (-1, 1, 1), (-1, 0, 2)),
)
"""How each of a homography's eight parameters moves a pixel, across and down: a sign, powers of x and y."""


def _equations() -> np.ndarray:
    """``(8, 9, 125)``: the normal equations, from the gradient's `moments` summed over powers of y and x."""
    terms = np.zeros((8, 9, 5, 5, 5))
    for axis, row in product(range(2), range(8)):
        factor, x, y = _MOVES[axis][row]
        terms[row, 8, 3 + axis, y, x] += factor
        for other, column in product(range(2), range(8)):
            times, more_x, more_y = _MOVES[other][column]
            terms[row, column, axis + other, y + more_y, x + more_x] += factor * times
    return terms.reshape(8, 9, -1)


_EQUATIONS = _equations()


def align(
    frames: QueryFrames,
    geometry: np.ndarray,
    numbers: np.ndarray,
    ref: np.ndarray,
    *,
    coarse: bool,
    steps: int,
) -> np.ndarray:
    """The geometry near the one given under which ``frames[numbers]`` best fit the ``ref`` textures.

    ``coarse`` says which band they are in: the coarse one reaches farther, and the fine one is more exact.
    """
    for _ in range(steps):
        change = _step(frames.textures(geometry, numbers, coarse=coarse), ref, frames.mask(geometry))
        moved = geometry @ _UNCENTRED @ (np.eye(3) + np.append(change, 0).reshape(3, 3)) @ _CENTRED
        if not _is_plausible(moved):
            break
        geometry = moved / moved[2, 2]
        if np.abs(change).max() < _SETTLED * (3 if coarse else 1):
            break
    return geometry


def trust(query: np.ndarray, ref: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The mask, turned down where the pairs disagree throughout: under a caption, or beyond an inset."""
    agreement = local_agreement(products(query * mask, ref * mask))
    shown = agreement[mask > 0]
    best = np.partition(shown, rank := 4 * len(shown) // 5)[rank] if len(shown) else 1
    return mask * np.clip(2.2 * agreement / max(best, 0.4) - 0.5, _LEAST_TRUST, 1).astype(np.float32)


def products(query: np.ndarray, ref: np.ndarray) -> np.ndarray:
    """``(3, SIDE, SIDE)``: the means over the pairs of q*r, q*q and r*r."""
    return moments(query, ref)[:3] / len(query)


def local_agreement(sums: np.ndarray) -> np.ndarray:
    """The correlation around each pixel, from their `products`."""
    both, query, ref = filtered(sums, _NEARBY)
    return both / np.sqrt(query * ref + (1e-3 * query.sum() * ref.sum() / query.size**2 + 1e-12))


def _step(query: np.ndarray, ref: np.ndarray, mask: np.ndarray) -> np.ndarray:
    sums = moments(query, ref)
    # Overlays and whatever else disagrees get little say.
    weights = mask * (0.03 + np.maximum(local_agreement(sums[:3]), 0) ** 2)
    equations = _EQUATIONS @ filtered(sums[3:] * weights, _POWERS).ravel()
    normal = equations[:, :8] + np.diag(_DAMPING * (equations[2, 2] + equations[5, 5] + 1e-6))
    return np.linalg.solve(normal, equations[:, 8]) * (_STEP_GAIN * 2 / SIDE)


def _is_plausible(geometry: np.ndarray) -> bool:
    places = (geometry @ _CORNERS).tolist()
    if not max(depths := places[2]) < 2 * min(depths):
        return False
    across, down = ([place / depth for place, depth in zip(row, depths, strict=True)] for row in places[:2])
    return bool(0.05 < min(max(across) - min(across), max(down) - min(down)) < 8)


@kernel("f4[:,:,:] f4[:,:,:]")
def moments(query: np.ndarray, ref: np.ndarray) -> np.ndarray:
    """Sums over the pairs of q*r, q*q, r*r, the gradient's three products, and its two with the error."""
    area = SIDE * SIDE
    sums = np.zeros((8, area), np.float32)
    across, down, error = np.zeros(area, np.float32), np.zeros(area, np.float32), np.zeros(area, np.float32)
    for pair in range(len(query)):
        q, r = query[pair].ravel(), ref[pair].ravel()
        for at in range(area):
            sums[0, at] += q[at] * r[at]
            sums[1, at] += q[at] * q[at]
            sums[2, at] += r[at] * r[at]
        for at in range(SIDE, area - SIDE):
            across[at] = np.float32(0.25) * (q[at + 1] - q[at - 1] + r[at + 1] - r[at - 1])
            down[at] = np.float32(0.25) * (q[at + SIDE] - q[at - SIDE] + r[at + SIDE] - r[at - SIDE])
            error[at] = r[at] - q[at]
        for at in range(0, area, SIDE):
            across[at] = across[at + SIDE - 1] = 0
        for at in range(area):
            sums[3, at] += across[at] * across[at]
            sums[4, at] += across[at] * down[at]
            sums[5, at] += down[at] * down[at]
            sums[6, at] += across[at] * error[at]
            sums[7, at] += down[at] * error[at]
    return sums.reshape(8, SIDE, SIDE)
