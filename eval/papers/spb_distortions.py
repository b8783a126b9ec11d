"""The six distortions of Lee et al., section IV-D, and TRECVID's T4 and T5, which are harsher."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import cv2
import numpy as np

from cbcd.core.timeline import FPS
from cbcd.edits.picture import edit_picture

SOURCE_FPS = 24
EDITS = {"cam": ("aligned-camcording", "compression"), "T4": ("T4",), "T5": ("T5",)}

_CIF = (352, 288)
_DIVX_BIT_RATE = 256_000
_CHANNEL_GAINS, _CONTRAST = np.array([1.2, 0.9, 1.05]), 1.3


def versions(frames: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Grey frames at ``FPS`` of the "original" and of each distortion of RGB frames at ``SOURCE_FPS``."""
    grey = to_grey(frames)
    yield "original", resample(grey, SOURCE_FPS, FPS)
    slow = resample(grey, SOURCE_FPS, 15)
    yield "15 fps", resample(slow, 15, FPS)
    yield "CIF", _cif(resample(grey, SOURCE_FPS, FPS))
    yield "DivX", resample(_divx(grey, SOURCE_FPS), SOURCE_FPS, FPS)
    yield "set 1", resample(_divx(_cif(slow), 15), 15, FPS)
    levels = 128 + _CONTRAST * (np.arange(256)[:, None, None] * _CHANNEL_GAINS - 128)
    table = levels.clip(0, 255).astype(np.uint8)
    recoloured = to_grey(cv2.LUT(frame, table) for frame in resample(frames, SOURCE_FPS, 20))
    yield "set 2", resample(_divx(_cif(recoloured), 20), 20, FPS)
    for name, edits in EDITS.items():
        yield name, resample(edit_picture(grey, *edits, rng=rng, fps=SOURCE_FPS).frames, SOURCE_FPS, FPS)


def to_grey(frames: Iterable[np.ndarray]) -> np.ndarray:
    return np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])


def _cif(frames: np.ndarray) -> np.ndarray:
    return np.stack([cv2.resize(frame, _CIF) for frame in frames])


def resample(frames: np.ndarray, fps: int, to_fps: int) -> np.ndarray:
    nearest = np.rint(np.arange(len(frames) * to_fps // fps) * fps / to_fps).astype(int)
    return frames[nearest.clip(max=len(frames) - 1)]


def _divx(frames: np.ndarray, fps: int) -> np.ndarray:
    """Grey frames after a trip through MPEG-4 part 2, the format of DivX."""
    encoder, decoder = av.CodecContext.create("mpeg4", "w"), av.CodecContext.create("mpeg4", "r")
    encoder.height, encoder.width = frames.shape[1:]
    encoder.pix_fmt, encoder.bit_rate, encoder.time_base = "yuv420p", _DIVX_BIT_RATE, Fraction(1, fps)
    encoder.thread_count = decoder.thread_count = 1
    sources = [av.VideoFrame.from_ndarray(frame, format="gray") for frame in frames]
    packets = [packet for source in [*sources, None] for packet in encoder.encode(source)]
    return np.stack(
        [frame.to_ndarray(format="gray") for packet in [*packets, None] for frame in decoder.decode(packet)]
    )
