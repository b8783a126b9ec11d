"""Blurs of thumbnails, and the *texture*: a band-passed thumbnail divided by its local contrast.

Gamma, blur and compression change a texture little.
"""

import numpy as np

from cbcd.core.kernels import kernel
from cbcd.fusion.thumbnails import SIDE

_LEAST_CONTRAST = 0.25
"""In grey levels. Fainter detail is not amplified, as it is mostly rounding."""
_REACH = 16
"""No band's blur reaches this far."""
_ROW = SIDE + _REACH
_AREA, _MARGIN = SIDE * _ROW, _REACH * _ROW


def blur_matrix(sigma: float) -> np.ndarray:
    """``matrix @ picture @ matrix.T`` is a Gaussian blur."""
    weights = np.exp(-(np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) ** 2) / (2 * sigma**2))
    weights[weights < 1e-6] = 0
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def filtered(pictures: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``matrix @ picture @ matrix.T`` for each of ``(..., side, side)``."""
    along_rows = pictures.reshape(-1, pictures.shape[-1]) @ matrix.T
    return matrix @ along_rows.reshape(*pictures.shape[:-1], len(matrix))


def _gaussian(sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """Half the taps, in fours, and each pixel's gain, which makes up for the taps beyond the borders."""
    taps = np.zeros(SIDE)
    count = 4 * int(np.ceil(3.5 * sigma / 4))
    taps[:count] = np.exp(-(np.arange(count) ** 2) / (2 * sigma**2))
    sums = taps[np.abs(np.subtract.outer(np.arange(SIDE), np.arange(SIDE)))].sum(1)
    taps[0] /= 2
    return taps[:count].astype(np.float32), (1 / np.outer(sums, sums)).astype(np.float32)


_BANDS = {False: (*_gaussian(0.7), *_gaussian(2.0)), True: (*_gaussian(1.8), *_gaussian(4.5))}
"""The two blurs whose difference is the fine band, and the coarse one."""
_POOL, _SPREAD = blur_matrix(2.5)[1::3].copy(), blur_matrix(1.5)[:, 1::3].copy()
_SPREAD /= _SPREAD.sum(1, keepdims=True)


def texture(pictures: np.ndarray, *, coarse: bool = False) -> np.ndarray:
    """float32 ``(n, SIDE, SIDE)`` with a root mean square of about 1, or less for a faint picture."""
    band = _band(np.ascontiguousarray(pictures, np.float32), *_BANDS[coarse])
    energy = filtered(band * band, _POOL)
    # Quiet areas beside busy ones hold little but noise, so they stay quieter.
    energy += 0.06 * energy.sum((1, 2), keepdims=True) / len(_POOL) ** 2 + _LEAST_CONTRAST**2
    band *= filtered(1 / np.sqrt(energy), _SPREAD)
    return band


@kernel("f4[:] f4[:] i8 f4[:]!")
def _blur(padded: np.ndarray, taps: np.ndarray, step: int, out: np.ndarray) -> None:
    """Along rows, with a step of 1, or down columns. Both pictures have zeros around them."""
    sums = out[_MARGIN:]
    for tap in range(0, len(taps), 4):
        kept, w, x, y, z = np.float32(tap > 0), taps[tap], taps[tap + 1], taps[tap + 2], taps[tap + 3]
        up, down, far = _MARGIN - tap * step, _MARGIN + tap * step, 3 * step
        a, b, c, d = padded[up:], padded[up - step :], padded[up - 2 * step :], padded[up - far :]
        e, f, g, h = padded[down:], padded[down + step :], padded[down + 2 * step :], padded[down + far :]
        for at in range(_AREA):
            near = w * (a[at] + e[at]) + x * (b[at] + f[at])
            sums[at] = kept * sums[at] + near + y * (c[at] + g[at]) + z * (d[at] + h[at])


@kernel("f4[:,:,:] f4[:] f4[:,:] f4[:] f4[:,:]")
def _band(
    pictures: np.ndarray,
    narrow: np.ndarray,
    narrow_gains: np.ndarray,
    wide: np.ndarray,
    wide_gains: np.ndarray,
) -> np.ndarray:
    out = np.empty(pictures.shape, np.float32)
    work = np.zeros((4, _AREA + 2 * _MARGIN), np.float32)
    own, half, sharp, soft = work[0], work[1], work[2], work[3]
    for which in range(len(pictures)):
        for y in range(SIDE):
            for x in range(pictures.shape[2]):
                own[_MARGIN + y * _ROW + x] = pictures[which, y, x]
        _blur(own, narrow, _ROW, half)
        _blur(half, narrow, 1, sharp)
        _blur(own, wide, _ROW, half)
        _blur(half, wide, 1, soft)
        for y in range(SIDE):
            for x in range(pictures.shape[2]):
                at = _MARGIN + y * _ROW + x
                out[which, y, x] = sharp[at] * narrow_gains[y, x] - soft[at] * wide_gains[y, x]
    return out
