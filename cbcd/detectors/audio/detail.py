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

_FLOOR_SECONDS, _NEAR_FLOOR = 12.0, 1.5
"""A part of a frame is quiet up to this many times its floor, the harmonic mean of its power over so long."""


@dataclass(frozen=True)
class Detail:
    """A query's ``bits`` for each frame, which of them are ``sure`` enough to count, and which are ``quiet``.

    Speech that is mixed over a copy leaves the quiet bits the clearest.
    """

    bits: np.ndarray
    sure: np.ndarray
    quiet: np.ndarray


def sequence_name(track: int) -> str:
    return f"audio.track{track}"


def reference_rows(spectrogram: Spectrogram, bank: np.ndarray) -> np.ndarray:
    return _packed(_differences(spectrogram, spectrogram.levels(bank, context=0))[::ROW_TICKS] > 0)


def query_detail(spectrogram: Spectrogram, bank: np.ndarray, pitch: float) -> Detail:
    levels = spectrogram.levels(bank, context=0, pitch=pitch)
    differences = _differences(spectrogram, levels)
    return Detail(_packed(differences > 0), _packed(np.abs(differences) > _SURE), _quiet(spectrogram, levels))


def _differences(spectrogram: Spectrogram, levels: np.ndarray) -> np.ndarray:
    changes = spectrogram.less_mean(levels, _CONTEXT_SECONDS)
    return changes[:, :-2] - changes[:, 2:]


def _quiet(spectrogram: Spectrogram, levels: np.ndarray) -> np.ndarray:
    """Each byte of a word is judged as one, since a single band's level would bias its own bit."""
    faintness = np.exp(-levels[:, 1:-1].reshape(-1, 8, 8) @ np.full(8, 1 / 8, np.float32))
    floor = faintness - spectrogram.less_mean(faintness, _FLOOR_SECONDS)
    return (np.uint8(255) * (_NEAR_FLOOR * faintness > floor)).view(np.uint64).ravel()


def _packed(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits.ravel(), bitorder="little").view(np.uint64)
