"""The tracks of one source played together, and cut into chunks."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Stream
from av.video.stream import VideoStream

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError, cause_of
from cbcd.core.timeline import FPS, FRAME_SIDE, SAMPLE_RATE
from cbcd.media.bookmarks import Bookmark, packets_from, takes_bookmarks
from cbcd.media.container import open_file, picture_stream, playable_streams, sound_streams
from cbcd.media.damage import Damage
from cbcd.media.feed import Feed
from cbcd.media.packets import Packets, file_packets
from cbcd.media.picture import PictureTrack
from cbcd.media.sound import SoundTrack

NOTHING = "no picture or sound can be decoded"

SPAN_PATIENCE = 600.0
"""Seconds that a read of part of a file looks ahead for a track, so as not to scan the rest each time."""

_NO_FRAMES = np.empty((0, 0, 0), np.uint8)


@dataclass(frozen=True)
class Output:
    """What to decode, and in which form. The defaults are those of a ``Chunk``."""

    picture: bool = True
    sound_tracks: int | None = None
    fps: float = FPS
    phases: int = 1
    side: int = FRAME_SIDE
    colour: bool = False
    sample_rate: int = SAMPLE_RATE

    def streams(self, container: InputContainer) -> list[Stream]:
        """The streams to decode, the picture first."""
        picture = picture_stream(container) if self.picture else None
        return [*([picture] if picture else []), *sound_streams(container)[: self.sound_tracks]]


class Playback:
    """The tracks of ``streams``, each ready to be read from ``start``."""

    def __init__(
        self, streams: list[Stream], feed: Feed, damage: Damage, output: Output, start: float
    ) -> None:
        self.picture: PictureTrack | None = None
        self.sounds: list[SoundTrack] = []
        for stream in streams:
            if isinstance(stream, VideoStream):
                self.picture = PictureTrack(
                    stream,
                    feed,
                    damage,
                    start=start,
                    fps=output.fps,
                    side=output.side,
                    colour=output.colour,
                    phases=output.phases,
                )
            elif isinstance(stream, AudioStream):
                self.sounds.append(SoundTrack(stream, feed, damage, start=start, rate=output.sample_rate))
        self.tracks: list[PictureTrack | SoundTrack] = [self.picture] if self.picture else []
        self.tracks += self.sounds
        self.start, self._moments_a_second = start, output.fps * output.phases

    @property
    def end(self) -> float:
        """The time up to which something has been decoded."""
        return max((track.end for track in self.tracks), default=0.0)

    def chunks(self, seconds: int, overlap: int, stop: float = math.inf) -> Iterator[Chunk]:
        """Chunks that own ``seconds`` each. The last also owns its overlap if nothing follows that."""
        start, reached = self.start, self.start
        kept: list[np.ndarray | None] = [None] * len(self.tracks)
        more = True
        while more and start < stop:
            owned = min(seconds, stop - start)
            until = start + owned + overlap
            arrays = [
                track.read(round((until - reached) * track.rate), tail)
                for track, tail in zip(self.tracks, kept, strict=True)
            ]
            more = any(track.has_more() for track in self.tracks)
            if not more and not any(array.size for array in arrays):
                return
            kept = [a[round(owned * t.rate) :].copy() for t, a in zip(self.tracks, arrays, strict=True)]
            frames = arrays.pop(0) if self.picture else _NO_FRAMES
            frames = frames if frames.size else _NO_FRAMES
            length = owned if more else min(self.end, stop, until) - start
            yield Chunk(start, length, frames, tuple(arrays), self._between(start, start + owned))
            del frames, arrays
            start, reached = start + owned, until

    def _between(self, start: float, following: float) -> dict[int, np.ndarray]:
        """Those pictures as a chunk from ``start`` numbers them. The track keeps the ``following`` one's."""
        if self.picture is None:
            return {}
        first, last = (round((time - self.start) * self._moments_a_second) for time in (start, following))
        pictures = self.picture.between.items()
        self.picture.between = {at: frame for at, frame in pictures if at >= last}
        return {at - first: frame for at, frame in pictures}


@contextmanager
def play(
    path: Path,
    output: Output,
    start: float,
    stop: float | None,
    damage: Damage,
    bookmark: Bookmark | None = None,
) -> Iterator[Playback]:
    """Play the file at ``path`` from ``start``, which a ``bookmark`` for that time reaches sooner."""

    def packets(container: InputContainer) -> Packets:
        if bookmark is not None:
            return packets_from(container, bookmark, start, damage)
        # Every track has a say in the time after a jump, as it had in the survey.
        timed = playable_streams(container) if takes_bookmarks(container) else output.streams(container)
        return file_packets(container, timed, start, damage)

    def replay() -> Packets:
        with open_file(path, damage) as again:
            yield from packets(again)

    with open_file(path, damage) as container:
        streams = output.streams(container)
        if not streams and not playable_streams(container):
            raise MediaError(damage.cause or NOTHING)
        for stream in container.streams:
            wanted = {"video": output.picture, "audio": output.sound_tracks != 0}.get(stream.type)
            if wanted and all(used.type != stream.type for used in streams) and not stream.codec_context:
                damage.note(f"there is no decoder for its {stream.type} track")
        patience = math.inf if stop is None else SPAN_PATIENCE
        with closing(Feed(packets(container), patience, replay)) as feed:
            try:
                yield Playback(streams, feed, damage, output, start)
            except av.FFmpegError as error:
                raise MediaError(f"{NOTHING} ({cause_of(error)})") from error
