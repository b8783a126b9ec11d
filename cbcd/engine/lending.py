"""Verifying a stretch that many videos share once for each video, instead of once for each pair.

The first video to be searched finds the stretch in all the others, and becomes their *lender*. Their own
searches skip it, and they borrow the lender's matches instead, moved onto their own timelines. Picture and
sound are skipped and lent apart, since a song may outlast an intro.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbcd.core.geometry import CORNERS
from cbcd.core.intervals import (
    SLIVER,
    Interval,
    common,
    crowded,
    in_query,
    length,
    merged,
    overlap,
    without,
)
from cbcd.core.results import Copy, Match, QueryResult
from cbcd.core.timeline import Line
from cbcd.engine.jobs import Gap

_CROWD = 5
"""Other videos that must hold a stretch. For fewer, verifying each pair costs little."""
_SURE = 0.99
"""The confidence from which a match may stand for many pairs."""
_SAME_FRAMING = 0.03
"""How far a borrower's corners may lie from the lender's, as a share of the frame."""


class _Loan(NamedTuple):
    """``line`` takes the lender's time to the borrower's, and ``matches`` are the lender's."""

    gap: Gap
    lender: str = ""
    line: Line = Line(0.0)
    matches: Sequence[Match] = ()


class Lending:
    """The loans among indexed videos. ``judge`` joins matches into copies, whatever their confidence."""

    def __init__(self, judge: Callable[[list[Match]], list[Copy]]) -> None:
        self._judge = judge
        self._loans: dict[str, list[_Loan]] = defaultdict(list)
        self._started, self._finished = set[str](), set[str]()

    def give_up(self, video_id: str, seconds: float) -> None:
        """This video can't be searched, so the others must borrow their matches with it."""
        self._loans[video_id] = [_Loan(Gap((0, seconds), picture)) for picture in (True, False)]

    def start(self, video_id: str) -> tuple[Gap, ...]:
        """What the search of a video may skip. It takes no further loan."""
        self._started.add(video_id)
        return tuple(loan.gap for loan in self._loans[video_id])

    def finish(self, result: QueryResult) -> list[Match]:
        """The matches that a video borrows, once it has been searched. It lends its own."""
        name = result.query_id
        self._finished.add(name)
        self._offer(result, lends=True)
        return [
            match
            for loan in self._loans[name]
            for match in _moved(loan)
            if match.ref_id != name
            and not self._has_yet_to_borrow(match.ref_id, name)
            and self._is_skipped(match)
        ]

    def ignore(self, result: QueryResult) -> None:
        """Let the videos skip what the search of an ignored clip found, and borrow nothing for it."""
        self._offer(result, lends=False)

    def _offer(self, result: QueryResult, *, lends: bool) -> None:
        copied = {copy.ref_id for copy in result.copies}
        if len(copied) < _CROWD:
            return
        for picture in True, False:
            matches = [m for m in result.matches if m.ref_id in copied and bool(m.region) == picture]
            links = [match for match in matches if self._is_link(match)]
            for stretch in _crowds(links):
                lent = [match for match in matches if lends and overlap(stretch, in_query(match))]
                for link in links:
                    if link.ref_id not in self._started:
                        self._lend(result.query_id, link, common(stretch, in_query(link)), lent)

    def _is_link(self, match: Match) -> bool:
        """Whether the reference is so like the lender there that it would have the same matches."""
        framed_alike = not match.region or np.abs(CORNERS.ravel() - match.region).max() <= _SAME_FRAMING
        return framed_alike and any(copy.score >= _SURE for copy in self._judge([match]))

    def _lend(self, lender: str, link: Match, stretch: Interval, matches: Sequence[Match]) -> None:
        taken = [loan.gap.span for loan in self._loans_like(link)]
        self._loans[link.ref_id] += [
            _Loan(Gap(rest, bool(link.region)), lender, link.line, matches)
            for rest in without(_along(link.line, stretch), taken)
            if length(rest) >= SLIVER
        ]

    def _has_yet_to_borrow(self, video_id: str, borrower: str) -> bool:
        """Whether a video will get from its own lenders all that ``borrower`` could tell of the two."""
        own, others = (
            {(loan.lender, loan.gap.picture) for loan in self._loans[name]} for name in (video_id, borrower)
        )
        return video_id not in self._finished and own == others

    def _is_skipped(self, match: Match) -> bool:
        """Whether the reference's own search leaves that place out. Otherwise that search decides."""
        place = _along(match.line, in_query(match))
        return any(overlap(place, loan.gap.span) for loan in self._loans_like(match))

    def _loans_like(self, match: Match) -> Iterator[_Loan]:
        """The loans of the match's reference, for the picture or the sound as the match is."""
        return (loan for loan in self._loans[match.ref_id] if loan.gap.picture == bool(match.region))


def _crowds(links: Iterable[Match]) -> list[Interval]:
    """The stretches of the query that many references hold."""
    by_ref = defaultdict(list)
    for link in links:
        by_ref[link.ref_id].append(in_query(link))
    return crowded((span for spans in by_ref.values() for span in merged(spans)), _CROWD)


def _moved(loan: _Loan) -> Iterator[Match]:
    """The lender's matches within the gap, as the borrower's."""
    for match in loan.matches:
        start, end = span = common(loan.gap.span, _along(loan.line, in_query(match)))
        if length(span) >= SLIVER:
            speed = match.speed / loan.line.speed
            offset = match.offset - speed * loan.line.offset
            yield replace(match, query_start=start, query_end=end, offset=offset, speed=speed)


def _along(line: Line, span: Interval) -> Interval:
    return line.at(span[0]), line.at(span[1])
