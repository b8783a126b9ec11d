"""Encoding: H.264 and AAC files, round trips through real codecs, and FFmpeg's sound filters.

Frames are uint8, RGB ``(n, height, width, 3)`` or grey ``(n, height, width)``. Sound is mono float32 in
-1..1. Everything runs on one thread, so the same input gives the same bytes.
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import av.filter
import cv2
import numpy as np

from cbcd.core.errors import MediaError
from cbcd.core.files import write_atomically

QUALITY = 23
"""x264's constant rate factor when no bit rate is given: its own default."""

SOUND_BITS_A_SAMPLE = 3
"""48 kbit/s of AAC at 16 kHz: enough that the file's own codec is not a further edit."""


def write_video(
    path: Path,
    frames: Iterable[np.ndarray] | None,
    sound: np.ndarray | None = None,
    *,
    fps: float = 25,
    sample_rate: int = 16_000,
    bit_rate: int | None = None,
) -> None:
    """Write an MP4 file, atomically. Either side may be None. Frames may come one at a time."""
    picture = None if frames is None else encode_picture(frames, fps=fps, bit_rate=bit_rate)
    mux(path, picture, None if sound is None else encode_sound(sound, sample_rate=sample_rate))


def mux(path: Path, *tracks: bytes | None) -> None:
    """Join the results of `encode_picture` and `encode_sound` in one MP4 file by copying their packets."""
    if all(track is None for track in tracks):
        raise MediaError(f"can't write {path}: there is no picture and no sound")
    with _reporting(f"write {path}"), write_atomically(path) as file, av.open(file, "w", "mp4") as output:
        sources = [av.open(io.BytesIO(track), "r", "mp4") for track in tracks if track is not None]
        streams = [output.add_stream_from_template(source.streams[0], opaque=True) for source in sources]
        for source, stream in zip(sources, streams, strict=True):
            with source:
                for packet in source.demux():
                    if packet.size:
                        packet.stream = stream
                        output.mux(packet)


def encode_picture(frames: Iterable[np.ndarray], *, fps: float, bit_rate: int | None = None) -> bytes:
    """H.264 in MP4, at ``bit_rate`` bits a second or else at a good quality. An odd side loses a pixel."""
    pictures = map(_to_yuv, frames)
    if (first := next(pictures, None)) is None:
        raise MediaError("there are no frames to encode")
    options = {"preset": "superfast", "crf": str(QUALITY), "bf": "0"}
    if bit_rate is not None:
        # A buffer of one second holds the rate from the first frames on, which an average alone does not.
        options = {"preset": "veryfast"} | dict.fromkeys(("b", "maxrate", "bufsize"), str(bit_rate))
    options["x264-params"] = "cpu-independent=1"  # Its AVX-512 rate control differs from run to run.
    encoded = io.BytesIO()
    with _reporting("encode the picture"), av.open(encoded, "w", "mp4") as output:
        stream: Any = output.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        stream.codec_context.thread_count = 1
        stream.codec_context.width, stream.codec_context.height = first.width, first.height
        for number, frame in enumerate(chain([first], pictures)):
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return encoded.getvalue()


def encode_sound(sound: np.ndarray, *, sample_rate: int) -> bytes:
    """AAC in MP4."""
    options = {"b": str(SOUND_BITS_A_SAMPLE * sample_rate), "aac_coder": "fast", "aac_pns": "0"}
    return _encode_sound(sound, sample_rate, "mp4", "aac", options)


def recode_picture(frames: np.ndarray, *, fps: float, bit_rate: int) -> np.ndarray:
    """The frames after a trip through H.264, in the same shape."""
    height, width = frames.shape[1:3]
    padded = (
        cv2.copyMakeBorder(frame, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE) for frame in frames
    )
    conversion = cv2.COLOR_YUV2RGB_I420 if frames.ndim == 4 else None
    result = np.empty_like(frames)
    with av.open(io.BytesIO(encode_picture(padded, fps=fps, bit_rate=bit_rate)), "r", "mp4") as source:
        source.streams.video[0].codec_context.thread_count = 1
        for target, frame in zip(result, source.decode(video=0), strict=True):
            planes = frame.to_ndarray()
            pixels = cv2.cvtColor(planes, conversion) if conversion else cv2.LUT(planes, _FROM_LUMA)
            target[:] = pixels[:height, :width]
    return result


