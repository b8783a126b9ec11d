"""The bit sequence that verification compares: equation 1 of Uchida et al. over 64 narrow bands.

A frame is one uint64, in four zones of 16 bits from low to high. A frame that is silent or held is 0.
"""

from dataclasses import dataclass

import numpy as np

from cbcd.core.timeline import TICKS
from cbcd.detectors.audio.spectrum import Spectrogram

ZONES = 4
ROW_TICKS = 2
"""A reference keeps every second frame, as a *row*."""

ROW_RATE = TICKS // ROW_TICKS

_CONTEXT_SECONDS = 0.4
"""Each band's mean over this long is removed, and with it the colour of the channel."""

_SURE = 0.2
"""The least log-energy difference whose sign counts."""


@dataclass(frozen=True)
class Detail:
    """A query's ``bits`` for each frame, and which of them are ``sure`` enough to count."""

    bits: np.ndarray
    sure: np.ndarray


def sequence_name(track: int) -> str:
    return f"audio.track{track}"


def reference_rows(spectrogram: Spectrogram, bank: np.ndarray) -> np.ndarray:
    return _packed(_differences(spectrogram, bank, 1.0)[::ROW_TICKS] > 0)


def query_detail(spectrogram: Spectrogram, bank: np.ndarray, pitch: float) -> Detail:
    differences = _differences(spectrogram, bank, pitch)
    return Detail(_packed(differences > 0), _packed(np.abs(differences) > _SURE))


def _differences(spectrogram: Spectrogram, bank: np.ndarray, pitch: float) -> np.ndarray:
    levels = spectrogram.levels(bank, context=_CONTEXT_SECONDS, pitch=pitch)
    return levels[:, :-2] - levels[:, 2:]


def _packed(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits.ravel(), bitorder="little").view(np.uint64)
