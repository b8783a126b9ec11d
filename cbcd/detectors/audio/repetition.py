"""Telling a copy from other sound that merely shares its beat.

A loop that both have is just as like the reference one period later. So on the reference's *novel* bits,
those that differ a period later, only a true copy agrees more often than by chance.
"""

from dataclasses import replace

import numpy as np

from cbcd.detectors.audio.alignment import Stretch
from cbcd.detectors.audio.detail import ROW_RATE
from cbcd.detectors.audio.evidence import HOPELESS, Comparison, best_run

SHORTEST_PERIOD, LONGEST_PERIOD = 0.24, 4.2
"""Seconds. Nearer rows are alike in any sound, and the longer is a bar at 60 beats a minute."""

_LAGS = np.arange(round(SHORTEST_PERIOD * ROW_RATE), round(LONGEST_PERIOD * ROW_RATE) + 1)

_SAMPLED_ROWS = 200
"""Enough to tell the period."""

_NEARLY = 0.9
"""Multiples of a period recur too, so the shortest lag that does this share as well as the best is taken."""

_BEAT_ONLY = 0.7
"""A match is of a shared beat if novel bits correlate less than this share as well as all bits do."""

_SIGNAL_SECONDS, _SIGNAL_NOVELTY = 1.1, 0.2
"""What recurs this soon, with a smaller share of novel bits than that, is a beep or a click, not a work."""

_TOLL, _MOST_TOLL = 3.0, 1.5
"""Each step pays this many times the mean gain of a step one period off, up to so many nats: tunes for the
same instrument in the same time now and then play the same note."""


def discount_repetition(evidence: np.ndarray, comparison: Comparison, ref: Stretch) -> np.ndarray:
    """The comparison's ``evidence``, less what the reference's own repetition explains."""
    nats, first, last = best_run(evidence)
    if nats < HOPELESS:
        return evidence
    run = np.flatnonzero((comparison.steps >= first) & (comparison.steps < last))
    sample, rows = run[:: -(-len(run) // _SAMPLED_ROWS)], ref.rows[comparison.at]
    padded, at = np.pad(ref.rows, _LAGS[-1]), comparison.at + _LAGS[-1]
    others = padded[at[sample, None] + np.append(_LAGS, -_LAGS)]

    recurrence = _likeness(rows[sample], others).reshape(2, -1).sum(axis=0)
    period = _LAGS[np.argmax(recurrence >= _NEARLY * recurrence.max())]
    # A row with no live partner meets 0, which leaves an arbitrary half of its bits novel.
    novel = rows ^ np.where(padded[at + period], padded[at + period], padded[at - period])
    on_novel = replace(comparison, counted=comparison.counted & novel)
    (count, correlation), (novel_count, novel_correlation) = (
        _correlation(each.counted[run], each.wrong[run]) for each in (comparison, on_novel)
    )
    if period < _SIGNAL_SECONDS * ROW_RATE and novel_count < _SIGNAL_NOVELTY * count:
        return np.minimum(evidence, 0)
    compared = evidence != 0
    if novel_correlation < _BEAT_ONLY * correlation:
        evidence = np.minimum(evidence, on_novel.weigh()[0])

    query = rows ^ comparison.wrong
    rivals = padded[at + np.append(_LAGS, -_LAGS)[np.argmax(_likeness(query[sample], others))]]
    rival = replace(comparison, counted=np.where(rivals, comparison.counted, 0), wrong=query ^ rivals)
    gain = float(np.maximum(rival.weigh()[0][first:last], 0).mean())
    return np.where(compared, evidence - min(_TOLL * gain, _MOST_TOLL), 0)


def _likeness(words: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column of ``(words, lags)`` others, how many more than half of the live bits are equal."""
    excess = 32 - np.bitwise_count(others ^ words[:, None]).astype(np.int16)
    return np.sum(excess * (others != 0), axis=0)


def _correlation(counted: np.ndarray, wrong: np.ndarray) -> tuple[int, float]:
    """How many bits count, and their correlation."""
    count = int(np.bitwise_count(counted).sum())
    return count, 1 - 2 * int(np.bitwise_count(counted & wrong).sum()) / max(count, 1)
