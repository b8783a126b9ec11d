"""From a container's timestamps to seconds as a player shows them."""

import math
from dataclasses import dataclass

import av
from av import Packet
from av.container import InputContainer
from av.stream import Stream


@dataclass(frozen=True)
class Leeway:
    """How far, in seconds, timestamps may step back, or run ahead of every track, before it is a jump.

    A picture that is to be shown more than ``reorder`` after it is decoded has a damaged timestamp.
    """

    back: float
    ahead: float
    reorder: float


BROADCAST = Leeway(back=0.5, ahead=10.0, reorder=60.0)
"""For formats whose timestamps may start afresh. A shorter step ahead is lost signal, and stays a gap."""


def origin(container: InputContainer) -> float:
    """The timestamp, in seconds, that a player shows as zero."""
    return (container.start_time or 0) / av.time_base


@dataclass
class _Track:
    tick: float
    shift: float
    last: float | None = None


class Clock:
    """Rewrites packets' timestamps so that they count from the start of the file and never jump.

    The first track to meet a jump is joined to the end of what came before. The others take over its
    shift when they get there, which keeps picture and sound together. ``head`` is the latest time so far.
    """

    def __init__(self, zero: float | None, streams: list[Stream], leeway: Leeway, head: float = 0.0) -> None:
        """Time counts from the stamp ``zero``, or else the first packet. Reading begins at ``head``."""
        self._shift = math.inf if zero is None else -zero
        self._tracks = {stream.index: _Track(float(stream.time_base or 1), self._shift) for stream in streams}
        self._leeway = leeway
        self.head = head

    def place(self, packet: Packet) -> float:
        """Shift the timestamps of ``packet``, and return the time at which it is to be decoded."""
        track = self._tracks[packet.stream_index]
        pts, dts = packet.pts, packet.dts
        stamp = pts if dts is None else dts
        if stamp is None:
            return self.head
        if pts is not None and abs(pts - stamp) * track.tick > self._leeway.reorder:
            packet.pts = pts = None
        raw = stamp * track.tick
        if self._jumps(track, raw + track.shift):
            if self._jumps(track, raw + self._shift) or raw + self._shift < self.head - self._leeway.ahead:
                self._shift = self.head - raw
            track.shift = self._shift
        if track.shift:
            ticks = round(track.shift / track.tick)
            packet.pts = None if pts is None else pts + ticks
            packet.dts = None if dts is None else dts + ticks
        track.last = time = raw + track.shift
        end = time + min((packet.duration or 0) * track.tick, self._leeway.ahead)
        if end > self.head:
            self.head = end
        return time

    def _jumps(self, track: _Track, time: float) -> bool:
        if time > self.head + self._leeway.ahead:
            return True
        return track.last is not None and time < track.last - self._leeway.back
