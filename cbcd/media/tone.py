"""Tables that bring 8-bit code values to the levels of an ordinary screen, 0 to 255."""

from functools import cache

import numpy as np

PQ, HLG = 16, 18
"""The numbers of the two HDR transfer functions in ITU-T H.273."""

_WHITE_NITS = 203.0
_PEAK_NITS = 1000.0
_SCREEN_GAMMA = 2.4


@cache
def tone_table(limited: bool, transfer: int) -> np.ndarray:
    """uint8 ``(256,)``: stretches the ``limited`` range 16-235, and tone-maps an HDR ``transfer``."""
    codes = np.arange(256.0)
    signal = np.clip((codes - 16) / 219 if limited else codes / 255, 0, 1)
    if transfer in (PQ, HLG):
        light = (_pq_nits(signal) if transfer == PQ else _hlg_nits(signal)) / _WHITE_NITS
        peak = _PEAK_NITS / _WHITE_NITS
        compressed = light * (1 + light / peak**2) / (1 + light)  # Reinhard's curve, reaching 1 at the peak.
        signal = np.minimum(compressed, 1) ** (1 / _SCREEN_GAMMA)
    return np.rint(signal * 255).astype(np.uint8)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    """The perceptual quantiser of ITU-R BT.2100."""
    root = signal ** (32 / 2523)
    return 10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    """Hybrid log-gamma of ITU-R BT.2100, on its nominal screen."""
    logarithmic = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return _PEAK_NITS * np.where(signal <= 0.5, signal**2 / 3, logarithmic) ** 1.2
