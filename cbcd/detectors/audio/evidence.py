"""From the agreement of detail bits along a line to a log-likelihood ratio for each step."""

from dataclasses import dataclass

import numpy as np

from cbcd.core.timeline import Line
from cbcd.detectors.audio.alignment import Stretch
from cbcd.detectors.audio.detail import ROW_TICKS, ZONES, Detail
from cbcd.detectors.audio.spectrum import FRAMES_PER_STEP
from cbcd.detectors.runs import run_sums

HOPELESS = 10.0
"""Nats that chance gives now and then, so that a run with fewer is not worth a closer look."""

_REDUNDANCY = 1.6
"""Bits of unrelated noise vary like this many times fewer independent ones: bands and frames overlap."""

_LASTING_ROWS, _BROAD_BANDS, _SHAPED_REDUNDANCY = 2, 3, 15.0
"""Bits *last* if they are as that many rows before, as in a vowel or a note, and are *broad* if they are as
that many bands higher, as at an onset. Each adds up to so much redundancy, but only if both sides have it:
against noise, every bit of a held note is a fresh test."""

_CLARITIES = np.array([0.0, 0.1, 0.2, 0.35, 0.55, 0.8], np.float32)[:, None]
"""How far a zone of a copy may correlate with its original during one step. Under other sound it is 0."""

_CLEARER = np.array([[2.0, 0.8, 0.7], [2.0, 0.6, 0.15]], np.float32)
"""A column is a *regime*: the copy is clean, mixed with other sound, or heard only in that sound's pauses.
Each clarity is this many times as likely as the one before: in quiet bits and, below, in the others."""

_PRIORS = _CLEARER[..., None] ** np.arange(len(_CLARITIES), dtype=np.float32)
_PRIORS /= _PRIORS.sum(axis=2, keepdims=True)

_COVERED = np.array([0.05, 0.4, 0.4])[:, None]
"""In each regime, the chance that a whole step of the copy shows nothing."""

_HANDICAPS = np.array([0.0, 5.0, 5.0])
"""Nats by which a regime must beat the clean one, which leaves chance the least room beside a copy."""

_MOST = 5.0
"""Nats that one step may give, so that a shared onset proves little."""


@dataclass(frozen=True)
class Comparison:
    """The live reference rows ``at`` which a line meets a query of ``length`` steps.

    Each has its query step and, as uint64 words, the bits that are ``counted``, that are ``wrong``, and that
    are ``quiet`` in the query. ``unlike`` is ``(4, rows)``: the bits that don't last, in the query and in the
    reference, then those that aren't broad.
    """

    length: int
    at: np.ndarray
    steps: np.ndarray
    counted: np.ndarray
    wrong: np.ndarray
    quiet: np.ndarray
    unlike: np.ndarray

    @classmethod
    def along(cls, line: Line, query: Detail, ref: Stretch) -> "Comparison":
        frames = ref.frames(line)
        at = np.flatnonzero((frames >= 0) & (frames < len(query.bits)) & (ref.rows != 0))
        frames = frames[at]
        bits, rows = query.bits[frames], ref.rows[at]
        neighbours = [
            query.bits.take(frames - _LASTING_ROWS * ROW_TICKS, mode="clip"),
            ref.rows.take(at - _LASTING_ROWS, mode="clip"),
            bits >> _BROAD_BANDS,
            rows >> _BROAD_BANDS,
        ]
        return cls(
            length=len(query.bits) // FRAMES_PER_STEP,
            at=at,
            steps=frames // FRAMES_PER_STEP,
            counted=query.sure[frames],
            wrong=bits ^ rows,
            quiet=query.quiet[frames],
            unlike=np.array([bits, rows] * 2) ^ neighbours,
        )

    def weigh(self) -> np.ndarray:
        """The nats of each step, in the regime that gives the best run; see `SoundTrace`.

        A clean copy ends where its bits stop agreeing; one that comes and goes may only be covered there.
        """
        parts = self.counted & np.array([self.quiet, ~self.quiet])
        tallies = self._tally(np.concatenate([parts, parts & self.wrong, self.counted & self.unlike]))
        counted, wrong, lasting, broad = tallies.reshape(4, 2, 1, -1)
        total = counted.sum(axis=0)
        query, ref = 1 - 2 * np.stack([lasting, broad], axis=1) / np.maximum(total, 1)
        redundancy = _REDUNDANCY + _SHAPED_REDUNDANCY * np.maximum(query * ref, 0).sum(axis=0)
        likelihood = np.exp(_CLARITIES / redundancy * ((1 - _CLARITIES / 2) * counted - 2 * wrong))
        ratios = (_PRIORS @ likelihood).reshape(2, len(_COVERED), ZONES, -1).prod(axis=(0, 2), dtype=float)
        regimes = np.minimum(np.log(_COVERED + (1 - _COVERED) * ratios), _MOST)
        regimes *= total.reshape(ZONES, -1).any(axis=0)
        evidence: np.ndarray = regimes[np.argmax(run_sums(regimes).max(axis=1) - _HANDICAPS)]
        return evidence.astype(np.float32)

    def agreement(self) -> np.ndarray:
        """The share of counted bits that are equal at each step; NaN if there are none."""
        counted, wrong = (
            np.bincount(self.steps, np.bitwise_count(words), self.length)
            for words in (self.counted, self.counted & self.wrong)
        )
        return 1 - np.divide(wrong, counted, out=np.full(self.length, np.nan, np.float32), where=counted > 0)

    def _tally(self, words: np.ndarray) -> np.ndarray:
        """From words ``(..., rows)`` to ``(..., zones, length)``: how many bits are set at each step."""
        counts = np.bitwise_count(words.view(np.uint16)).astype(np.uint16).view(np.uint64)
        firsts = np.flatnonzero(np.diff(self.steps, prepend=-1))
        sums = np.zeros((*words.shape[:-1], self.length, 1), np.uint64)
        # A word's four counts are added at once, each in its own 16 bits.
        sums[..., self.steps[firsts], 0] = np.add.reduceat(counts, firsts, axis=-1)
        return sums.view(np.uint16).swapaxes(-1, -2).astype(np.float32, order="C")