def recode_mp3(sound: np.ndarray, *, sample_rate: int, bit_rate: int) -> np.ndarray:
    """The sound after a trip through MP3, with the same length and without the codec's delay."""
    nearest = min((rate for rate in _MP3_RATES if rate >= sample_rate), default=_MP3_RATES[-1])
    resampled = filter_sound(sound, sample_rate=sample_rate, to_rate=nearest)
    options = {"b": str(bit_rate), "compression_level": "7"}
    with av.open(
        io.BytesIO(_encode_sound(resampled, nearest, "mp3", "libmp3lame", options)), "r", "mp3"
    ) as mp3:
        # The end is trimmed exactly, but some FFmpeg versions leave the decoder's delay at the start.
        decoded = _join(mp3.decode(audio=0))[-len(resampled) :]
    return fit_length(filter_sound(decoded, sample_rate=nearest, to_rate=sample_rate), len(sound))


def filter_sound(
    sound: np.ndarray, *filters: str, sample_rate: int, to_rate: int | None = None
) -> np.ndarray:
    """The sound after FFmpeg filters, each ``"name"`` or ``"name=arguments"``, resampled to ``to_rate``."""
    if not len(sound):
        return sound
    with _reporting("filter the sound"):
        graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add_abuffer(sample_rate=sample_rate, format="fltp", layout="mono")
        steps = [*filters, f"aformat=sample_fmts=fltp:sample_rates={to_rate or sample_rate}"]
        nodes = [graph.add(*text.split("=", 1)) for text in steps]
        graph.link_nodes(source, *nodes, graph.add("abuffersink")).configure()
        graph.push(_sound_frame(sound, sample_rate))
        graph.push(None)
        return _join(_drain(graph))


def fit_length(sound: np.ndarray, samples: int) -> np.ndarray:
    """The sound cut, or filled with silence, to that many samples."""
    return np.pad(sound[:samples], (0, max(0, samples - len(sound))))


_MP3_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
# H.264 keeps luminance in 16..235.
_TO_LUMA = np.rint(np.linspace(16, 235, 256)).astype(np.uint8)
_FROM_LUMA = np.rint(np.interp(np.arange(256), (16, 235), (0, 255))).astype(np.uint8)


@contextmanager
def _reporting(action: str) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise MediaError(f"can't {action}: {error.strerror}") from error


def _to_yuv(pixels: np.ndarray) -> av.VideoFrame:
    height, width = pixels.shape[0] & ~1, pixels.shape[1] & ~1
    even = np.ascontiguousarray(pixels[:height, :width])
    if pixels.ndim == 3:
        planes = cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420)
    else:
        planes = np.vstack([cv2.LUT(even, _TO_LUMA), np.full((height // 2, width), 128, np.uint8)])
    return av.VideoFrame.from_ndarray(planes, format="yuv420p")  # type: ignore[arg-type]


def _sound_frame(sound: np.ndarray, sample_rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[None], np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = sample_rate, 0
    return frame


def _encode_sound(
    sound: np.ndarray, sample_rate: int, kind: str, codec: str, options: dict[str, str]
) -> bytes:
    if not len(sound):
        raise MediaError("there are no samples to encode")
    encoded = io.BytesIO()
    with _reporting("encode the sound"), av.open(encoded, "w", kind) as output:
        stream: Any = output.add_stream(codec, sample_rate, options, layout="mono", format="fltp")
        output.mux(stream.encode(_sound_frame(sound, sample_rate)))
        output.mux(stream.encode(None))
    return encoded.getvalue()


def _drain(graph: av.filter.Graph) -> Iterator[Any]:
    while True:
        try:
            yield graph.pull()
        except av.EOFError:
            return


def _join(frames: Iterable[av.AudioFrame]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)])
