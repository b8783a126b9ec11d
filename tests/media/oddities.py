"""Odd files made from generated footage, each with what a player shows of it.

A maker takes the path to write and a seed. It returns the frames at 25 fps and the sound, or None for either.
"""

import struct
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np

from cbcd.edits import synthetic
from tests.media.clips import Recording, set_matrix, steady

RATE = 16_000
SIZE = (160, 96)


def scene(seed, seconds=2):
    return synthetic.picture(seed, seconds, size=SIZE)


def tune(seed, seconds=3, rate=RATE):
    sound = synthetic.sound(seed, seconds, sample_rate=RATE)
    return sound if rate == RATE else np.fft.irfft(np.fft.rfft(sound), round(seconds * rate)) * rate / RATE


def film(recording, frames, codec="libx264", *, times=None, start=0, size=SIZE, **options):
    def draw(number, size):
        return cv2.resize(np.ascontiguousarray(frames[number]), size, interpolation=cv2.INTER_AREA)

    times = steady(len(frames) / 25, start=start) if times is None else times
    quality = {} if codec == "libx264" else {"qmax": "4"}
    return recording.picture(times, codec, size=size, **({"draw": draw} | quality | options))


def coded(path, seed, *, codec="libx264", seconds=2, **options):
    with Recording(path) as recording:
        film(recording, frames := scene(seed, seconds), codec, **options)
    return frames, None


def flagged(path, seed, *, matrix, stored):
    frames = scene(seed)
    turned = [stored(frame) for frame in frames]
    with Recording(path) as recording:
        film(recording, turned, size=turned[0].shape[1::-1])
    set_matrix(path, matrix)
    return frames, None


def anamorphic(path, seed):
    with Recording(path) as recording:
        stream = film(recording, frames := scene(seed), size=(80, 96))
        stream.codec_context.sample_aspect_ratio = Fraction(2)
    return frames, None


def sparse(path, seed, *, kept):
    """Only these frames are stored, and each stays until the next."""
    frames = scene(seed, (kept[-1] + 1) / 25)
    with Recording(path) as recording:
        film(recording, frames[kept], times=np.array(kept) / 25)
    return frames[np.array(kept)[np.searchsorted(kept, range(len(frames)), side="right") - 1]], None


def interlaced(path, seed):
    fields = synthetic.picture(seed, 2, fps=50, size=(320, 192))
    woven = fields[::2].copy()
    woven[:, 1::2] = fields[1::2, 1::2]
    with Recording(path) as recording:
        film(recording, woven, size=(320, 192), flags="+ildct+ilme")
    return fields[::2], None


def hdr(path, seed, *, transfer):
    """Graded as in ITU-R BT.2408, with white at 203 cd/m2."""
    frames = scene(seed)
    light = (frames @ [0.299, 0.587, 0.114] / 255) ** 2.4
    if transfer == "pq":
        power = (light * 203 / 10_000) ** 0.1593
        signal = ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.84
    else:
        lit = (light * 0.203) ** (1 / 1.2)
        signal = np.where(
            lit <= 1 / 12, np.sqrt(3 * lit), 0.1788 * np.log(np.abs(12 * lit - 0.2847)) + 0.5599
        )

    def draw(number, size):
        frame = av.VideoFrame(*size, "yuv444p10le")
        for plane, values in zip(frame.planes, (64 + 876 * signal[number], 512, 512), strict=True):
            np.frombuffer(plane, np.uint16).reshape(size[1], -1)[:, : size[0]] = values
        return frame

    with Recording(path) as recording:
        stream = film(recording, frames, "ffv1", pixels="yuv444p10le", draw=draw)
        stream.codec_context.color_trc = {"pq": 16, "hlg": 18}[transfer]
    return frames, None


def transparent(path, seed):
    """Another scene lies hidden in the left half."""
    frames, half = scene(seed), SIZE[0] // 2
    stored = np.concatenate([frames, np.full_like(frames[..., :1], 255)], axis=3)
    stored[:, :, :half, :3], stored[:, :, :half, 3] = scene(1000 + seed)[:, :, :half], 0
    with Recording(path) as recording:
        film(recording, stored, "qtrle", pixels="argb")
    frames[:, :, :half] = 0
    return frames, None


def second_picture(path, seed):
    with Recording(path) as recording:
        film(recording, scene(1000 + seed), size=(80, 48))
        film(recording, frames := scene(seed))
    return frames, None


def both(path, seed, *, video="libx264", audio="aac", start=0, seconds=3, rate=RATE, size=SIZE, **options):
    with Recording(path, **options) as recording:
        film(recording, frames := scene(seed, seconds), video, start=start, size=size)
        stereo = {"layout": "stereo", "gains": (1, 1)}
        recording.sound(
            [(0, seconds)], audio, rate=rate, samples=tune(seed, seconds, rate), shift=start, **stereo
        )
    return frames, tune(seed, seconds)


