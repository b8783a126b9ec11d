"""How the matches around one change its odds or its line, before matches are joined into copies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cbcd.core.results import Match
from cbcd.fusion.calibration import STILL_MARGIN, leeway

Scored = list[tuple[float, Match]]
"""Matches with their log-odds."""

SAME_LINE = 0.6
"""Seconds by which two matches may disagree about the reference time, where they meet, and be one copy."""
GAP = 3.0
"""A lapse this long doesn't end a copy."""
CREDIBLE, UNLIKELY = -1.0, -3.0
"""Log-odds from which a match adds to a copy's extent; and to its confidence."""
_SURE, _EXPLAINED_SHARE, _MOST_EXPLAINED = 6.0, 0.25, 4.0
"""A match under those odds loses that share of a surer rival's lead, and at most that much."""
_RIVAL_SHARE = 0.8
"""Of the match's seconds, what such a rival covers."""
_LIVELY, _LESS_LIVELY = 0.8, 0.12
"""A copy whose change agrees that well shows that the reference moves. Other moments fall that far short."""
_LEAST_REPEAT, _REPEAT_SLACK, _REPEAT_SHARE = 0.0, 3.5, 0.7
"""Another account of a match has those log-odds, within that of its own, and covers that share of it."""
_LEAST_LEADING, _TOUCHING = 3.0, 0.5
"""Log-odds from which a picture may lead one beside it; and the seconds within which the two meet."""
_OVERRUN = 0.1
_DRIFT = 1.0
"""Seconds of leeway for a slow shot, in which a geometry a little off makes up for a line that is."""


def explained_away(scored: Scored) -> Iterator[tuple[float, Match]]:
    """Lowers the odds of a picture that another reference explains far better: it is probably a lookalike.

    A second reference that really holds the footage has high odds of its own, and stays.
    """
    for odds, match, rivals in _with_rivals(scored, _SURE, _RIVAL_SHARE):
        if odds < _SURE:
            others = (o for o, m in rivals if m.ref_id != match.ref_id and _same_region(m, match))
            odds -= min(_MOST_EXPLAINED, _EXPLAINED_SHARE * (max(others, default=odds) - odds))
        yield odds, match


def _with_rivals(scored: Scored, least: float, share: float) -> Iterator[tuple[float, Match, Scored]]:
    """Each match and, for a picture, the pictures over those odds that cover that share of its seconds."""
    sure = [(odds, match) for odds, match in scored if match.region and odds > least]
    starts, stops = np.array([(m.query_start, m.query_end) for _, m in sure]).reshape(-1, 2).T
    for odds, match in scored:
        shared = np.minimum(stops, match.query_end) - np.maximum(starts, match.query_start)
        covering = np.flatnonzero(shared > share * (match.query_end - match.query_start))
        yield odds, match, [sure[at] for at in covering] if match.region else []


def within_reference(scored: Scored) -> Scored:
    """The rules for the matches of one reference."""
    return _pinned(_uncut(_doubted(_less_other_moments(scored))))


def _less_other_moments(scored: Scored) -> Scored:
    """Doubts the seconds beside a copy, where the query shows more of a calm shot than the reference has.

    They look like the reference, but don't change with it as the copy does, and no cut sets them apart.
    """
    lively = [match for odds, match in scored if odds > _SURE and match.evidence.get("change", 0) > _LIVELY]
    return [
        (min(odds, UNLIKELY) if any(_is_beside(match, copy) for copy in lively) else odds, match)
        for odds, match in scored
    ]


def _is_beside(match: Match, copy: Match) -> bool:
    if match.evidence.get("cut_ends", 1) or match.evidence["change"] > copy.evidence["change"] - _LESS_LIVELY:
        return False
    middle = (match.query_start + match.query_end) / 2
    return (
        copy.line.at(copy.query_start) <= match.line.at(middle) <= copy.line.at(copy.query_end)
        and not copy.query_start <= middle <= copy.query_end
        and _same_region(match, copy)
    )


