"""How one texture lies shifted or warped on another: a camera's shake, and its moves."""

import cv2
import numpy as np

from cbcd.core.kernels import kernel
from cbcd.fusion.alignment import moments
from cbcd.fusion.bands import blur_matrix, filtered
from cbcd.fusion.thumbnails import SIDE, STRIDE

_STEADY, _MOST_SHAKE = 0.12, 1.5
"""Shifts, in thumbnail pixels, too small to matter and too large to be found from gradients."""
_MOST_LAG, _MOST_PAN = 4, 16
"""The pixels by which a fast pan shifts a frame that is half a step off, and one thumbnail from the next."""
_IN_PLACE, _WORTH_JUMPING = 0.8, 0.08
"""A pair that correlates less than the first is searched for a shift, which must gain the second."""
_FAST_PAN, _LAGS = 4, np.array([0, -2, -1, 1, 2]) / (4 * STRIDE)
"""Pixels a step, and the shares of a step by which the nearest frame may be off."""
_NEARBY, _LAYER_GAIN = blur_matrix(3.0), 1.3
"""A part is shifted only if that divides its local error by this."""
_ROUNDS, _OUTLIER, _DAMPING = 3, 0.15, 5.0
"""Fitting a move: steps, the squared error that halves a pixel's say, and the pull towards no step."""


def steadied(query: np.ndarray, ref: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The query's textures, each shifted onto its partner if the camera shakes or pans; and those shifts."""
    maps = _jumps(query, ref, mask, _MOST_LAG)
    moved, weights = warped(query, maps), (mask * mask).ravel()
    pairs = zip(moved[:, None], ref[:, None], strict=True)
    xx, xy, yy, across, down = np.array([moments(*pair)[3:].reshape(5, -1) @ weights for pair in pairs]).T
    shakes = np.column_stack([yy * across - xy * down, xx * down - xy * across])
    shakes /= (xx * yy - xy * xy + 1e-3)[:, None]
    sizes = np.hypot(*shakes.T)
    if np.quantile(sizes, 0.7) < _STEADY and not maps[:, :, 2].any():
        return query, shakes
    maps[:, :, 2] += shakes * ((sizes > _STEADY / 2) & (sizes < _MOST_SHAKE))[:, None]
    return warped(query, maps), maps[:, :, 2]


def relayered(query: np.ndarray, ref: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """In a fast pan, each part of the query's textures shifted along it to where it fits its partner best.

    A frame that is a little early shifts the scenery, but not whoever the camera follows.
    """
    if len(ref) < 2:
        return query
    pans = _jumps(ref[:-1], ref[1:], mask, _MOST_PAN)[:, :, 2]
    pans = np.vstack([pans, pans[-1:]])
    fast = np.flatnonzero(np.hypot(*pans.T) >= _FAST_PAN)
    if not len(fast):
        return query
    maps = np.tile(np.eye(2, 3), (len(_LAGS), len(fast), 1, 1))
    maps[..., 2] = _LAGS[:, None, None] * pans[fast]
    layers = np.array([warped(query[fast], each) for each in maps])
    errors = filtered((layers - ref[fast]) ** 2, _NEARBY)
    errors[1:] *= _LAYER_GAIN
    best = query.copy()
    best[fast] = np.take_along_axis(layers, errors.argmin(0)[None], 0)[0]
    return best


def camera_moves(before: np.ndarray, after: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``(n, 2, 3)`` affine maps that bring the textures before onto those after, and what both show."""
    moves, masks = _jumps(before, after, mask, _MOST_PAN), np.broadcast_to(mask, before.shape)
    seen = warped(masks, moves, cv2.BORDER_CONSTANT).clip(0, 1) * mask
    for _ in range(_ROUNDS):
        sums = _affine_sums(warped(before, moves), after, seen)
        steps = np.linalg.solve(sums[:, :, :6] + _DAMPING * np.eye(6), sums[:, :, 6:]).reshape(-1, 2, 3)
        moves += steps @ np.array([[1 / SIDE, 0, -0.5], [0, 1 / SIDE, -0.5], [0, 0, 1]])
        if np.abs(steps).max() < _STEADY:
            break
    return moves, warped(masks, moves, cv2.BORDER_CONSTANT).clip(0, 1) ** 4 * mask


def warped(textures: np.ndarray, maps: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """Each map says where in its texture a pixel comes from."""
    moved, flags = np.array(textures, order="C"), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    for at in np.flatnonzero((maps != np.eye(2, 3)).any((1, 2))).tolist():
        moved[at] = cv2.warpAffine(moved[at], maps[at], (SIDE, SIDE), None, flags, border)
    return moved


def _jumps(moving: np.ndarray, fixed: np.ndarray, mask: np.ndarray, reach: int) -> np.ndarray:
    """For each pair, the shift by whole pixels that fits best, if that is clearly better than none."""
    maps, lags = np.tile(np.eye(2, 3), (len(moving), 1, 1)), np.arange(-reach, reach + 1)
    padded = np.zeros((2, len(moving), SIDE + reach, SIDE + reach), np.float32)
    padded[:, :, :SIDE, :SIDE] = moving * mask, fixed * mask
    rows = padded.reshape(2, len(moving), -1)
    norms = np.sqrt(np.vecdot(rows, rows).prod(0))
    for at in np.flatnonzero(np.vecdot(*rows) < _IN_PLACE * norms).tolist():
        product = cv2.mulSpectrums(cv2.dft(padded[0, at]), cv2.dft(padded[1, at]), 0, conjB=True)
        sums = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[lags][:, lags]
        sums[reach, reach] += _WORTH_JUMPING * norms[at]
        maps[at, ::-1, 2] = lags[list(divmod(sums.argmax(), len(lags)))]
    return maps


@kernel("f4[:,:,:] f4[:,:,:] f4[:,:,:]")
def _affine_sums(moving: np.ndarray, fixed: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """``(n, 6, 7)``: the normal equations of each pair's affine step, in which outliers have little say."""
    sums, slopes = np.zeros((len(moving), 6, 7)), np.zeros((7, SIDE * SIDE), np.float32)
    weights = np.zeros(SIDE * SIDE, np.float32)
    for pair in range(len(moving)):
        a, b = moving[pair], fixed[pair]
        for y in range(1, SIDE - 1):
            for x in range(1, SIDE - 1):
                across = 0.25 * (a[y, x + 1] - a[y, x - 1] + b[y, x + 1] - b[y, x - 1])
                down = 0.25 * (a[y + 1, x] - a[y - 1, x] + b[y + 1, x] - b[y - 1, x])
                at, u, v, error = y * SIDE + x, x / SIDE - 0.5, y / SIDE - 0.5, b[y, x] - a[y, x]
                slopes[0, at], slopes[1, at], slopes[2, at] = across * u, across * v, across
                slopes[3, at], slopes[4, at], slopes[5, at] = down * u, down * v, down
                slopes[6, at], weights[at] = error, masks[pair, y, x] / (_OUTLIER + error * error)
        for row in range(6):
            for column in range(7):
                total = np.float32(0)
                for at in range(SIDE * SIDE):
                    total += weights[at] * slopes[row, at] * slopes[column, at]
                sums[pair, row, column] = total
    return sums
