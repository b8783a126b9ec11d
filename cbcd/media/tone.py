"""Bringing 8-bit code values to the levels of an ordinary screen, 0 to 255."""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18
"""The numbers of the two HDR transfer functions in ITU-T H.273."""

_BLACK, _STEPS = 16, 219
_WHITE_NITS = 203.0
_PEAK_NITS = 1000.0
_SCREEN_GAMMA = 2.4


def to_screen(image: np.ndarray, out: np.ndarray, *, limited: bool, transfer: int) -> None:
    """Fill ``out``: stretch the ``limited`` range 16-235, and tone-map an HDR ``transfer``."""
    if transfer in (PQ, HLG):
        cv2.LUT(image, _hdr_table(limited, transfer), out)
    elif limited:  # Arithmetic takes half the time of a table, and this is most footage.
        cv2.addWeighted(image, 255 / _STEPS, image, 0, -_BLACK * 255 / _STEPS, out)
    else:
        out[:] = image


@cache
def _hdr_table(limited: bool, transfer: int) -> np.ndarray:
    codes = np.arange(256.0)
    signal = np.clip((codes - _BLACK) / _STEPS if limited else codes / 255, 0, 1)
    light = (_pq_nits(signal) if transfer == PQ else _hlg_nits(signal)) / _WHITE_NITS
    peak = _PEAK_NITS / _WHITE_NITS
    compressed = light * (1 + light / peak**2) / (1 + light)  # Reinhard's curve, reaching 1 at the peak.
    return np.rint(255 * np.minimum(compressed, 1) ** (1 / _SCREEN_GAMMA)).astype(np.uint8)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    """The perceptual quantiser of ITU-R BT.2100."""
    root = signal ** (32 / 2523)
    return 10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """Hybrid log-gamma of ITU-R BT.2100, on its nominal screen."""
    logarithmic = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return _PEAK_NITS * np.where(signal <= 0.5, signal**2 / 3, logarithmic) ** 1.2
