"""Handing each track its own packets, in bounded memory."""

import math
from collections import deque
from collections.abc import Callable

from av import Packet

from cbcd.media.packets import MAX_BACKLOG, PACKET_OVERHEAD, Packets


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
        """The next packet of stream ``index``, or ``None`` if no more will come before time ``until``."""
        if index in self._alone:
            return self._alone[index].pull(index, until)
        queue = self._queues[index]
        if queue:
            packet = queue.popleft()
            self._backlog -= packet.size + PACKET_OVERHEAD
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
            self._backlog += packet.size + PACKET_OVERHEAD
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
