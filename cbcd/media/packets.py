"""The packets of a file from a given time on, and handing each track its own."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress

import av
from av import Packet
from av.container import InputContainer
from av.stream import Discard, Stream

from cbcd.media.clock import BROADCAST, Clock, Leeway
from cbcd.media.container import cause, declared_seconds, is_seekable, may_jump
from cbcd.media.damage import Damage

Timed = tuple[float, Packet]
Packets = Generator[Timed, None, None]

PREROLL = 0.5
"""Seconds decoded before the first one wanted: sound codecs and reordered frames need a run-up."""

MAX_BACKLOG = 32 << 20
"""Bytes of packets that may wait for their track."""

_PACKET_OVERHEAD = 600
_MAX_REORDER_SECONDS = 60.0
_MAX_GAP_SECONDS = 3600.0
_MAX_READ_ERRORS = 20


def demux(container: InputContainer, streams: list[Stream], damage: Damage) -> Iterator[Packet]:
    """The packets of ``streams``, going on past errors for as long as the demuxer recovers."""
    for stream in container.streams:
        stream.discard = Discard.default if stream in streams else Discard.all
    for _ in range(_MAX_READ_ERRORS):
        try:
            yield from (packet for packet in container.demux(streams) if packet.size)
            return
        except (av.FFmpegError, OSError) as error:
            damage.note(f"part of the file can't be read ({cause(error)})")


def file_packets(container: InputContainer, streams: list[Stream], start: float, damage: Damage) -> Packets:
    """The packets that are needed to play from ``start``, each with its time. The picture stream is first."""
    origin = (container.start_time or 0) / av.time_base
    target = start - PREROLL
    if target > 0 and is_seekable(container):
        with suppress(av.FFmpegError):  # Reading on from the start gets there too.
            container.seek(int((origin + target) / float(streams[0].time_base or 1)), stream=streams[0])
    longest_gap = max(declared_seconds(container) or _MAX_GAP_SECONDS, _MAX_REORDER_SECONDS)
    leeway = BROADCAST if may_jump(container) else Leeway(_MAX_REORDER_SECONDS, longest_gap)
    clock = Clock(streams, -origin, leeway, head=0.0)
    packets = ((clock.place(packet), packet) for packet in demux(container, streams, damage))
    if target > 0:
        yield from _run_up(packets, target)
    yield from packets


def _run_up(packets: Iterable[Timed], target: float) -> Iterator[Timed]:
    """Consume ``packets`` up to ``target``, and keep only the pictures since the last key frame."""
    held: list[Timed] = []
    size = 0
    for time, packet in packets:
        if time > target:
            held.append((time, packet))
            break
        if packet.stream.type != "video":
            continue
        if packet.is_keyframe and (packet.pts or 0) * float(packet.time_base) <= target:
            held, size = [], 0
        elif size > MAX_BACKLOG:
            yield from held
            held, size = [], 0
        held.append((time, packet))
        size += packet.size + _PACKET_OVERHEAD
    yield from held


class Feed:
    """Lets each track pull its packets from one pass over the source.

    The packets of other tracks wait, still compressed. If too many do, because the file is badly
    interleaved or the track has ended, the track that is behind goes on alone in a second pass, from
    ``replay``. Without one, or once the source is ``patience`` seconds ahead, the track has a gap.
    """

    def __init__(
        self, packets: Packets, patience: float = math.inf, replay: Callable[[], Packets] | None = None
    ) -> None:
        self._packets = packets
        self._patience = patience
        self._replay = replay
        self._queues: dict[int, deque[Packet]] = {}
        self._seen: dict[int, int] = {}
        self._alone: dict[int, Feed] = {}
        self._backlog = 0
        self._head = -math.inf
        self._ended = False

    def subscribe(self, index: int, skip: int = 0) -> None:
        """Keep the packets of stream ``index``, but for the first ``skip``."""
        self._queues[index] = deque()
        self._seen[index] = -skip

    def ended(self, index: int) -> bool:
        """Whether a ``None`` from ``pull`` was the end of the track, and no mere gap."""
        return self._alone.get(index, self)._ended

    def pull(self, index: int, until: float) -> Packet | None:
        """The next packet of stream ``index``, or ``None`` if no more will come for times before ``until``."""
        if index in self._alone:
            return self._alone[index].pull(index, until)
        queue = self._queues[index]
        if queue:
            packet = queue.popleft()
            self._backlog -= packet.size + _PACKET_OVERHEAD
            return packet
        while self._head < until + self._patience:
            if self._backlog > MAX_BACKLOG:
                return self._pull_alone(index, until)
            timed = next(self._packets, None)
            if timed is None:
                self._ended = True
                break
            self._head, packet = timed
            owner = packet.stream_index
            if owner not in self._queues:
                continue
            self._seen[owner] += 1
            if self._seen[owner] <= 0:
                continue
            if owner == index:
                return packet
            self._queues[owner].append(packet)
            self._backlog += packet.size + _PACKET_OVERHEAD
        return None

    def _pull_alone(self, index: int, until: float) -> Packet | None:
        if self._replay is None:
            return None
        del self._queues[index]
        self._alone[index] = Feed(self._replay(), self._patience)
        self._alone[index].subscribe(index, skip=self._seen[index])
        return self.pull(index, until)

    def close(self) -> None:
        """Close every pass over the source."""
        self._packets.close()
        for feed in self._alone.values():
            feed.close()
