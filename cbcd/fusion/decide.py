"""From one query's matches to its copies: join what belongs together, and give each a confidence.

This step reads no media and no index, so another profile or threshold costs nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cbcd.core.intervals import length, without
from cbcd.core.model import Arrays
from cbcd.core.results import Copy, Match
from cbcd.core.settings import MODALITIES, Settings
from cbcd.fusion.calibration import STILL_MARGIN, kind_of, leeway, log_odds

_SAME_LINE = 0.6
"""Seconds by which two matches may disagree about the reference time, where they meet, and be one copy."""
_GAP, _SOUND_GAP = 3.0, 12.0
"""A lapse this long doesn't end a copy. Sound alone lapses for longer, in pauses and under speech."""
_CREDIBLE, _UNLIKELY = -1.0, -3.0
"""Log-odds from which a match adds to a copy's extent; and to its confidence and what was copied."""
_SURE, _EXPLAINED_SHARE, _MOST_EXPLAINED = 6.0, 0.25, 2.5
"""A match under those odds loses that share of a surer rival's lead, and at most that much."""
_LIVELY, _LESS_LIVELY = 0.8, 0.2
"""A copy whose change agrees that well shows that the reference moves. Other moments fall that far short."""
_DRIFT = 1.0
"""Seconds of leeway for a slow shot, in which a geometry a little off makes up for a line that is."""
_SHORTEST = 0.3
_SOUND_TRIM = 0.5
"""Seconds by which sound may overrun the picture's boundary without moving it: a cut is more exact."""
_MOST_ODDS = 30.0


@dataclass
class _Claim:
    """Matches on one line, strongest first, each with its log-odds; and the query seconds they cover."""

    start: float
    stop: float
    parts: list[tuple[float, Match]] = field(default_factory=list)

    def nearest(self, time: float) -> Match:
        """The part whose line to trust at that time. Sound is more exact than pictures."""
        credible = [match for odds, match in self.parts if odds >= _CREDIBLE] or [self.parts[0][1]]
        return min(
            credible, key=lambda m: max(m.query_start - time, time - m.query_end, 0) + 2 * bool(m.region)
        )

    def ref_time(self, time: float) -> float:
        return self.nearest(time).line.at(time)


def decide(
    query_id: str, matches: Sequence[Match], settings: Settings, calibration: Arrays
) -> tuple[list[Copy], list[Copy]]:
    """The copies at or over the profile's threshold, and those under it, each in query order."""
    by_ref = defaultdict(list)
    scored = [(log_odds(match, settings.active_profile, calibration), match) for match in matches]
    for odds, match in _explained_away(scored):
        by_ref[match.ref_id].append((odds, match))
    claims = (_exclusive(_joined(_pinned(_less_other_moments(own)))) for own in by_ref.values())
    found = [_to_copy(query_id, claim) for own in claims for claim in own]
    found.sort(key=lambda copy: (copy.query_start, -copy.score, copy.ref_id))
    threshold = settings.active_profile.threshold
    return [c for c in found if c.score >= threshold], [c for c in found if c.score < threshold]


def _explained_away(scored: list[tuple[float, Match]]) -> Iterator[tuple[float, Match]]:
    """Lowers the odds of a picture that another reference explains far better: it is probably a lookalike.

    A second reference that really holds the footage has high odds of its own, and stays.
    """
    sure = [(odds, match) for odds, match in scored if match.region and odds > _SURE]
    starts, stops = np.array([(m.query_start, m.query_end) for _, m in sure]).reshape(-1, 2).T
    for odds, match in scored:
        if match.region and odds < _SURE:
            shared = np.minimum(stops, match.query_end) - np.maximum(starts, match.query_start)
            rivals = (sure[at] for at in np.flatnonzero(shared > 0.8 * (match.query_end - match.query_start)))
            best = max(
                (o for o, m in rivals if m.ref_id != match.ref_id and _same_region(m, match)), default=odds
            )
            odds -= min(_MOST_EXPLAINED, _EXPLAINED_SHARE * (best - odds))
        yield odds, match


