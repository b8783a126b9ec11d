"""Telling a copy from other sound that merely shares its beat.

A loop that both have is just as like the reference one period later. So on the reference's *novel* bits,
those that differ a period later, only a true copy agrees more often than by chance.
"""

from dataclasses import replace

import numpy as np

from cbcd.detectors.audio.alignment import Stretch
from cbcd.detectors.audio.detail import ROW_RATE
from cbcd.detectors.audio.evidence import HOPELESS, Comparison
from cbcd.detectors.runs import best_run

SHORTEST_PERIOD, LONGEST_PERIOD = 0.24, 4.2
"""Seconds. Nearer rows are alike in any sound, and the longer is a bar at 60 beats a minute."""

_LAGS = np.arange(round(SHORTEST_PERIOD * ROW_RATE), round(LONGEST_PERIOD * ROW_RATE) + 1)

_PARTS = 8
_PART_MASKS = np.uint64(255) << np.arange(0, 64, _PARTS, dtype=np.uint64)
"""Each byte of a row has a period of its own: low and high partials beat at different rates."""

_SAMPLED_ROWS = 200
"""Enough to tell the period, and few enough to be counted in a byte."""

_BEAT_ONLY = 0.7
"""A match is of a shared beat if novel bits correlate less than this share as well as all bits do."""

_SIGNAL_SECONDS, _SIGNAL_NOVELTY = 1.1, 0.25
"""What recurs this soon, with a smaller share of novel bits than that, is a beep, a click or the beating of a
held chord, not a work. Real sound, slow music too, has over 0.3."""

_TOLL, _MOST_TOLL, _FREE_NATS = 6.0, 1.5, 1.5
"""Each step pays this many times the mean gain of a step one period off, up to so many nats: tunes for the
same instrument in the same time now and then play the same note. Gains under the last are common chance."""


def discount_repetition(evidence: np.ndarray, comparison: Comparison, ref: Stretch) -> np.ndarray:
    """The comparison's ``evidence``, less what the reference's own repetition explains."""
    nats, first, last = best_run(evidence)
    if nats < HOPELESS:
        return evidence
    run = np.flatnonzero((comparison.steps >= first) & (comparison.steps < last))
    sample, rows = run[:: -(-len(run) // _SAMPLED_ROWS)], ref.rows[comparison.at]
    padded, at = np.pad(ref.rows, _LAGS[-1]), comparison.at + _LAGS[-1]
    others = padded[at[sample, None] + np.append(_LAGS, -_LAGS)]

    if _signal_novelty(rows[sample], others, comparison.counted[sample]) < _SIGNAL_NOVELTY:
        return np.minimum(evidence, 0)
    recurrence = _likeness(rows[sample], others).reshape(2, -1, _PARTS).sum(axis=0)
    novel = _novel(padded, at, _LAGS[recurrence.argmax(axis=0)])
    on_novel, compared = replace(comparison, counted=comparison.counted & novel), evidence != 0
    if _correlation(on_novel, run) < _BEAT_ONLY * _correlation(comparison, run):
        evidence = np.minimum(evidence, on_novel.weigh())

    query = rows ^ comparison.wrong
    rivals = padded[at + np.append(_LAGS, -_LAGS)[_likeness(query[sample], others).sum(axis=1).argmax()]]
    rival = replace(comparison, counted=np.where(rivals, comparison.counted, 0), wrong=query ^ rivals)
    gain = float(np.maximum(rival.weigh()[first:last] - _FREE_NATS, 0).mean())
    return np.where(compared, evidence - min(_TOLL * gain, _MOST_TOLL), 0)


def _signal_novelty(words: np.ndarray, others: np.ndarray, counted: np.ndarray) -> float:
    """The share of counted bits that are novel when each of the 64 takes the short period that suits it.

    A period chosen on later rows is judged on earlier ones, and the reverse: in a short run some lag fits
    by chance.
    """
    soon = others.reshape(len(words), 2, -1)[..., _LAGS < _SIGNAL_SECONDS * ROW_RATE]
    novel = np.ascontiguousarray((soon ^ words[:, None, None]) & counted[:, None, None])
    counts = np.unpackbits(novel.view(np.uint8), axis=2).sum(axis=0, dtype=np.uint8).reshape(2, -1, 64)
    judged = np.take_along_axis(counts, counts[::-1].argmin(axis=1, keepdims=True), axis=1)
    return int(judged.sum()) / max(2 * _ones(counted), 1)


def _novel(rows: np.ndarray, at: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The bits of those rows that differ a period later, or else earlier. Each part has its own period."""
    later = at[:, None] + periods
    # A row with no live partner meets 0, which leaves an arbitrary half of its bits novel.
    partners = rows[np.where(rows[later], later, later - 2 * periods)]
    return rows[at] ^ np.bitwise_or.reduce(partners & _PART_MASKS, axis=1)


def _likeness(words: np.ndarray, others: np.ndarray) -> np.ndarray:
    """``(lags, parts)``: how many more than half of the live bits of ``(words, lags)`` others are equal."""
    live = others != 0
    unequal = np.bitwise_count(((others ^ words[:, None]) * live).view(np.uint8))
    return 4 * live.sum(axis=0)[:, None] - unequal.sum(axis=0, dtype=np.int16).reshape(-1, _PARTS)


def _correlation(comparison: Comparison, run: np.ndarray) -> float:
    counted = comparison.counted[run]
    return 1 - 2 * _ones(counted & comparison.wrong[run]) / max(_ones(counted), 1)


def _ones(words: np.ndarray) -> int:
    return int(np.bitwise_count(words).sum())
