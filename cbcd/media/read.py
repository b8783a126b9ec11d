"""Reading a media file: as chunks for the detectors, as a clip, or as stills.

Times are seconds from the start of the file, as a player shows them. The text of a ``MediaError`` is the
cause alone; the caller knows the file.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError
from cbcd.media.bookmarks import Bookmark
from cbcd.media.container import (
    declared_seconds,
    is_seekable,
    open_file,
    picture_stream,
    sound_streams,
    square_size,
)
from cbcd.media.damage import Damage
from cbcd.media.limits import MAX_SECONDS, TOO_LONG
from cbcd.media.playback import NOTHING, Output, Playback, play

_CLIP_STEP = 10
_STILL_FPS = 100


@dataclass(frozen=True)
class MediaInfo:
    """What a file says of itself. The size is in square pixels, before any turn; ``seconds`` may be wrong."""

    seconds: float | None
    has_picture: bool
    sound_tracks: int
    width: int
    height: int
    fps: float
    seekable: bool


@dataclass(frozen=True)
class Clip:
    """uint8 RGB ``frames`` ``(n, height, width, 3)`` and float32 mono ``sound``; either may be empty."""

    frames: np.ndarray
    sound: np.ndarray


class ChunkReader:
    """The chunks of a source. After iteration ``seconds`` is where they ended, and ``damage`` is complete."""

    def __init__(
        self,
        open_playback: Callable[[Damage], AbstractContextManager[Playback]],
        seconds: int,
        overlap: int,
        stop: float = math.inf,
        limit: float = math.inf,
    ) -> None:
        self._open = open_playback
        self._length, self._overlap, self._stop, self._limit = seconds, overlap, stop, limit
        self._damage = Damage()
        self.seconds = 0.0

    @property
    def damage(self) -> str:
        """The cause that made the read partial, or ``""``."""
        return self._damage.cause

    def __iter__(self) -> Iterator[Chunk]:
        with self._open(self._damage) as playback:
            yield from playback.chunks(self._length, self._overlap, min(self._stop, self._limit))
            if playback.end > self._limit:
                raise MediaError(TOO_LONG)
            if playback.tracks and not playback.end and not playback.start:
                raise MediaError(self.damage or NOTHING)
            self.seconds = min(playback.end, self._stop)


def read_chunks(
    source: Path,
    *,
    seconds: int,
    overlap: int,
    start: int = 0,
    stop: int | None = None,
    picture: bool = True,
    sound: bool = True,
    phases: int = 1,
    bookmark: Bookmark | None = None,
) -> ChunkReader:
    """Decode ``source`` from ``start`` to ``stop`` in chunks that own ``seconds`` and see ``overlap`` more.

    Iterating raises ``MediaError`` if nothing can be read. A sound file has no chunks if only the picture
    is asked for, and the other way round. A ``bookmark`` must be the one for ``start``.
    """
    output = Output(picture=picture, sound_tracks=None if sound else 0, phases=phases)
    open_playback = partial(play, Path(source), output, start, stop, bookmark=bookmark)
    return ChunkReader(open_playback, seconds, overlap, math.inf if stop is None else stop, MAX_SECONDS)


def probe(path: Path) -> MediaInfo:
    """Describe a file from its headers."""
    with open_file(Path(path), Damage()) as container:
        stream, tracks = picture_stream(container), len(sound_streams(container))
        if stream is None and not tracks:
            raise MediaError(NOTHING)
        width, height, fps = 0, 0, 0.0
        if stream is not None:
            width, height = map(round, square_size(stream))
            fps = float(stream.average_rate or stream.guessed_rate or 0)
        seconds = declared_seconds(container)
        return MediaInfo(seconds, stream is not None, tracks, width, height, fps, is_seekable(container))


def read_clip(
    path: Path, start: float = 0, stop: float | None = None, *, fps: float, side: int, sample_rate: int
) -> Clip:
    """Decode a stretch whole: the picture, ``side`` pixels on its long side, and the first sound track."""
    output = Output(sound_tracks=1, fps=fps, side=side, colour=True, sample_rate=sample_rate)
    frames: list[np.ndarray] = []
    sound: list[np.ndarray] = []
    with play(Path(path), output, start, stop, Damage()) as playback:
        length = math.inf if stop is None else stop - start
        reached = 0.0
        while reached < length and any(track.has_more() for track in playback.tracks):
            until = min(reached + _CLIP_STEP, length)
            for track in playback.tracks:
                array = track.read(round(until * track.rate) - round(reached * track.rate))
                if array.size:
                    (frames if track is playback.picture else sound).append(array)
            reached = until
        if not playback.end and not start:
            raise MediaError(NOTHING)
    return Clip(
        np.concatenate(frames or [np.empty((0, 0, 0, 3), np.uint8)]),
        np.concatenate(sound or [np.empty(0, np.float32)]),
    )


def read_stills(path: Path, times: Iterable[float], *, side: int) -> list[np.ndarray]:
    """The uint8 RGB picture at each of ``times``; the first or last one for a time outside the track."""
    output = Output(sound_tracks=0, fps=_STILL_FPS, side=side, colour=True)
    stills = []
    for time in times:
        with play(Path(path), output, max(time, 0), time, Damage()) as playback:
            still = playback.picture.still() if playback.picture else None
        if still is None:
            raise MediaError("no picture can be decoded")
        stills.append(still)
    return stills