def _less_other_moments(scored: list[tuple[float, Match]]) -> list[tuple[float, Match]]:
    """Doubts the seconds beside a copy, where the query shows more of a calm shot than the reference has.

    They look like the reference, but don't change with it as the copy does, and no cut sets them apart.
    """
    lively = [match for odds, match in scored if odds > _SURE and match.evidence.get("change", 0) > _LIVELY]
    return [
        (min(odds, _UNLIKELY) if any(_is_beside(match, copy) for copy in lively) else odds, match)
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


def _pinned(scored: list[tuple[float, Match]]) -> list[tuple[float, Match]]:
    """Moves a still picture, which fits many moments, onto the line of a more exact match beside it."""
    pinned: list[tuple[float, Match]] = []
    for odds, match in sorted(scored, key=lambda item: (sum(leeway(item[1])), -item[0])):
        earlier, later = (max(seconds, _DRIFT * _is_adrift(match)) for seconds in leeway(match))
        for other_odds, other in pinned if earlier + later > _SAME_LINE else ():
            shift = other.line.at(match.query_start) - match.line.at(match.query_start)
            near = other.query_start - _GAP < match.query_end and match.query_start < other.query_end + _GAP
            if near and other_odds >= _CREDIBLE and -earlier - _SAME_LINE <= shift <= later + _SAME_LINE:
                evidence = match.evidence | dict(zip(("earlier", "later"), leeway(other), strict=True))
                match = replace(match, offset=other.offset, speed=other.speed, evidence=evidence)
                break
        pinned.append((odds, match))
    return pinned


def _is_adrift(match: Match) -> bool:
    """Whether other moments fit nearly as well, and no cut in the query says that a new piece begins."""
    return match.evidence.get("margin", 1) < STILL_MARGIN and not match.evidence["cut_ends"]


def _joined(scored: list[tuple[float, Match]]) -> list[_Claim]:
    """Sweeps along the query, adding each match to the claim whose line it continues."""
    claims: list[_Claim] = []
    for odds, match in sorted(scored, key=lambda item: (item[0] < _CREDIBLE, item[1].query_start, -item[0])):
        claim = next((claim for claim in reversed(claims) if _continues(claim, match, odds)), None)
        if claim is None:
            claims.append(claim := _Claim(match.query_start, match.query_end))
        elif odds >= _CREDIBLE or _overlaps_its_kind(claim, match):
            claim.start, claim.stop = min(claim.start, match.query_start), max(claim.stop, match.query_end)
        claim.parts.append((odds, match))
        claim.parts.sort(key=lambda part: -part[0])
    return claims


def _continues(claim: _Claim, match: Match, odds: float) -> bool:
    start, stop = max(claim.start, match.query_start), min(claim.stop, match.query_end)
    unseen = all(kind_of(part) == "sound" for part in (match, *(other for _, other in claim.parts)))
    if start - stop > ((_SOUND_GAP if unseen else _GAP) if odds >= _CREDIBLE else 0):
        return False
    time = (start + stop) / 2
    return abs(claim.ref_time(time) - match.line.at(time)) <= _SAME_LINE


def _overlaps_its_kind(claim: _Claim, match: Match) -> bool:
    """Whether the next chunk saw the same thing in the overlap, and so carries the copy on."""
    return any(
        kind_of(other) == kind_of(match)
        and min(other.query_end, match.query_end) - max(other.query_start, match.query_start) > 1
        for _, other in claim.parts
    )


def _odds(claim: _Claim) -> float:
    """The best part's log-odds, raised by the best of the other kind: picture and sound err apart."""
    best = {kind_of(match): odds for odds, match in reversed(claim.parts)}
    first, *others = sorted(best.values(), reverse=True)
    return first + sum(max(0.0, odds - _UNLIKELY) for odds in others)


def _exclusive(claims: list[_Claim]) -> list[_Claim]:
    """A moment of the query comes from one place in a reference: weaker claims keep their longest rest."""
    kept: list[_Claim] = []
    for claim in sorted(claims, key=lambda claim: (-_odds(claim), claim.start)):
        rests = without((claim.start, claim.stop), ((other.start, other.stop) for other in kept))
        start, stop = max(rests, key=length, default=(0, 0))
        if stop - start >= max(_SHORTEST, (claim.stop - claim.start) / 2):
            kept.append(replace(claim, start=start, stop=stop))
    return kept


def _to_copy(query_id: str, claim: _Claim) -> Copy:
    parts = [match for odds, match in claim.parts if odds >= _UNLIKELY] or [claim.parts[0][1]]
    seen = [match for match in parts if match.region]
    heard = any(not match.region or "audio" in match.votes for match in parts)
    start, stop = claim.start, claim.stop
    if seen:
        first, last = min(match.query_start for match in seen), max(match.query_end for match in seen)
        start, stop = (
            first if 0 < first - start < _SOUND_TRIM else start,
            last if 0 < stop - last < _SOUND_TRIM else stop,
        )
    # A still picture may come from anywhere in the stretch that shows it, so that whole stretch is named.
    earlier, later = min((leeway(match) for match in parts), key=sum)
    if max(earlier, later) < (stop - start) / 2:
        earlier = later = 0.0
    ref_start, ref_end = max(0.0, claim.ref_time(start) - earlier), claim.ref_time(stop) + later
    look = seen[0] if seen else parts[0]
    return Copy(
        query_id,
        look.ref_id,
        round(float(start), 2),
        round(float(stop), 2),
        round(float(ref_start), 2),
        round(float(ref_end), 2),
        score=round(float(1 / (1 + np.exp(-np.clip(_odds(claim), -_MOST_ODDS, _MOST_ODDS)))), 6),
        modalities=tuple(name for name in MODALITIES if any(name in match.votes for match in parts)),
        copied="both" if seen and heard else "picture" if seen else "sound",
        mirrored=look.mirrored,
        rotation=float(round(look.rotation)),
        speed=round(claim.nearest((start + stop) / 2).speed, 2),
        region=look.region,
    )
