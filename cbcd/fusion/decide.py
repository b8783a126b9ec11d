"""From one query's matches to its copies: join what belongs together, and give each a confidence.

This step reads no media and no index, so another profile or threshold costs nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cbcd.core.intervals import length, without
from cbcd.core.model import Arrays
from cbcd.core.results import Copy, Match
from cbcd.core.settings import MODALITIES, Settings
from cbcd.fusion.calibration import kind_of, leeway, log_odds
from cbcd.fusion.neighbours import (
    CREDIBLE,
    GAP,
    SAME_LINE,
    UNLIKELY,
    Scored,
    explained_away,
    within_reference,
)

_LONG_GAP, _GAP_SHARE = 5.0, 0.25
"""A lapse may be that long if it is no more than that share of the copy."""
_SOUND_GAP = 12.0
"""Sound alone lapses for longer, in pauses and under speech."""
_NAMED = -2.5
"""Log-odds from which a match has a say in what was copied."""
_SHORTEST = 0.3
_SOUND_TRIM = 0.5
"""Seconds by which sound may overrun the picture's boundary without moving it: a cut is more exact."""
_MOST_ODDS = 30.0


@dataclass
class _Claim:
    """Matches on one line, strongest first, each with its log-odds; and the query seconds they cover."""

    start: float
    stop: float
    parts: Scored = field(default_factory=list)

    def nearest(self, time: float) -> Match:
        """The part whose line to trust at that time. Sound is more exact than pictures."""
        credible = [match for odds, match in self.parts if odds >= CREDIBLE] or [self.parts[0][1]]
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
    for odds, match in explained_away(scored):
        by_ref[match.ref_id].append((odds, match))
    claims = (_exclusive(_joined(within_reference(own))) for own in by_ref.values())
    found = [_to_copy(query_id, claim) for own in claims for claim in own]
    found.sort(key=lambda copy: (copy.query_start, -copy.score, copy.ref_id))
    threshold = settings.active_profile.threshold
    return [c for c in found if c.score >= threshold], [c for c in found if c.score < threshold]


def _joined(scored: Scored) -> list[_Claim]:
    """Sweeps along the query, adding each match to the claim whose line it continues."""
    claims: list[_Claim] = []
    for odds, match in sorted(scored, key=lambda item: (item[0] < CREDIBLE, item[1].query_start, -item[0])):
        claim = next((claim for claim in reversed(claims) if _continues(claim, match, odds)), None)
        if claim is None:
            claims.append(claim := _Claim(match.query_start, match.query_end))
        elif odds >= CREDIBLE or _overlaps_its_kind(claim, match):
            claim.start, claim.stop = min(claim.start, match.query_start), max(claim.stop, match.query_end)
        claim.parts.append((odds, match))
        claim.parts.sort(key=lambda part: -part[0])
    return claims


def _continues(claim: _Claim, match: Match, odds: float) -> bool:
    start, stop = max(claim.start, match.query_start), min(claim.stop, match.query_end)
    unseen = all(kind_of(part) == "sound" for part in (match, *(other for _, other in claim.parts)))
    span = max(claim.stop, match.query_end) - min(claim.start, match.query_start)
    lapse = _SOUND_GAP if unseen else np.clip(_GAP_SHARE * span, GAP, _LONG_GAP)
    if start - stop > (lapse if odds >= CREDIBLE else 0):
        return False
    time = (start + stop) / 2
    return abs(claim.ref_time(time) - match.line.at(time)) <= SAME_LINE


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
    return first + sum(max(0.0, odds - UNLIKELY) for odds in others)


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
    parts = [match for odds, match in claim.parts if odds >= _NAMED] or [claim.parts[0][1]]
    seen = [match for match in parts if match.region]
    heard = any(not match.region or "audio" in match.votes for match in parts)
    start, stop = claim.start, claim.stop
    if seen:
        first, last = min(match.query_start for match in seen), max(match.query_end for match in seen)
        start, stop = (
            first if 0 < first - start < _SOUND_TRIM else start,
            last if 0 < stop - last < _SOUND_TRIM else stop,
        )
    # A still or repeated picture may come from anywhere in the stretch that shows it, so all that is named.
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
