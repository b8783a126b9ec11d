"""A picture track as frames on a regular grid, decoding no more than that takes."""

import math
from collections import deque

import av
import numpy as np
from av import Packet, VideoFrame
from av.video.stream import VideoStream

from cbcd.core.errors import cause_of
from cbcd.media.container import format_name, square_size
from cbcd.media.damage import Damage
from cbcd.media.feed import Feed
from cbcd.media.limits import MAX_PIXELS
from cbcd.media.render import Renderer

LOOKAHEAD = 6
"""Packets seen before one is decoded: enough to know the next picture in the usual runs of B-frames."""

POSTER_SECONDS = 1.0
"""A picture that starts within this time is shown from the start. Before a later one the screen is black."""

COARSE_SHRINK = 3
"""Frames that shrink this much are decoded without deblocking, whose effect is then under a grey level."""

_SKIPPING_CODECS = {"h264", "hevc", "mpeg1video", "mpeg2video"}
_UNORDERED_FORMATS = {"avi", "asf", "h264", "hevc"}
_USUAL_RATE = 25
_ROUNDING = 1e-3


class PictureTrack:
    """Step ``k`` of the grid shows the picture that is on screen at ``start + k / fps``.

    A picture is taken up to half a frame early, so that at steady rates a step gets the nearest one.
    With several ``phases`` to a step, reading also puts those that appear meanwhile into ``between``.
    """

    def __init__(
        self,
        stream: VideoStream,
        feed: Feed,
        damage: Damage,
        *,
        start: float,
        fps: float,
        side: int,
        colour: bool,
        phases: int,
    ) -> None:
        self.rate, self._phases = fps, phases
        self.between: dict[int, np.ndarray] = {}
        self._stream, self._feed, self._damage = stream, feed, damage
        self._start, self._side, self._colour = start, side, colour
        self._index, self._tick = stream.index, float(stream.time_base or 1)
        self._period = 1 / float(stream.guessed_rate or stream.average_rate or _USUAL_RATE)
        self._zero = start + min(self._period, 1 / fps) / 2 - _ROUNDING
        self._ordered = format_name(stream.container) not in _UNORDERED_FORMATS
        self._decoder = stream.codec_context
        self._may_skip = self._ordered and self._decoder.name in _SKIPPING_CODECS
        self._decoder.thread_count = 1
        self._size = square_size(stream)
        coarse = not colour and max(self._decoder.width, self._decoder.height) >= COARSE_SHRINK * side
        self._decoder.options = {
            "max_pixels": str(MAX_PIXELS),
            "skip_loop_filter": "all" if coarse else "default",
        }
        self._failure = ""
        self._intact = False
        self._renderer: Renderer | None = None
        self._packets: deque[tuple[Packet, int]] = deque()
        self._latest: dict[int, int] = {}
        self._decoded: deque[tuple[int, VideoFrame]] = deque()
        self._shown: VideoFrame | None = None
        self._cursor = 0
        self._drained = False
        self._last_time = -math.inf
        self.end = 0.0
        feed.subscribe(self._index)

    def has_more(self) -> bool:
        """Whether there is a step after those that were read."""
        self._advance(self._cursor * self._phases, self._start + self._cursor / self.rate)
        return not self._is_over(self._cursor)

    def read(self, count: int, kept: np.ndarray | None = None) -> np.ndarray:
        """``kept`` followed by the next ``count`` steps, or by fewer where the track ends.

        Steps have no pixels for as long as no frame has told their size.
        """
        until = self._start + (self._cursor + count) / self.rate
        self._advance(self._cursor * self._phases, until)
        filled = 0 if kept is None else len(kept)
        if self._renderer is None:
            self._cursor += count
            return np.empty((0 if self._drained else filled + count, 0, 0), np.uint8)
        frames = np.empty((filled + count, *self._renderer.shape), np.uint8)
        frames[:filled] = kept if kept is not None and kept.size else 0
        drawn, image = None, np.zeros(self._renderer.shape, np.uint8)
        for moment in range(self._cursor * self._phases, (self._cursor + count) * self._phases):
            self._advance(moment, until)
            step, phase = divmod(moment, self._phases)
            if not phase and self._is_over(step):
                break
            if self._shown is not None and self._shown is not drawn:
                drawn = self._shown
                image = self.between.setdefault(moment, np.empty_like(image)) if phase else frames[filled]
                self._renderer.draw(drawn, image)
            elif not phase:
                frames[filled] = image
            filled += not phase
        self._cursor += count
        return frames[:filled]

    def still(self) -> np.ndarray | None:
        """The picture at the start, or the nearest one if the track begins later or has ended."""
        self._advance(0, self._start)
        frame = self._shown or (self._decoded[0][1] if self._decoded else None)
        if frame is None or self._renderer is None:
            return None
        image = np.empty(self._renderer.shape, np.uint8)
        self._renderer.draw(frame, image)
        return image

    def _moment(self, time: float) -> int:
        """The first phase of a step at which a picture of this time can be shown."""
        return math.ceil((time - self._zero) * self.rate * self._phases)

    def _is_over(self, step: int) -> bool:
        time = self._start + step / self.rate
        return self._drained and not self._decoded and time >= self.end - min(_ROUNDING, self.end / 2)

    def _advance(self, moment: int, until: float) -> None:
        """Decode until the picture for that `_moment` is known, and make it the one shown."""
        while True:
            while self._decoded:
                if self._decoded[0][0] > moment:
                    return
                self._shown = self._decoded.popleft()[1]
            if self._drained or not self._decode_next(until):
                return

    def _decode_next(self, until: float) -> bool:
        """Decode one packet; false in a gap. A picture that is never shown and none refers to is skipped."""
        while len(self._packets) <= LOOKAHEAD and (packet := self._feed.pull(self._index, until)) is not None:
            pts = packet.pts
            moment = self._moment((pts or 0) * self._tick)
            if pts is not None and not packet.is_discard and pts >= self._latest.get(moment, pts):
                self._latest[moment] = pts
            self._packets.append((packet, moment))
        if self._packets:
            packet, moment = self._packets.popleft()
            if packet.pts is None:  # Its time will follow from the frames before it.
                self._stop_skipping()
            elif self._may_skip and self._renderer is not None:
                hidden = packet.pts < self._latest.get(moment, packet.pts)
                self._decoder.skip_frame = "NONREF" if hidden else "DEFAULT"
            if len(self._latest) > 8 * LOOKAHEAD:
                del self._latest[next(iter(self._latest))]
            self._decode(packet)
        elif self._feed.ended(self._index):
            self._decode(None)
            self._drained = True
            if self._renderer is None and self._failure:
                self._damage.note(f"the picture can't be decoded ({self._failure})")
        else:
            return False
        return True

    def _decode(self, packet: Packet | None) -> None:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError as error:
            self._failure = cause_of(error)
            self._note_damage()
            return
        for frame in frames:
            stamp = frame.pts if self._ordered else frame.dts
            time = self.end if stamp is None else stamp * self._tick
            if time >= self._last_time:  # With reordering, an earlier frame's duration may reach further.
                self._last_time, self.end = time, time + (frame.duration * self._tick or self._period)
            if self._renderer is None:
                self._begin(frame, time)
            if not frame.is_corrupt:
                self._intact = True
            else:
                self._note_damage()
            if self._may_skip and frame.interlaced_frame:  # Its fields may be packets of their own.
                self._stop_skipping()
            self._decoded.append((self._moment(time), frame))

    def _begin(self, frame: VideoFrame, time: float) -> None:
        """Set up from the first frame. The header's size comes first, being the same after a seek."""
        size = self._size if all(self._size) else square_size(self._stream)
        self._renderer = Renderer(size, frame, self._side, self._colour)
        if time <= POSTER_SECONDS:
            self._shown = frame

    def _stop_skipping(self) -> None:
        self._may_skip = False
        self._decoder.skip_frame = "DEFAULT"

    def _note_damage(self) -> None:
        if self._intact and self.end > self._start:  # A recording or a seek may begin between key frames.
            self._damage.note(f"the picture is damaged near {self.end:.1f} s")
