"""The audio model: mel filterbanks, and the band pairs that Uchida et al. leave open (section 4)."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import librosa
import numpy as np

from cbcd.core.model import Arrays
from cbcd.core.timeline import FPS, SAMPLE_RATE
from cbcd.detectors.audio.spectrum import BANK_HERTZ, analyse
from cbcd.media.read import probe, read_chunks

_PAPER_BANDS, _PAPER_KEPT, _PAPER_HERTZ = 23, 15, 5000
_PAPER_FRAME_SECONDS, _PAPER_FAR_PAIRS = 0.0256, 8

_HERTZ = (200, 4000)
"""What our own banks span. Little outside it passes a small loudspeaker or a poor codec."""

_ZONE_BANDS, _DETAIL_BANDS = 34, 66
"""Two more than the 32 and 64 bits, since a bit compares a band with the next but one."""

_FILE_SECONDS, _ALL_SECONDS = 60, 900
"""Sound taken from one file, and from all: the choice of pairs settles well before that."""

_ADDED_LEVEL, _DELAY_SAMPLES = 0.1, 30
"""The copy that pairs are judged on has other sound added at this gain, and falls between two frames."""


def train_audio(paths: Sequence[Path], *, seed: int) -> Arrays:
    """The filterbanks, and the paper's 22 pairs as measured on the sound of those files."""
    generator = np.random.default_rng(seed)
    # The paper's bands are evenly spaced in mel from 0 Hz, and the upper edge of the 15th is 5 kHz.
    top = librosa.hz_to_mel(_PAPER_HERTZ, htk=True) * (_PAPER_BANDS + 1) / (_PAPER_KEPT + 1)
    paper_bank = _bank(_PAPER_BANDS, 0, float(librosa.mel_to_hz(top, htk=True)))[:_PAPER_KEPT]
    return {
        "paper_bank": paper_bank,
        "paper_pairs": choose_pairs(_read_sound(paths, generator), paper_bank),
        "zone_bank": _bank(_ZONE_BANDS, *_HERTZ),
        "detail_bank": _bank(_DETAIL_BANDS, *_HERTZ),
    }


def choose_pairs(sound: np.ndarray, bank: np.ndarray) -> np.ndarray:
    """``(22, 2)``: the 14 adjacent pairs, then 8 others.

    Each in turn is the one that most raises the ratio of the chance that a frame and its copy share a hash
    to the chance that two unrelated frames do. Without sound, the nearest pairs win.
    """
    pairs = np.array(sorted(combinations(range(len(bank)), 2), key=lambda pair: pair[1] - pair[0]))
    copy = np.roll(sound, _DELAY_SAMPLES) + _ADDED_LEVEL * np.roll(sound, len(sound) // 2)
    original, copied = (
        analyse(
            each, steps=len(sound) * FPS // SAMPLE_RATE, frame_seconds=_PAPER_FRAME_SECONDS, skip_steady=True
        )
        for each in (sound, copy)
    )
    levels = np.stack([each.levels(bank, context=0)[original.live] for each in (original, copied)])
    bits, copied_bits = levels[..., pairs[:, 0]] > levels[..., pairs[:, 1]]

    def selectivity(chosen: list[int]) -> float:
        counts = np.unique(bits[:, chosen] @ (1 << np.arange(len(chosen))), return_counts=True)[1]
        survivors = np.all(bits[:, chosen] == copied_bits[:, chosen], axis=1).sum()
        return survivors / (1 + np.sum(counts * (counts - 1)))

    chosen = list(range(len(bank) - 1))
    for _ in range(_PAPER_FAR_PAIRS):
        others = [pair for pair in range(len(pairs)) if pair not in chosen]
        chosen.append(max(others, key=lambda pair: selectivity([*chosen, pair])))
    return pairs[chosen]


def _bank(bands: int, low: float, high: float) -> np.ndarray:
    """Triangles of height 1, with a weight every ``BANK_HERTZ`` up to half the sample rate."""
    points = int(np.ceil(max(high, SAMPLE_RATE / 2) / BANK_HERTZ))
    bank = librosa.filters.mel(
        sr=2 * points * BANK_HERTZ, n_fft=2 * points, n_mels=bands, fmin=low, fmax=high, htk=True, norm=None
    )
    return bank[:, : SAMPLE_RATE // 2 // BANK_HERTZ + 1].astype(np.float16)


def _read_sound(paths: Sequence[Path], generator: np.random.Generator) -> np.ndarray:
    """The start of files drawn at random, end to end."""
    sounds = [np.zeros(SAMPLE_RATE, np.float32)]
    for which in generator.permutation(len(paths)):
        if probe(paths[which]).sound_tracks and sum(map(len, sounds)) < _ALL_SECONDS * SAMPLE_RATE:
            chunks = read_chunks(
                paths[which], seconds=_FILE_SECONDS, overlap=0, stop=_FILE_SECONDS, picture=False
            )
            sounds += [sound for chunk in chunks for sound in chunk.sounds]
    return np.concatenate(sounds)
