"""The packets of a file from a given time on."""

import math
from collections.abc import Generator, Iterator

import av
from av import Packet
from av.container import InputContainer
from av.stream import Discard, Stream
from av.video.stream import VideoStream

from cbcd.core.errors import cause_of
from cbcd.media.clock import BROADCAST, Clock, Leeway, origin
from cbcd.media.container import declared_seconds, is_seekable, may_jump
from cbcd.media.damage import TRUNCATED, Damage

Timed = tuple[float, Packet]
Packets = Generator[Timed, None, None]

PREROLL = 0.5
"""Seconds decoded before the first one wanted: sound codecs and reordered frames need a run-up."""

MAX_BACKLOG = 32 << 20
"""Bytes of packets that may wait for their track."""

PACKET_OVERHEAD = 600
"""Bytes that a waiting packet takes besides its data."""

_MAX_REORDER_SECONDS = 60.0
_MAX_GAP_SECONDS = 3600.0
_MAX_READ_ERRORS = 20


def demux(container: InputContainer, streams: list[Stream]) -> Iterator[Packet]:
    """The packets of ``streams``. The demuxer is told to pass over the others."""
    if not streams:
        return
    for stream in container.streams:
        stream.discard = Discard.default if stream in streams else Discard.all
    for packet in container.demux(*streams):
        if packet.size:
            yield packet
        elif packet.pts is None and packet.dts is None and packet.pos is None:
            return  # PyAV's end markers follow, and it fails on those of streams that appeared midway.


def file_packets(container: InputContainer, streams: list[Stream], start: float, damage: Damage) -> Packets:
    """The packets that are needed to play from ``start``, each with its time. The picture stream is first."""
    target = start - PREROLL
    head = target if target > 0 and _seek(container, streams, target) else 0.0
    clock = file_clock(container, streams, head)
    packets = ((clock.place(packet), packet) for packet in persist(container, streams, damage))
    yield from run_up(packets, target) if target > 0 else packets


def file_clock(container: InputContainer, streams: list[Stream], head: float = 0.0) -> Clock:
    """A clock for a read that begins at time ``head``."""
    longest_gap = max(declared_seconds(container) or _MAX_GAP_SECONDS, _MAX_REORDER_SECONDS)
    leeway = BROADCAST if may_jump(container) else Leeway(_MAX_REORDER_SECONDS, longest_gap, longest_gap)
    return Clock(origin(container), streams, leeway, head)


def _seek(container: InputContainer, streams: list[Stream], target: float) -> bool:
    """Go to a key frame that is shown by ``target``, if that is reliable. Reading on gets there too.

    MP4 seeks by the time of decoding, which with sparse frames is seconds earlier. So look, and step back.
    """
    stream = streams[0]
    second = 1 / float(stream.time_base or 1)
    wanted, first = int((origin(container) + target) * second), stream.start_time or 0
    if not is_seekable(container) or wanted <= first:
        return False
    back = 0
    try:
        while (stamp := wanted - back) > first - _MAX_REORDER_SECONDS * second:
            container.seek(stamp, stream=stream)
            packet = next((p for p in demux(container, streams) if p.stream_index == stream.index), None)
            if packet is not None and (packet.pts or 0) <= wanted:
                break
            back = max(2 * back, math.ceil(second))
        container.seek(stamp, stream=stream)
    except av.FFmpegError:
        return False
    return True


def persist(container: InputContainer, streams: list[Stream], damage: Damage) -> Iterator[Packet]:
    """Demux to the end, going on past errors for as long as the demuxer recovers."""
    for _ in range(_MAX_READ_ERRORS):
        try:
            packet = None
            for packet in demux(container, streams):
                yield packet
            if packet is not None and packet.is_corrupt:
                damage.note(TRUNCATED)
            return
        except (av.FFmpegError, OSError) as error:
            damage.note(f"part of the file can't be read ({cause_of(error)})")


def run_up(packets: Iterator[Timed], target: float) -> Iterator[Timed]:
    """``packets``, but of those up to ``target`` only the pictures since the last key frame."""
    held: list[Timed] = []
    size = 0
    for time, packet in packets:
        if time > target:
            held.append((time, packet))
            break
        if not isinstance(packet.stream, VideoStream):
            continue
        if packet.is_keyframe and (packet.pts or 0) * float(packet.time_base) <= target:
            held, size = [], 0
        elif size > MAX_BACKLOG:
            yield from held
            held, size = [], 0
        held.append((time, packet))
        size += packet.size + PACKET_OVERHEAD
    yield from held
    del held
    yield from packets