def _same_region(first: Match, second: Match) -> bool:
    one, other = (np.reshape(match.region, (4, 2)) for match in (first, second))
    sizes = np.ptp(one, axis=0), np.ptp(other, axis=0)
    return bool((np.abs(one.mean(0) - other.mean(0)) + np.abs(sizes[0] - sizes[1]) / 2 < sizes[1] / 3).all())


def _doubted(scored: Scored) -> Scored:
    """Widens a picture's leeway to every place that a nearly as sure match gives for the same seconds."""
    doubted: Scored = []
    for odds, match, rivals in _with_rivals(scored, _LEAST_REPEAT, _REPEAT_SHARE):
        middle = (match.query_start + match.query_end) / 2
        for other_odds, other in rivals:
            if other_odds >= odds - _REPEAT_SLACK:
                shift = other.line.at(middle) - match.line.at(middle)
                earlier, later = np.maximum(leeway(match), np.add(leeway(other), (-shift, shift))).tolist()
                match = replace(match, evidence=match.evidence | {"earlier": earlier, "later": later})
        doubted.append((odds, match))
    return doubted


def _uncut(scored: Scored) -> Scored:
    """Moves a picture onto the line of a surer one that it meets with no cut: the reference has a replay.

    One that is sure itself, or whose sound is there, is a real jump.
    """
    sure = [(odds, match) for odds, match in scored if match.region and odds > _LEAST_LEADING]
    heard = [match for odds, match in scored if not match.region and odds >= CREDIBLE]
    moved: Scored = []
    for odds, match in scored:
        middle = (match.query_start + match.query_end) / 2
        if match.region and CREDIBLE <= odds < _SURE:
            leaders = (other for other_odds, other in sure if other_odds > odds and _runs_on(other, match))
            is_heard = any(abs(s.line.at(middle) - match.line.at(middle)) <= SAME_LINE for s in heard)
            if not is_heard and (leader := next(leaders, None)):
                match = _on_line_of(leader, match)
        moved.append((odds, match))
    return moved


def _runs_on(leader: Match, match: Match) -> bool:
    """Whether one begins where the other ends, with no cut, at a time that the reference has."""
    first, second = sorted((leader, match), key=lambda each: each.query_start)
    cut_last = first.evidence.get("cut_ends", 1) - first.evidence.get("cut_first", 0)
    return (
        abs(second.query_start - first.query_end) <= _TOUCHING
        and not (cut_last or second.evidence.get("cut_first", 1))
        and leader.line.at(match.query_start) > -_OVERRUN
        and leader.line.at(match.query_end) < leader.evidence["ref_seconds"] + _OVERRUN
        and _same_region(match, leader)
    )


def _on_line_of(leader: Match, match: Match) -> Match:
    evidence = match.evidence | dict(zip(("earlier", "later"), leeway(leader), strict=True))
    return replace(match, offset=leader.offset, speed=leader.speed, evidence=evidence)


def _pinned(scored: Scored) -> Scored:
    """Moves a still picture, which fits many moments, onto the line of a more exact match beside it."""
    pinned: Scored = []
    for odds, match in sorted(scored, key=lambda item: (sum(leeway(item[1])), -item[0])):
        earlier, later = (max(seconds, _DRIFT * _is_adrift(match)) for seconds in leeway(match))
        for other_odds, other in pinned if earlier + later > SAME_LINE else ():
            shift = other.line.at(match.query_start) - match.line.at(match.query_start)
            near = other.query_start - GAP < match.query_end and match.query_start < other.query_end + GAP
            if near and other_odds >= CREDIBLE and -earlier - SAME_LINE <= shift <= later + SAME_LINE:
                match = _on_line_of(other, match)
                break
        pinned.append((odds, match))
    return pinned


def _is_adrift(match: Match) -> bool:
    """Whether other moments fit nearly as well, and no cut in the query says that a new piece begins."""
    return match.evidence.get("margin", 1) < STILL_MARGIN and not match.evidence["cut_ends"]
