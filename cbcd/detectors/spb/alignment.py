"""From a voting peak to the line, and the stretch of it, along which the codes agree best."""

from dataclasses import dataclass

import numpy as np

from cbcd.core.fingerprints import Collection, read_rows
from cbcd.core.timeline import FPS
from cbcd.detectors.spb.codes import LAG, Codes
from cbcd.detectors.spb.filters import SPAN
from cbcd.detectors.spb.matching import line_scores, step_scores

SEQUENCE = "spb_codes"

_SHIFTS = np.arange(-32, 32)
"""Steps around a peak that are tried. Codes change slowly, so votes place a slow scene only roughly."""

_SHIFT_PREFERENCE = 1 - 1e-4 * np.abs(_SHIFTS)
"""Breaks the ties of a still picture in favour of the votes."""

_OTHER_SPEED = 0.9
"""A speed other than 1 must win by this much, as one of many always fits the noise better."""


@dataclass(frozen=True)
class Alignment:
    """A line through a view's steps. ``scores`` has a value for each, and ``span`` is its best stretch."""

    offset: float
    speed: float
    score: float
    scores: np.ndarray
    span: range


def speed_grid(most: float, spacing: float) -> np.ndarray:
    """Speeds from ``1 / most`` to ``most``, at most the ratio ``1 + spacing`` apart, nearest to 1 first."""
    count = int(np.ceil(np.log(most) / np.log1p(spacing)))
    return most ** (np.array(sorted(range(-count, count + 1), key=abs)) / max(count, 1))


def step_weights(codes: Codes) -> np.ndarray:
    """What agreement at each step is worth: 1 while the picture moves, and 0 while it is blank.

    A frozen picture is one coincidence however long it is shown, so its weights add up to about a second.
    """
    steps = np.arange(len(codes.words))
    moving = codes.words[:, 1] != codes.words[:, 2]
    age = steps - np.maximum.accumulate(np.where(moving | ~codes.usable, steps, 0))
    return (codes.usable / (1 + age / SPAN) ** 2).astype(np.float32)


def align(
    words: np.ndarray,
    weights: np.ndarray,
    collection: Collection,
    ref: int,
    pivot: tuple[float, float],
    speeds: np.ndarray,
    rule: np.ndarray,
) -> Alignment | None:
    """The best line that passes near ``pivot``, a view time and a reference time; None if nothing agrees."""
    moments = np.arange(len(words)) + LAG - pivot[0] * FPS
    anchor = round((pivot[1] - pivot[0]) * FPS) + pivot[0] * FPS
    paths = np.rint(speeds[:, None] * moments + anchor - LAG).astype(np.int64) + _SHIFTS[0]
    first = int(paths.min())
    rows = read_rows(collection, SEQUENCE, ref, first, int(paths.max()) + len(_SHIFTS), rate=FPS)
    if rows is None:
        return None
    totals = line_scores(words, weights, np.ascontiguousarray(rows.T), paths - first, len(_SHIFTS), rule)
    totals[1:] *= _OTHER_SPEED
    path, shift = np.unravel_index((totals * _SHIFT_PREFERENCE).argmax(), totals.shape)
    if totals[path, shift] <= 0:
        return None
    scores = step_scores(words, rows[paths[path] - first + shift], rule)
    sums = np.concatenate([[0], np.minimum(scores, weights * scores).cumsum(dtype=float)])
    last = int((sums - np.minimum.accumulate(sums)).argmax())
    span = range(last - int(sums[last::-1].argmin()), last)
    offset = (anchor + _SHIFTS[shift]) / FPS - speeds[path] * pivot[0]
    return Alignment(float(offset), float(speeds[path]), float(totals[path, shift]) / FPS, scores, span)
