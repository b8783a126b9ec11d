"""A sound track as mono samples on the timeline, with silence where it has gaps."""

import re
from collections import deque

import av
import numpy as np
from av import AudioFrame, Packet
from av.audio.stream import AudioStream

from cbcd.core.errors import MediaError, cause_of
from cbcd.media.damage import Damage
from cbcd.media.feed import Feed
from cbcd.media.limits import MAX_SAMPLE_RATE
from cbcd.media.mixdown import Mixdown

GAP = 0.25
"""Sound that is stamped this many seconds from where it would follow on is moved there at once."""

DRIFT, DRIFT_FRAMES = 0.004, 10
"""A smaller error is mended once it has stood out from the jitter for so many frames. Browsers' recorders
jitter by 0.1 s, and following that would tear the sound."""

_TAG = re.compile(rb"ID3|APETAGEX|LYRICS|.{0,3}\Z", re.DOTALL)
"""Tags and stray bytes among the frames of an MP3 or AAC file, which reach the decoder as packets."""

_BLOCK_SECONDS = 1.0
_FILTER_SECONDS = 0.02


class SoundTrack:
    """Sample ``k`` is the sound at ``start + k / rate``."""

    def __init__(self, stream: AudioStream, feed: Feed, damage: Damage, *, start: float, rate: int) -> None:
        self.rate = rate
        self._feed, self._damage = feed, damage
        self._index, self._tick = stream.index, float(stream.time_base or 1)
        self._decoder = stream.codec_context
        self._decoder.thread_count = 1
        self._cursor = round(start * rate)
        self._run: Mixdown | None = None
        self._pieces: list[tuple[int, np.ndarray]] = []
        self._converted = 0.0
        self._drifts: deque[float] = deque(maxlen=DRIFT_FRAMES)
        self._drained = False
        self._failure = ""
        self.end = 0.0
        feed.subscribe(self._index)

    def has_more(self) -> bool:
        """Whether there is a sample after those that were read."""
        return not self._drained or round(self.end * self.rate) > self._cursor

    def read(self, count: int, kept: np.ndarray | None = None) -> np.ndarray:
        """``kept`` followed by the next ``count`` samples, or by fewer where the track ends."""
        first, last = self._cursor, self._cursor + count
        self._decode_until(last / self.rate + _FILTER_SECONDS)
        self._cursor = last
        if self._drained:
            last = max(first, min(last, round(self.end * self.rate)))
        samples = np.zeros(last - first, np.float32)
        for position, piece in self._pieces:
            low, high = max(position, first), min(position + len(piece), last)
            if low < high:
                samples[low - first : high - first] = piece[low - position : high - position]
        self._pieces = [(position, piece) for position, piece in self._pieces if position + len(piece) > last]
        samples.clip(-1, 1, out=samples)
        return samples if kept is None else np.concatenate([kept, samples])

    def _decode_until(self, until: float) -> None:
        while self.end < until and not self._drained:
            packet = self._feed.pull(self._index, until)
            if packet is None and not self._feed.ended(self._index):
                break
            self._decode(packet)
            self._drained = packet is None
            if self._drained and self._run is None and self._failure:
                self._damage.note(f"the sound can't be decoded ({self._failure})")
        self._convert(last=self._drained)

    def _decode(self, packet: Packet | None) -> None:
        try:
            for frame in self._decoder.decode(packet):
                self._append(frame)
        except av.FFmpegError as error:
            self._failure = cause_of(error)
            # A recording may begin in the middle of a frame.
            if self._run is not None and not _TAG.match(bytes(packet or b"")):
                self._damage.note(f"the sound is damaged near {self.end:.1f} s")

    def _append(self, frame: AudioFrame) -> None:
        pts, frame.pts = frame.pts, None
        time = self.end if pts is None else pts * self._tick
        if self._run is None or (pts is not None and self._has_strayed(time - self.end)):
            self._begin_run(frame, time)
        else:
            try:
                self._run.fifo.write(frame)
            except ValueError:  # The rate, the layout or the sample format has changed.
                self._begin_run(frame, time)
        self.end += frame.samples / frame.sample_rate
        if self.end >= self._converted + _BLOCK_SECONDS:
            self._convert(last=False)

    def _has_strayed(self, drift: float) -> bool:
        if abs(drift) <= DRIFT:
            self._drifts.clear()
            return False
        self._drifts.append(drift)
        jitter = max(self._drifts) - min(self._drifts)
        lasting = len(self._drifts) == DRIFT_FRAMES and min(map(abs, self._drifts)) > DRIFT + jitter
        return lasting or abs(drift) > GAP

    def _begin_run(self, frame: AudioFrame, time: float) -> None:
        if not 0 < frame.sample_rate <= MAX_SAMPLE_RATE:
            raise MediaError(f"a sample rate of {frame.sample_rate:,} Hz is outside the limits")
        self._convert(last=True)
        self._run = Mixdown(frame, time, self.rate)
        self._run.fifo.write(frame)
        self.end = self._converted = time
        self._drifts.clear()

    def _convert(self, last: bool) -> None:
        if self._run is None:
            return
        run, position = self._run, self._run.position
        if last:
            self._run = None
        samples = run.convert(last)
        if run.position > self._cursor:
            self._pieces.append((position, samples))
        self._converted = self.end
