"""Geometric re-ranking (Uchida et al., section 3.6).

The four degrees of freedom are a scale and a shift for each axis. The best such model is then refitted as an
affine map, which takes in small rotations and most of a filmed screen's perspective.
"""

import numpy as np

from cbcd.core.kernels import inline, kernel

_TRIALS = 64
_TOLERANCE = 0.03
"""An inlier's greatest error, as a fraction of the copy's size in the query."""
_SCALE_TOLERANCE = 1.45
_LEAST_SPAN = 0.1
"""Two points nearer than this along an axis don't tell its scale."""
_AS_BEFORE, _UPRIGHT = 0.01, 0.1
"""A refit's pull towards the scales it had, and towards no shear: a few close points would fit any."""
_PROMISING, _TIGHTENING = 0.7, (1.5, 1.2, 1.0)
"""A trial with that share of the best weight is refitted, at these multiples of the tolerance."""
_LEAST_SCALE, _MOST_SCALE, _MOST_STRETCH = 0.15, 4.0, 3.6
"""A wide picture in a tall frame is 3.2 times as stretched as the reverse, in fractions of the frame."""


def fit(
    query: np.ndarray, ref: np.ndarray, weights: np.ndarray, *, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The geometry that takes most weight of ``ref`` points to ``query`` points, and its inliers.

    Points are ``(n, 3)`` rows of x, y and scale, best match first; the first ``most`` choose the model.
    """
    geometry, inliers = np.eye(3), np.zeros(len(query), bool)
    matches = np.column_stack([query, ref, weights]).astype(np.float64)
    if _fit(matches[:most], geometry, inliers):
        _count(matches, geometry, _TOLERANCE, inliers)
        return geometry, inliers
    return geometry, np.zeros(len(query), bool)


@kernel("f8[:,:] f8[:,:] f8 b1[:]!")
def _count(matches: np.ndarray, model: np.ndarray, tolerance: float, inliers: np.ndarray) -> float:
    area = model[0, 0] * model[1, 1] - model[0, 1] * model[1, 0]
    if not _LEAST_SCALE**2 < area < _MOST_SCALE**2 or model[0, 0] <= 0:
        return 0.0
    scale, total = np.sqrt(area), 0.0
    for row in range(len(matches)):
        x, y = matches[row, 3], matches[row, 4]
        off_x = model[0, 0] * x + model[0, 1] * y + model[0, 2] - matches[row, 0]
        off_y = model[1, 0] * x + model[1, 1] * y + model[1, 2] - matches[row, 1]
        ratio = matches[row, 2] / (matches[row, 5] * scale)
        close = off_x**2 + off_y**2 < tolerance**2 * area
        inliers[row] = close & (ratio < _SCALE_TOLERANCE) & (ratio > 1 / _SCALE_TOLERANCE)
        total += matches[row, 6] * inliers[row]
    return total


@inline
def _refit(matches: np.ndarray, inliers: np.ndarray, model: np.ndarray) -> None:
    """Least squares, held upright and at the scales it had wherever the inliers say little."""
    count = qx = qy = rx = ry = 0.0
    for row in range(len(matches)):
        if inliers[row]:
            count, qx, qy = count + 1, qx + matches[row, 0], qy + matches[row, 1]
            rx, ry = rx + matches[row, 3], ry + matches[row, 4]
    rx, ry = rx / count, ry / count
    for axis in range(2):
        mean = (qy if axis else qx) / count
        xx, xy, yy = (_UPRIGHT, 0.0, _AS_BEFORE) if axis else (_AS_BEFORE, 0.0, _UPRIGHT)
        with_x, with_y = (0.0, _AS_BEFORE * model[1, 1]) if axis else (_AS_BEFORE * model[0, 0], 0.0)
        for row in range(len(matches)):
            if inliers[row]:
                x, y, target = matches[row, 3] - rx, matches[row, 4] - ry, matches[row, axis] - mean
                xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
                with_x, with_y = with_x + x * target, with_y + y * target
        model[axis, 0] = (yy * with_x - xy * with_y) / (xx * yy - xy * xy)
        model[axis, 1] = (xx * with_y - xy * with_x) / (xx * yy - xy * xy)
        model[axis, 2] = mean - model[axis, 0] * rx - model[axis, 1] * ry


@kernel("f8[:,:] f8[:,:]! b1[:]!")
def _fit(matches: np.ndarray, best: np.ndarray, inliers: np.ndarray) -> bool:
    """Leaves the best model in ``best``, if there is any. ``inliers`` is working space."""
    model, most = np.zeros((3, 3)), 0.0
    state = 1
    for trial in range(min(_TRIALS, len(matches) ** 2)):
        # Early trials draw from the best matches.
        state = (state * 1103515245 + 12345) % 2**31
        pool = min(len(matches), 4 + trial + trial * len(matches) // _TRIALS)
        one, two = trial % pool, (state >> 8) % pool
        scale = np.sqrt(matches[one, 2] * matches[two, 2] / (matches[one, 5] * matches[two, 5]))
        span_x, span_y = matches[one, 3] - matches[two, 3], matches[one, 4] - matches[two, 4]
        scale_x, scale_y = matches[one, 0] - matches[two, 0], matches[one, 1] - matches[two, 1]
        scale_x, scale_y = scale_x / span_x, scale_y / span_y
        # Along an axis where the two points hardly differ, their scales tell instead.
        if abs(span_x) < _LEAST_SPAN:
            scale_x = scale if abs(span_y) < _LEAST_SPAN else scale * scale / scale_y
        if abs(span_y) < _LEAST_SPAN:
            scale_y = scale * scale / scale_x
        if not (scale_y > 0 and 1 / _MOST_STRETCH < scale_x / scale_y < _MOST_STRETCH):
            continue
        model[0, 0], model[0, 1], model[0, 2] = scale_x, 0, matches[one, 0] - scale_x * matches[one, 3]
        model[1, 0], model[1, 1], model[1, 2] = 0, scale_y, matches[one, 1] - scale_y * matches[one, 4]
        if _count(matches, model, 2 * _TOLERANCE, inliers) <= _PROMISING * most:
            continue
        for tolerance in _TIGHTENING:
            _refit(matches, inliers, model)
            total = _count(matches, model, tolerance * _TOLERANCE, inliers)
            if total == 0:
                break
        if total > most:
            most = total
            for at in range(6):
                best[at // 3, at % 3] = model[at // 3, at % 3]
    return most > 0
