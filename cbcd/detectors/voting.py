"""Offset voting (Uchida et al., sections 2.5 and 3.4), which all detectors share.

Each match of a query time with a reference time votes for the line ``ref = speed * query + offset`` through
it. Weights are summed as integers, so the order of the matches never changes the outcome.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cbcd.core.candidates import Candidate
from cbcd.core.kernels import kernel
from cbcd.core.timeline import FPS
from cbcd.detectors.sorting import grouped

_UNIT = 1024
"""A weight of 1, as an integer."""

_OTHER_SPEED = 0.85
"""A speed other than the first must win clearly: with many speeds, one always fits the noise better."""

_ECHO = 0.4
"""What a candidate is worth, in a shortlist, for each better one of its reference at the same moments."""


@dataclass(frozen=True)
class Peak:
    """A line that matches agree on. ``members`` index those matches; ``score`` is their summed weight."""

    ref: int
    offset: float
    speed: float
    score: float
    members: np.ndarray


class Ballot(NamedTuple):
    """The matches that one call of `vote` was given."""

    refs: np.ndarray
    query_times: np.ndarray
    ref_times: np.ndarray
    weights: np.ndarray | None
    bin_seconds: float
    speeds: Sequence[float]


_ballots: ContextVar[list[Ballot] | None] = ContextVar("ballots", default=None)


@contextmanager
def recorded_ballots() -> Iterator[list[Ballot]]:
    """Collects what this thread votes on meanwhile, for explaining a search."""
    ballots: list[Ballot] = []
    token = _ballots.set(ballots)
    try:
        yield ballots
    finally:
        _ballots.reset(token)


def vote(
    refs: np.ndarray,
    query_times: np.ndarray,
    ref_times: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    bin_seconds: float,
    top: int,
    per_ref: int = 8,
    speeds: Sequence[float] = (1.0,),
    least: float = 0.0,
) -> list[Peak]:
    """The ``top`` peaks that score over ``least``, best first; ties go to the lower reference.

    A peak spans two neighbouring bins, and there are at most ``per_ref`` for each reference and speed.
    A match belongs to one peak only. ``refs`` may be any small non-negative group numbers.
    """
    if not len(refs):
        return []
    if (ballots := _ballots.get()) is not None:
        ballots.append(Ballot(refs, query_times, ref_times, weights, bin_seconds, speeds))
    units = np.full(len(refs), _UNIT) if weights is None else np.rint(np.multiply(weights, _UNIT))
    order, starts = grouped(refs)
    units = units.astype(np.int64)[order]
    query, ref = (np.asarray(times, np.float64)[order] / bin_seconds for times in (query_times, ref_times))
    found = _local_maxima(starts, query, ref, units, np.array(speeds, float), per_ref, int(least * _UNIT))
    # Peaks at several speeds share their matches, so more are tried than will be kept.
    found = _best(found, 4 * (top + per_ref) * len(speeds))

    peaks, free = [], np.ones(len(order), bool)
    for group, which, first_bin, score in found.tolist():
        members, total, moment = _claim(
            starts[group], starts[group + 1], query, ref, units, speeds[which], first_bin, score, free
        )
        if total > least * _UNIT:
            offset = (first_bin + moment / total / _UNIT) * bin_seconds
            peaks.append(Peak(group, offset, speeds[which], total / _UNIT, order[members]))
            if len(peaks) == top:
                break
    return sorted(peaks, key=lambda peak: -peak.score)


def frame_scores(
    query_times: np.ndarray, weights: np.ndarray | None = None, *, steps: int, spread: int = 1
) -> np.ndarray:
    """The weight that fell on each of a chunk's ``steps``, each vote shared among ``spread`` around it."""
    at = np.clip(np.floor(np.multiply(query_times, FPS) + 1e-3), 0, steps - 1).astype(int)
    units = None if weights is None else np.rint(np.multiply(weights, _UNIT)) / _UNIT
    summed = np.convolve(np.bincount(at, units, minlength=steps), np.ones(spread)) / spread
    return summed[spread // 2 : spread // 2 + steps].astype(np.float32)


def shortlist(candidates: Sequence[Candidate], most: int) -> list[Candidate]:
    """The ``most`` best, best first, where a reference's further offsets for the same moments count less.

    One long copy has many such echoes, which would otherwise crowd out a short copy beside it.
    """
    ranked = sorted(candidates, key=lambda candidate: -candidate.score)
    if len(ranked) <= most:
        return ranked
    refs = np.array([candidate.ref for candidate in ranked])
    active = np.array([candidate.frame_scores > 0 for candidate in ranked], np.float32)
    echoes = np.tril((refs == refs[:, None]) & (2 * active @ active.T > active.sum(1)[:, None]), -1).sum(1)
    worth = np.array([candidate.score for candidate in ranked]) * _ECHO**echoes
    return [ranked[at] for at in np.sort(np.argsort(-worth, kind="stable")[:most])]


def _best(found: np.ndarray, most: int) -> np.ndarray:
    """The ``most`` best of `_local_maxima`, best first. A large index has far too many to sort them all."""
    rank = found[:, 3] * np.where(found[:, 1] == 0, 1, _OTHER_SPEED)
    if len(rank) > most:
        kept = np.flatnonzero(rank >= np.partition(rank, -most)[-most])
        found, rank = found[kept], rank[kept]
    return found[np.lexsort((found[:, 2], found[:, 1], found[:, 0], -rank))[:most]]


@kernel("i8[:] f8[:] f8[:] i8[:] f8[:] i8 i8")
def _local_maxima(
    starts: np.ndarray,
    query: np.ndarray,
    ref: np.ndarray,
    units: np.ndarray,
    speeds: np.ndarray,
    per_ref: int,
    least: int,
) -> np.ndarray:
    """Rows of (group, index of speed, first bin, score). Times are in bins."""
    groups = len(starts) - 1
    found = np.zeros((min(groups * per_ref, len(units)) * len(speeds), 4), np.int64)
    bins, votes = np.empty(len(units), np.int64), np.zeros(0, np.int64)
    count = 0
    for group in range(groups):
        first, last = starts[group], starts[group + 1]
        for which in range(len(speeds) if last > first else 0):
            low, high = 1 << 60, -(1 << 60)
            for row in range(first, last):
                bins[row] = np.floor(ref[row] - speeds[which] * query[row])
                low, high = min(low, bins[row] - 1), max(high, bins[row] + 2)
            if high - low > len(votes):
                votes = np.zeros(high - low, np.int64)
            for row in range(first, last):
                votes[bins[row] - low] += units[row]
            base = count
            for row in range(first, last):
                at = bins[row] - low
                # A peak is a bin that beats both neighbours, paired with the better of them.
                if votes[at] <= votes[at - 1] or votes[at] < votes[at + 1]:
                    continue
                at -= votes[at - 1] > votes[at + 1]
                score = votes[at] + votes[at + 1]
                if score <= least:
                    continue
                worst, known = base, False
                for other in range(base, count):
                    known |= found[other, 2] == at + low
                    if (found[other, 3], -found[other, 2]) < (found[worst, 3], -found[worst, 2]):
                        worst = other
                if count - base < per_ref and not known:
                    worst, count = count, count + 1
                elif known or (score, -at - low) < (found[worst, 3], -found[worst, 2]):
                    continue
                found[worst, 0], found[worst, 1] = group, which
                found[worst, 2], found[worst, 3] = at + low, score
            for row in range(first, last):
                votes[bins[row] - low] = 0
    return found[:count]


@kernel("i8 i8 f8[:] f8[:] i8[:] f8 i8 i8 b1[:]!")
def _claim(
    first: int,
    last: int,
    query: np.ndarray,
    ref: np.ndarray,
    units: np.ndarray,
    speed: float,
    first_bin: int,
    score: int,
    free: np.ndarray,
) -> tuple[np.ndarray, int, int]:
    """Takes a peak's free matches: their rows, weight and moment about the peak's start.

    A peak that better ones have taken more than half of gets nothing.
    """
    members = np.empty(last - first, np.int64)
    count = total = moment = 0
    for row in range(first, last):
        place = ref[row] - speed * query[row] - first_bin
        if free[row] and 0 <= place < 2:
            members[count] = row
            count, total, moment = count + 1, total + units[row], moment + units[row] * int(place * _UNIT)
    if 2 * total < score:
        count = total = 0
    for member in members[:count]:
        free[member] = False
    return members[:count], total, moment
