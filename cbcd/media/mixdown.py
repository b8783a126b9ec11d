"""From decoded sound in any layout and at any rate to mono at one rate."""

import math

import numpy as np
from av import AudioFifo, AudioFrame, AudioResampler

CANCELLING = 0.1
"""Stereo whose sum has less than this share of the power of its difference has one channel inverted."""

_WEIGHTS = {"FL": 1.0, "FR": 1.0, "FC": math.sqrt(2), "LFE": 0.0, "LFE2": 0.0}
_SURROUND_WEIGHT = math.sqrt(0.5)


class Mixdown:
    """Converts one unbroken run of frames, a second at a time, since each call into FFmpeg has its price.

    ``position`` is where on the timeline, in output samples, the next result of ``convert`` belongs.
    """

    def __init__(self, first: AudioFrame, time: float, rate: int) -> None:
        self._source_rate = first.sample_rate
        names = [channel.name for channel in first.layout.channels]
        weights = np.array([_WEIGHTS.get(name, _SURROUND_WEIGHT) for name in names], np.float32)
        self._weights = weights / weights.sum() if weights.any() else weights + 1 / len(weights)
        self.fifo = AudioFifo()
        self._to_float = AudioResampler("flt", threads=1)
        self._resampler = AudioResampler("flt", "mono", rate, threads=1)
        # Starting on an instant that both rates share gives the same samples wherever a read begins.
        period = self._source_rate // math.gcd(self._source_rate, rate)
        periods, self._padding = divmod(round(time * self._source_rate), period)
        self.position = periods * period * rate // self._source_rate

    def convert(self, last: bool) -> np.ndarray:
        """Empty ``fifo`` into float32 mono samples. The ``last`` call adds the filter's tail."""
        frames = []
        if (block := self.fifo.read()) is not None:
            mono = self._mix(block)
            if self._padding:
                mono, self._padding = np.concatenate([np.zeros(self._padding, np.float32), mono]), 0
            frame = AudioFrame.from_ndarray(mono[None], "flt", "mono")
            frame.sample_rate = self._source_rate
            frames += self._resampler.resample(frame)
        if last:
            frames += self._resampler.resample(None)
        pieces = [frame.to_ndarray()[0] for frame in frames if frame is not None]
        samples = np.concatenate([np.empty(0, np.float32), *pieces])
        self.position += len(samples)
        return samples

    def _mix(self, block: AudioFrame) -> np.ndarray:
        if len(self._weights) > 1 or block.format.name not in ("flt", "fltp"):
            (block,) = self._to_float.resample(block)
        channels = block.to_ndarray()[0]
        if not np.isfinite(channels).all():
            channels = np.nan_to_num(channels, posinf=0, neginf=0)
        if len(self._weights) == 1:
            return channels
        channels = channels.reshape(-1, len(self._weights))
        if len(self._weights) > 2:
            return channels @ self._weights
        middle, side = channels[:, 0] + channels[:, 1], channels[:, 0] - channels[:, 1]
        return (side if middle @ middle < CANCELLING * (side @ side) else middle) / 2
