"""Media whose every frame shows its own number, and whose sound tells its own time."""

import struct
from fractions import Fraction
from functools import cache

import av
import numpy as np

from cbcd.core.timeline import SAMPLE_RATE
from cbcd.media.read import read_chunks

BITS = 10
_SOUND_SECONDS = 40


def card(number, size=(160, 96)):
    """RGB: ``number`` as bars in the upper half, and a grey mark in the lower left corner."""
    width, height = size
    image = np.zeros((height, width, 3), np.uint8)
    image[: height // 2] = (255 * (number >> (np.arange(width) * BITS // width) & 1))[:, None]
    image[height * 3 // 4 :, : width // 4] = 128
    return image


def numbers(frames):
    """The numbers that upright cards show."""
    _, height, width = frames.shape[:3]
    bars = frames[:, height // 4, ((np.arange(BITS) + 0.5) * width / BITS).astype(int)]
    return ((bars if bars.ndim == 2 else bars[..., 1]) > 128) @ (1 << np.arange(BITS))


@cache
def noise(rate, seed=0):
    """The same noise of 200 to 3,000 Hz at any sample rate."""
    spectrum = np.zeros(rate * _SOUND_SECONDS // 2 + 1, complex)
    low, high = 200 * _SOUND_SECONDS, 3000 * _SOUND_SECONDS
    spectrum[low:high] = np.exp(2j * np.pi * np.random.default_rng(seed).random(high - low))
    samples = np.fft.irfft(spectrum)
    return (0.1 * samples / samples.std()).astype(np.float32)


def heard(samples, at, seed=0):
    """The time in ``noise`` that ``samples`` play at second ``at``, from the 0.3 s that follow."""
    piece = samples[round(at * SAMPLE_RATE) :][: 3 * SAMPLE_RATE // 10]
    source = noise(SAMPLE_RATE, seed)
    match = np.fft.irfft(np.fft.rfft(source) * np.fft.rfft(piece, len(source)).conj())
    assert np.abs(match).max() > 0.6 * np.linalg.norm(piece) * 0.1 * np.sqrt(len(piece)) > 0
    return np.abs(match).argmax() / SAMPLE_RATE


class Recording:
    """Encodes tracks, and muxes them on leaving the ``with`` block."""

    def __init__(self, path, *, format=None, interleave=True, **options):
        if not interleave:
            options["max_interleave_delta"] = "1"
        self.container = av.open(path, "w", format=format, container_options=options)
        self._interleave, self._tracks = interleave, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        packets = []
        for stream, frames in self._tracks:
            stream.codec_context.thread_count = 1
            packets += [packet for frame in [*frames, None] for packet in stream.encode(frame)]
        if self._interleave:
            packets.sort(key=lambda packet: packet.dts * packet.time_base)
        self.container.mux(packets)
        self.container.close()

    def picture(
        self, times, codec="libx264", *, rate=25, size=(160, 96), pixels="yuv420p", draw=card, **options
    ):
        if codec == "libx264":
            options = {
                "preset": "veryfast",
                "g": "25",
                "bf": "3",
                "b_strategy": "0",
                "sc_threshold": "0",
            } | options
        stream = self.container.add_stream(codec, rate, options)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = *size, pixels
        frames = []
        for number, time in enumerate(times):
            frame = draw(number, size)
            if isinstance(frame, np.ndarray):
                frame = av.VideoFrame.from_ndarray(frame, "rgb24" if frame.shape[2] == 3 else "rgba")
            frame.pts, frame.time_base = round(time * rate), 1 / Fraction(rate)
            frames.append(frame)
        self._tracks.append((stream, frames))
        return stream

    def sound(
        self, spans, codec="aac", *, rate=16_000, layout="mono", gains=(1,), seed=0, shift=0, samples=None
    ):
        """The stretches ``spans`` of ``noise``, each at its own time plus ``shift``."""
        stream = self.container.add_stream(codec, rate, layout=layout)
        source = noise(rate, seed) if samples is None else samples
        frames = []
        for start, stop in spans:
            for first in range(round(start * rate), round(stop * rate), 1024):
                block = np.outer(source[first : min(first + 1024, round(stop * rate))], gains)
                frame = av.AudioFrame.from_ndarray(block.astype(np.float32).reshape(1, -1), "flt", layout)
                frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                frame.pts = first + round(shift * rate)
                frames.append(frame)
        self._tracks.append((stream, frames))
        return stream


def steady(seconds, rate=25, start=0):
    return start + np.arange(round(seconds * rate)) / float(rate)


def film(path, seconds, *, start=0, video="libx264", audio="aac", **options):
    """Cards at 25 fps, with noise."""
    with Recording(path, **options) as recording:
        recording.picture(steady(seconds, start=start), video)
        recording.sound([(0, seconds)], audio, shift=start)
    return path


def set_matrix(path, matrix):
    """Give the last track of an MP4 file this 2x2 display matrix."""
    data = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)


def gather(reader):
    """The frames and the sound tracks of chunks without overlap, joined."""
    chunks = list(reader)
    frames = [chunk.frames for chunk in chunks if len(chunk.frames)]
    sounds = [np.concatenate(track) for track in zip(*(chunk.sounds for chunk in chunks), strict=True)]
    return np.concatenate(frames or [chunks[0].frames]), sounds


def read_whole(path):
    """All frames and sound tracks of a file that must be found undamaged."""
    reader = read_chunks(path, seconds=3, overlap=0)
    result = gather(reader)
    assert reader.damage == ""
    return result


def assert_in_step(frames, seconds, rate=25, tolerance=0.021):
    """Step ``k`` shows the card of time ``k / 10``, and the steps cover ``seconds``."""
    assert abs(len(frames) - seconds * 10) <= 1
    assert np.abs(numbers(frames) / rate - np.arange(len(frames)) / 10).max() <= tolerance
