"""Following a stream a second at a time.

The stream is searched in the very chunks in which a file would be, and their matches are judged together, so
the verdict is that of a query. But a chunk takes most of a minute to fill. So there is a glance at the last
few seconds every so often, and when that suggests that a copy has begun or ended, the unfinished chunk is
searched as far as it goes. A glance itself never makes an event.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.intervals import in_query
from cbcd.core.results import Copy, Match
from cbcd.core.timeline import FPS, PHASES, QUERY_CHUNK, QUERY_OVERLAP
from cbcd.engine.announcing import LAPSE, Announcer, Event

_GLANCE_EVERY, _GLANCE_SECONDS = 2, 6
"""Three seconds of a copy are thus seen within five, and the search costs three times that of a file."""
_HINT = 0.1
"""A new candidate with this confidence brings the next glance forward, to the next second."""

_SAME_LINE = 1.0
"""Seconds of the reference within which a glance continues a running copy."""
_RECENT = 3.0
"""A copy that a glance sees ending longer ago than this was there for the glance before."""
_RESTS = (_GLANCE_EVERY, 1, 2, 2, 4)
"""Seconds to the next glance, by the number of looks in a row that brought no event: glances and whole
chunks may go on disagreeing about a doubtful copy."""


class Follower:
    """``search`` gives a chunk's matches; ``judge`` joins matches into copies and rejected candidates."""

    def __init__(
        self,
        search: Callable[[Chunk], list[Match]],
        judge: Callable[[list[Match]], tuple[list[Copy], list[Copy]]],
    ) -> None:
        self._search, self._judge = search, judge
        self._announcer = Announcer()
        self._seconds: list[Chunk] = []
        self._first = self._start = self._now = 0.0
        self._matches: list[Match] = []
        self._idle_looks = 0
        self._next_glance: float = _GLANCE_EVERY

    def add(self, second: Chunk) -> list[Event]:
        """Take the next second of the stream."""
        if not self._seconds:
            self._first = self._start = second.start
        self._seconds.append(second)
        self._now = round(second.start + second.seconds, 3)
        if self._now >= self._start + QUERY_CHUNK + QUERY_OVERLAP:
            return self._settle()
        return self._glance() if self._now >= self._next_glance else []

    def finish(self) -> list[Event]:
        """End every copy that is running. The seconds that are added after this are a stream of their own."""
        if not self._seconds:
            return []
        searched = self._start + (QUERY_OVERLAP if self._start > self._first else 0)
        fresh = self._search(self._since(self._start)) if self._now > searched else []
        events = self._tell(self._matches + fresh, last=True)
        self._seconds, self._matches = [], []
        return events

    def _settle(self) -> list[Event]:
        """Search the chunk that is now whole, and drop what no later one can add to."""
        self._matches += self._search(self._since(self._start, owned=QUERY_CHUNK))
        self._start += QUERY_CHUNK
        self._seconds = [second for second in self._seconds if second.start >= self._start - _GLANCE_SECONDS]
        events = self._tell(self._matches)

        horizon = self._start - LAPSE
        needed = dict.fromkeys((found.ref_id for found in self._matches), horizon)
        for copies in self._judge(self._matches):
            for copy in copies:
                if copy.query_end >= horizon:
                    needed[copy.ref_id] = min(needed[copy.ref_id], copy.query_start)
        self._matches = [match for match in self._matches if sum(in_query(match)) / 2 >= needed[match.ref_id]]
        for ref_id, time in needed.items():
            self._announcer.forget(ref_id, time)
        return events

    def _tell(self, matches: list[Match], *, last: bool = False) -> list[Event]:
        copies, _ = self._judge(matches)
        return list(self._announcer.update(copies, self._now, settled=self._start, last=last))

    def _glance(self) -> list[Event]:
        copies, rejected = self._judge(self._search(self._since(self._now - _GLANCE_SECONDS)))
        running = self._announcer.running()
        alive = [copy for copy in copies + rejected if copy.query_end > self._now - LAPSE]
        new = [c for c in alive if c.query_end > self._now - _RECENT and not _continued(c, running)]
        if any(copy in copies for copy in new) or not all(_continued(copy, alive) for copy in running):
            return self._look()
        self._idle_looks = 0
        self._next_glance = self._now + (1 if any(copy.score >= _HINT for copy in new) else _GLANCE_EVERY)
        return []

    def _look(self) -> list[Event]:
        """Search the unfinished chunk."""
        events = self._tell(self._matches + self._search(self._since(self._start)))
        self._idle_looks = 0 if events else self._idle_looks + 1
        self._next_glance = self._now + _RESTS[min(self._idle_looks, len(_RESTS) - 1)]
        return events

    def _since(self, start: float, owned: float | None = None) -> Chunk:
        """The stream from ``start`` to now, as a chunk of a file would hold it."""
        seconds = [second for second in self._seconds if second.start >= start]
        tracks = zip(*(second.sounds for second in seconds), strict=True)
        start = seconds[0].start
        between = {
            round((second.start - start) * FPS * PHASES) + at: frame
            for second in seconds
            for at, frame in second.between.items()
        }
        sounds = tuple(map(np.concatenate, tracks))
        return Chunk(start, owned or self._now - start, _frames(seconds), sounds, between)


def _frames(seconds: Sequence[Chunk]) -> np.ndarray:
    """Black until the first picture has come."""
    shown = [second for second in seconds if len(second.frames)]
    if not shown:
        return seconds[0].frames
    lead = round((shown[0].start - seconds[0].start) * FPS)
    black = np.zeros((lead, *shown[0].frames.shape[1:]), np.uint8)
    return np.concatenate([black, *(second.frames for second in shown)])


def _continued(copy: Copy, others: Sequence[Copy]) -> bool:
    """Whether another copy shows the same reference along the same line."""
    return any(other.ref_id == copy.ref_id and _apart(copy, other) <= _SAME_LINE for other in others)


def _apart(first: Copy, second: Copy) -> float:
    earlier, later = sorted((first, second), key=lambda copy: copy.query_end)
    return abs(earlier.ref_end + earlier.speed * (later.query_end - earlier.query_end) - later.ref_end)
