"""Turning successive verdicts on a stream into events, so that each copy keeps one number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from cbcd.core.intervals import in_query, in_ref, length, overlap
from cbcd.core.results import Copy

LAPSE = 4.0
"""Seconds without a match after which a copy has ended: more than the gap that `decide` bridges."""

_TOLERANCE = 0.5
"""Seconds by which a later verdict may move a boundary before the end is told again."""


@dataclass(frozen=True)
class Event:
    """News of copy ``number``, as known once ``stream_time`` seconds had come.

    At its "start", ``copy`` reaches as far as it has been seen. If more of the stream overturns an event,
    the same number starts or ends again, or is "withdrawn": its last event is the one that holds.
    """

    event: Literal["start", "end", "withdrawn"]
    number: int
    stream_time: float
    copy: Copy


class Announcer:
    """Remembers the last event of each copy, until it is told to forget."""

    def __init__(self) -> None:
        self._told: dict[int, Event] = {}
        self._numbers = count(1)

    def running(self) -> list[Copy]:
        """The copies that have started and not ended."""
        return [told.copy for told in self._told.values() if told.event == "start"]

    def update(self, copies: Sequence[Copy], now: float, *, settled: float, last: bool) -> Iterator[Event]:
        """What is new in ``copies``. The verdict on the stream before ``settled`` is final.

        If ``last``, the stream is over and so is every copy.
        """
        unmatched = dict(self._told)
        for copy in copies:
            before = max(unmatched.values(), key=lambda told: _shared(told.copy, copy), default=None)
            before = unmatched.pop(before.number) if before and _shared(before.copy, copy) else None
            number = before.number if before else next(self._numbers)
            if before and before.event == "end" and _agree(before.copy, copy):
                continue
            over = last or copy.query_end <= now - LAPSE
            if before is None or (before.event == "end" and not over):
                yield Event("start", number, now, copy)
            self._told[number] = Event("end" if over else "start", number, now, copy)
            if over:
                yield self._told[number]
        for number, told in unmatched.items():
            if last or told.copy.query_start < settled:
                del self._told[number]
                yield Event("withdrawn", number, now, told.copy)
        if last:
            self._told.clear()

    def forget(self, ref_id: str, before: float) -> None:
        """No later verdict will hold the copies of this reference that lie mostly before that time."""
        self._told = {
            number: told
            for number, told in self._told.items()
            if told.copy.ref_id != ref_id or told.event == "start" or _middle(told.copy) >= before
        }


def _middle(copy: Copy) -> float:
    return copy.query_start + length(in_query(copy)) / 2


def _shared(first: Copy, second: Copy) -> float:
    return overlap(in_query(first), in_query(second)) if first.ref_id == second.ref_id else 0.0


def _agree(first: Copy, second: Copy) -> bool:
    times = [(*in_query(copy), *in_ref(copy)) for copy in (first, second)]
    return first.copied == second.copied and all(
        abs(one - other) <= _TOLERANCE for one, other in zip(*times, strict=True)
    )
