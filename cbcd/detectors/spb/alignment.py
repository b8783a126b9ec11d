"""From a voting peak to the line, and the stretch of it, along which the codes agree best."""

from dataclasses import dataclass

import numpy as np

from cbcd.core.fingerprints import Collection, read_rows
from cbcd.core.timeline import FPS
from cbcd.detectors.runs import best_run
from cbcd.detectors.spb.codes import LAG, moving, present
from cbcd.detectors.spb.filters import SPAN
from cbcd.detectors.spb.matching import CONFLICT_COST, line_scores

SEQUENCE = "spb_codes"

_SHIFTS = np.arange(-32, 32)
"""Steps around a peak that are tried. Codes change slowly, so votes place a slow scene only roughly."""

_SHIFT_PREFERENCE = 1 - 1e-4 * np.abs(_SHIFTS)
"""Breaks the ties of a still picture in favour of the votes."""

_OTHER_SPEED = 0.9
"""A speed other than 1 must win by this much, as one of many always fits the noise better."""

_PRIOR_BLOCKS, _PRIOR_AGREEMENT = 30, 0.5
"""Motion is judged as if this many more blocks had agreed this well, so a still stretch scores a half."""

_ONE_SIDED_COST, _TWO_SIDED_COST = 0.25, 2.0
"""For blocks that move on one side alone. More contrast gives those to one side; another take, to both."""

_LEAST_AGREEMENT = 0.02
"""Keeps a stretch whose motion disagrees as a weak candidate: an edit may have added the motion."""


@dataclass(frozen=True)
class Alignment:
    """A line through a view's steps.

    ``scores`` is 1 for each step with equal codes, and 0 at the threshold. ``score``, 0 to 1, is their mean
    over the best stretch, ``span``, lowered if that is short or frozen, times the agreement of its motion.
    """

    offset: float
    speed: float
    score: float
    scores: np.ndarray
    span: range


def speed_grid(most: float, spacing: float) -> np.ndarray:
    """Speeds from ``1 / most`` to ``most``, at most the ratio ``1 + spacing`` apart, nearest to 1 first."""
    count = int(np.ceil(np.log(most) / np.log1p(spacing)))
    return most ** (np.array(sorted(range(-count, count + 1), key=abs)) / max(count, 1))


@dataclass(frozen=True)
class Aligner:
    """``threshold`` is the mean Hamming distance, in bits a step, under which two stretches match."""

    threshold: float
    speeds: np.ndarray
    motion: bool

    def align(
        self, words: np.ndarray, collection: Collection, ref: int, pivot: tuple[int, int]
    ) -> Alignment | None:
        """The best line near ``pivot``, a step of the view and one of the reference; None if none passes."""
        steps = np.arange(len(words)) - pivot[0]
        paths = np.rint(self.speeds[:, None] * steps).astype(np.int64) + pivot[1] + _SHIFTS[0]
        first = int(paths.min())
        rows = read_rows(collection, SEQUENCE, ref, first, int(paths.max()) + len(_SHIFTS), rate=FPS)
        if rows is None:
            return None
        paths -= first
        totals = line_scores(
            words, np.ascontiguousarray(rows.T), paths, len(_SHIFTS), self.threshold, self.motion
        )
        totals[1:] *= _OTHER_SPEED
        path, shift = np.unravel_index((totals * _SHIFT_PREFERENCE).argmax(), totals.shape)

        theirs = rows[paths[path] + shift]
        shown = present(words) & present(theirs)
        scores = shown * (1 - np.bitwise_count(words[:, 0] ^ theirs[:, 0]) / self.threshold)
        span = range(*best_run(scores)[1:])
        steps = span.start + np.flatnonzero(shown[span.start : span.stop])
        weights = _novelty(words[steps])
        score = weights @ scores[steps] / (weights.sum() + SPAN)
        if score <= 0:
            return None
        if self.motion:
            score *= _motion_agreement(words[steps], theirs[steps])
        speed = float(self.speeds[path])
        offset = (pivot[1] + _SHIFTS[shift] + LAG - speed * (pivot[0] + LAG)) / FPS
        return Alignment(float(offset), speed, float(score), scores.astype(np.float32), span)


def _novelty(words: np.ndarray) -> np.ndarray:
    """What agreement at each step is worth: 1 while the picture moves.

    A frozen picture is one coincidence however long it is shown, so its steps add up to about a second.
    """
    steps = np.arange(len(words))
    age = steps - np.maximum.accumulate(np.where(moving(words), steps, 0))
    return 1 / (1 + age / SPAN) ** 2


def _motion_agreement(query: np.ndarray, ref: np.ndarray) -> float:
    """Near 1 if the same blocks of two aligned stretches move the same way, and near 0 for two takes."""
    ours, theirs = moving(query), moving(ref)
    masks = [ours & theirs, ours & theirs & (query[:, 1] ^ ref[:, 1]), ours & ~theirs, theirs & ~ours]
    both, against, *lone = np.bitwise_count(masks).sum(axis=1).tolist()
    alike = both - CONFLICT_COST * against + _PRIOR_AGREEMENT * _PRIOR_BLOCKS
    total = both + _ONE_SIDED_COST * sum(lone) + _TWO_SIDED_COST * min(lone) + _PRIOR_BLOCKS
    return max(alike / total, _LEAST_AGREEMENT)
