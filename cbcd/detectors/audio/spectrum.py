"""From samples to log filterbank energies, a frame for each tick (Uchida et al., section 4, figure 11)."""

from dataclasses import dataclass

import numpy as np

from cbcd.core.kernels import kernel
from cbcd.core.timeline import FPS, SAMPLE_RATE, TICKS

BANK_HERTZ = 5
"""The model's filterbanks have a weight for each multiple of this, from 0 Hz."""

FRAMES_PER_STEP = TICKS // FPS

_HOP = SAMPLE_RATE // TICKS
_LEAST_FFT = 512
"""Shorter frames are padded, so that the narrowest band still spans three bins."""

_AUDIBLE = (200, 4000)
"""Hertz over which a frame's power is taken. Mains hum and rumble lie below."""

_SILENCE = 10 ** (-88 / 10)
"""A frame's power, of full scale, that is just over the dither of 16-bit sound."""

_FLOOR = 10 ** (-50 / 10)
"""Of a frame's power. What lies under this is leakage and codec noise."""

_HELD = (((3, 7), 8, 0.96), ((3, 7, 13, 19, 29, 37), 16, 0.76))
"""Sound is held where its partials correlate with those so many steps later, for so many steps in a row, so
well: a clean tone soon, and a chord in noise after five seconds. Most slow music has moved on by then."""


@dataclass(frozen=True)
class Spectrogram:
    """``power`` is float32 ``(ticks, bins)``, up to half the sample rate. Each frame is centred on a tick.

    ``loudness`` is each frame's audible power. Frames that are silent or held are not ``live``.
    """

    power: np.ndarray
    loudness: np.ndarray
    live: np.ndarray

    def levels(self, bank: np.ndarray, *, context: float, pitch: float = 1.0) -> np.ndarray:
        """Log energies ``(frames, bands)``, less each band's mean over ``context`` seconds; 0 where not live.

        ``pitch`` undoes a shift: the sound is taken to be that many times higher than its original.
        """
        hertz = np.linspace(0, SAMPLE_RATE / 2, self.power.shape[1]) / pitch
        weights = bank.take(np.rint(hertz / BANK_HERTZ).astype(int), axis=1, mode="clip")
        levels = self.power @ weights.T.astype(np.float32)
        levels += _FLOOR * np.maximum(self.loudness, _SILENCE)[:, None]
        np.log(levels, out=levels)
        levels[~self.live] = 0
        return self.less_mean(levels, context)

    def less_mean(self, values: np.ndarray, seconds: float) -> np.ndarray:
        """float32 ``(frames, bands)`` less each band's mean over that long, if it is any time at all."""
        reach = round(seconds * TICKS / 2)
        return _less_local_mean(values, self.live, reach) if reach else values


def analyse(sound: np.ndarray, *, steps: int, frame_seconds: float, skip_steady: bool) -> Spectrogram:
    """The first ``steps`` steps of mono sound at ``SAMPLE_RATE``, silent after its end."""
    length, frames = round(frame_seconds * SAMPLE_RATE), steps * FRAMES_PER_STEP
    size = max(_LEAST_FFT, 1 << (length - 1).bit_length())
    window = np.hanning(length)
    # Scaled so that a frame's bins add up to its mean square.
    window = (window * np.sqrt(2 / size / np.sum(window**2))).astype(np.float32)
    padded = np.zeros(frames * _HOP + length, np.float32)
    sound = sound[: len(padded) - length // 2]
    padded[length // 2 : length // 2 + len(sound)] = sound
    windowed = np.lib.stride_tricks.sliding_window_view(padded, length)[: frames * _HOP : _HOP] * window
    power = np.abs(np.fft.rfft(windowed, size)) ** 2

    low, high = (round(hertz * size / SAMPLE_RATE) for hertz in _AUDIBLE)
    loudness = power[:, low:high].sum(axis=1)
    live = loudness > _SILENCE
    if skip_steady:
        by_step = power.reshape(steps, FRAMES_PER_STEP, -1).sum(axis=1)
        live &= ~np.repeat(_held(by_step[:, :high]), FRAMES_PER_STEP)
    return Spectrogram(power, loudness, live)


def _held(power: np.ndarray) -> np.ndarray:
    """Which steps lie in a tone, hum or chord. Band energies can't tell: a chord's partials beat."""
    levels = np.log(power + _FLOOR * np.maximum(power.sum(axis=1, keepdims=True), _SILENCE))
    partials = levels[:, 2:] - levels[:, :-2]
    partials /= np.maximum(np.linalg.norm(partials, axis=1, keepdims=True), 1e-6)
    held = np.zeros(len(power), bool)
    for lags, steps, least in _HELD:
        if len(starts := partials[: -lags[-1]]) >= steps:
            likeness = np.min([np.vecdot(starts, partials[lag:][: len(starts)]) for lag in lags], axis=0)
            begins = np.lib.stride_tricks.sliding_window_view(likeness > least, steps).all(axis=1)
            # One more step at each end takes in the click with which a tone starts and stops.
            held |= np.convolve(begins, np.ones(lags[-1] + steps + 2))[1:-1] > 0
    return held


@kernel("f4[:,:] b1[:] i8")
def _less_local_mean(levels: np.ndarray, live: np.ndarray, reach: int) -> np.ndarray:
    """The mean leaves out dead frames, or all sound that starts out of silence would look alike."""
    frames, bands = levels.shape
    changes, sums, count = np.zeros((frames, bands), np.float32), np.zeros(bands), 0
    for frame in range(-reach, frames):
        entering, leaving = frame + reach, frame - reach - 1
        if entering < frames and live[entering]:
            count += 1
            for band in range(bands):
                sums[band] += levels[entering, band]
        if leaving >= 0 and live[leaving]:
            count -= 1
            for band in range(bands):
                sums[band] -= levels[leaving, band]
        if frame >= 0 and live[frame]:
            for band in range(bands):
                changes[frame, band] = levels[frame, band] - sums[band] / count
    return changes
