"""Making the benchmark's media files: montages of real footage, and long files that repeat one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from cbcd.core.timeline import FRAME_SIDE
from cbcd.media.read import read_clip
from cbcd.media.write import fit_length

_SHOT_SECONDS = 10
_GRAIN_PLATES = 7


@dataclass(frozen=True)
class Format:
    """``grain`` is the noise, in grey levels, that stands in for the detail which enlarged footage lacks."""

    size: tuple[int, int]
    fps: int
    bit_rate: int
    sample_rate: int = 16_000
    channels: int = 1
    grain: int = 0


def write_montage(path: Path, sources: Iterable[Path], seconds: int, form: Format) -> None:
    """The openings of the sources in turn, as H.264 with B-frames and AAC."""
    layout, samples = ("mono", "stereo")[form.channels - 1], form.sample_rate // form.fps
    plates = np.random.default_rng(0).integers(
        0, form.grain + 1, (_GRAIN_PLATES, *form.size[::-1], 3), np.uint8
    )
    with av.open(str(path), "w") as output:
        options = {"preset": "veryfast", "bf": "3", "g": str(2 * form.fps), "b": str(form.bit_rate)}
        picture: Any = output.add_stream("libx264", form.fps, options)
        picture.codec_context.width, picture.codec_context.height = form.size
        voice: Any = output.add_stream("aac", form.sample_rate, layout=layout, bit_rate=3 * form.sample_rate)
        for step, (pixels, sound) in zip(range(seconds * form.fps), _steps(sources, form), strict=False):
            image = cv2.add(cv2.resize(pixels, form.size), plates[step % _GRAIN_PLATES])
            frame = av.VideoFrame.from_ndarray(np.asarray(image, np.uint8), "rgb24")
            audio = av.AudioFrame.from_ndarray(np.tile(sound, (form.channels, 1)), "fltp", layout)
            frame.pts, audio.pts, audio.sample_rate = step, step * samples, form.sample_rate
            output.mux([*picture.encode(frame), *voice.encode(audio)])
        output.mux([*picture.encode(), *voice.encode()])


def write_repeated(path: Path, source: Path, seconds: int, times: int) -> None:
    """The first ``seconds`` of a montage so many times over, by copying its packets."""
    with av.open(str(path), "w") as output:
        for lap in range(times):
            with av.open(str(source)) as montage:
                if not lap:
                    streams = [output.add_stream_from_template(s, opaque=True) for s in montage.streams]
                for packet in montage.demux():
                    if packet.pts is None or packet.dts is None:
                        continue
                    length = round(seconds / Fraction(str(packet.time_base)))
                    if 0 <= packet.pts < length:  # Sound has a run-up and a tail, which would overlap.
                        packet.pts, packet.dts = packet.pts + lap * length, packet.dts + lap * length
                        packet.stream = streams[packet.stream_index]
                        output.mux(packet)


def _steps(sources: Iterable[Path], form: Format) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame with its samples, for ever."""
    for source in cycle(sources):
        clip = read_clip(
            source, 0, _SHOT_SECONDS, fps=form.fps, side=FRAME_SIDE, sample_rate=form.sample_rate
        )
        sound = fit_length(clip.sound, len(clip.frames) * form.sample_rate // form.fps)
        yield from zip(clip.frames, sound.reshape(len(clip.frames), -1), strict=True)