def misstated(path, seed):
    shown = both(path, seed)
    data = bytearray(path.read_bytes())
    struct.pack_into(">d", data, data.index(b"\x44\x89\x88") + 3, 500.0)  # Matroska's duration, in ms.
    path.write_bytes(data)
    return shown


def joined(path, seed, *, start, size=SIZE, rate=48_000):
    """Two recordings of 1.92 s, which is a whole number of MP2 frames. The second has these properties."""
    frames, parts = scene(seed, 3.84), []
    for half, (begin, shape, hertz) in enumerate([(100, SIZE, 48_000), (start, size, rate)]):
        with Recording(path) as recording:
            film(recording, frames[48 * half :][:48], start=begin, size=shape)
            span = (1.92 * half, 1.92 * (half + 1))
            recording.sound([span], "mp2", rate=hertz, samples=tune(seed, 3.84, hertz), shift=begin - span[0])
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    return frames, tune(seed, 3.84)


def staggered(path, seed, *, picture_start=0, spans):
    """The sound plays in these ``spans`` of four seconds."""
    frames, sound = scene(seed, 4), tune(seed, 4)
    with Recording(path) as recording:
        film(recording, frames[round(25 * picture_start) :], start=picture_start)
        recording.sound(spans, "pcm_s16le", samples=sound)
    frames[: round(25 * picture_start)] = 0
    times = np.arange(len(sound)) / RATE
    return frames, sound * np.any([(start <= times) & (times < stop) for start, stop in spans], axis=0)


def mixed(path, seed, *, codec="pcm_s16le", rate=RATE, **options):
    with Recording(path) as recording:
        recording.sound([(0, 3)], codec, rate=rate, samples=tune(seed, 3, rate), **options)
    return None, tune(seed)


def third_sound(path, seed):
    with Recording(path) as recording:
        for track in (1000 + seed, 2000 + seed, seed):
            recording.sound([(0, 3)], samples=tune(track))
    return None, tune(seed)


ODDITIES = {
    "turned.mp4": partial(flagged, matrix=(0, 1, -1, 0), stored=np.rot90),
    "upside_down.mov": partial(flagged, matrix=(-1, 0, 0, -1), stored=partial(np.rot90, k=2)),
    "mirrored.mp4": partial(flagged, matrix=(-1, 0, 0, 1), stored=np.fliplr),
    "transposed.mp4": partial(flagged, matrix=(0, 1, 1, 0), stored=partial(np.swapaxes, axis1=0, axis2=1)),
    "anamorphic.mp4": anamorphic,
    "variable_rate.mp4": partial(sparse, kept=[*range(12), *range(12, 40, 7), *range(40, 60, 2), 60]),
    "slides.mkv": partial(sparse, kept=[0, 60, 135, 200, 201]),
    "interlaced.ts": interlaced,
    "pq.mkv": partial(hdr, transfer="pq"),
    "hlg.mkv": partial(hdr, transfer="hlg"),
    "alpha.mov": transparent,
    "prores.mov": partial(coded, codec="prores_ks", pixels="yuv422p10le"),
    "odd_444.mkv": partial(coded, codec="ffv1", pixels="yuv444p16le", size=(161, 97)),
    "tiny.mp4": partial(coded, size=(60, 36)),
    "animated.gif": partial(coded, codec="gif", pixels="rgb8"),
    "b_frames.avi": coded,
    "brief_silent.mp4": partial(coded, seconds=0.8),
    "two_pictures.mkv": second_picture,
    "brief.mp4": partial(both, seconds=0.8),
    "starts_late.mp4": partial(both, start=10),
    "wrap.ts": partial(both, start=2**33 / 90_000 - 1.5),
    "no_duration.mkv": partial(both, live="1"),
    "wrong_duration.mkv": misstated,
    "broadcast.mxf": partial(both, video="mpeg2video", audio="pcm_s16le", rate=48_000),
    "programme.mpg": partial(both, video="mpeg2video", audio="mp2"),
    "tape.dv": partial(both, video="dvvideo", audio="pcm_s16le", rate=48_000, size=(720, 576), seconds=2),
    "jump_back.ts": partial(joined, start=3),
    "jump_ahead.ts": partial(joined, start=5000),
    "new_size_and_rate.ts": partial(joined, start=101.92, size=(320, 192), rate=32_000),
    "sound_late_with_gap.mkv": partial(staggered, spans=[(0.7, 2), (2.6, 4)]),
    "sound_first.mkv": partial(staggered, picture_start=1.4, spans=[(0, 4)]),
    "cancelling.wav": partial(mixed, layout="stereo", gains=(1, -1)),
    "centre_of_5_1.ac3": partial(mixed, codec="ac3", rate=48_000, layout="5.1", gains=(0, 0, 1, 0, 0, 0)),
    "three_sounds.m4a": third_sound,
}
