"""From the agreement of detail bits along a line to a log-likelihood ratio for each step."""

from dataclasses import dataclass

import numpy as np

from cbcd.core.timeline import Line
from cbcd.detectors.audio.alignment import Stretch
from cbcd.detectors.audio.detail import ZONES, Detail
from cbcd.detectors.audio.spectrum import FRAMES_PER_STEP

HOPELESS = 10.0
"""Nats that chance gives now and then, so that a run with fewer is not worth a closer look."""

_REDUNDANCY = 2.2
"""Bits of unrelated noise vary like this many times fewer independent ones: bands and frames overlap."""

_LASTING_ROWS, _LASTING_REDUNDANCY = 2, 9.0
"""Where bits stay as they were that many rows before, as in a vowel or a note, so much more is added."""

_CLARITIES = np.array([0.0, 0.2, 0.45, 0.75], np.float32)[:, None, None]
"""How far a copy's zone may correlate with its original, each as likely. Under other sound it is 0."""

_MOST = 5.0
"""Nats that one step may give, so that a shared onset proves little."""

_HEARD = 2.0
"""Nats from which a step counts as heard."""

_COVERED = (0.1, 0.6)
"""The least and the greatest chance that a step of a copy is wholly covered by other sound."""


@dataclass(frozen=True)
class Comparison:
    """The live reference rows ``at`` which a line meets a query of ``length`` steps.

    Each has its query step and, as uint64 words, the bits that are ``counted``, that are ``wrong``, and that
    ``changed`` lately in the reference.
    """

    length: int
    at: np.ndarray
    steps: np.ndarray
    counted: np.ndarray
    wrong: np.ndarray
    changed: np.ndarray

    @classmethod
    def along(cls, line: Line, query: Detail, ref: Stretch) -> "Comparison":
        frames = ref.frames(line)
        at = np.flatnonzero((frames >= 0) & (frames < len(query.bits)) & (ref.rows != 0))
        frames, rows = frames[at], ref.rows[at]
        return cls(
            length=len(query.bits) // FRAMES_PER_STEP,
            at=at,
            steps=frames // FRAMES_PER_STEP,
            counted=query.sure[frames],
            wrong=query.bits[frames] ^ rows,
            changed=rows ^ ref.rows.take(at - _LASTING_ROWS, mode="clip"),
        )

    def weigh(self) -> tuple[np.ndarray, np.ndarray]:
        """Evidence in nats and the share of equal bits, for each step; see `SoundTrace`."""
        counted, wrong, changed = (self._tally(words) for words in (self.counted, self.wrong, self.changed))
        redundancy = _REDUNDANCY + _LASTING_REDUNDANCY * np.maximum(
            1 - 2 * changed / np.maximum(counted, 1), 0
        )
        likelihood = np.exp(_CLARITIES * (counted - 2 * wrong - _CLARITIES / 2 * counted) / redundancy)
        ratio = likelihood.mean(axis=0).prod(axis=0, dtype=float)
        covered = _covered_share(ratio)
        evidence = np.minimum(np.log(covered + (1 - covered) * ratio), _MOST)
        total = counted.sum(axis=0)
        evidence[total == 0] = 0
        agreement = 1 - np.divide(wrong.sum(axis=0), total, out=np.full(self.length, np.nan), where=total > 0)
        return evidence.astype(np.float32), agreement.astype(np.float32)

    def _tally(self, words: np.ndarray) -> np.ndarray:
        """``(zones, length)``: how many of the counted bits are set in ``words`` at each step."""
        counts = np.bitwise_count((words & self.counted).view(np.uint16)).astype(np.uint16)
        sums = np.zeros(self.length, np.uint64)
        # A word's four counts are added at once, each in its own 16 bits.
        np.add.at(sums, self.steps, counts.view(np.uint64))
        return sums.view(np.uint16).reshape(self.length, ZONES).T.astype(np.float32, order="C")


def best_run(evidence: np.ndarray) -> tuple[float, int, int]:
    """The largest sum of neighbouring steps, their first, and the one after their last."""
    sums = np.cumsum(np.append(0, evidence))
    last = int(np.argmax(sums - np.minimum.accumulate(sums)))
    first = int(np.argmin(sums[: last + 1]))
    return float(sums[last] - sums[first]), first, last


def _covered_share(ratio: np.ndarray) -> float:
    """A copy that is heard without a break ends where the bits stop agreeing; one that comes and goes may
    only be covered there. So the more often agreement is lost, the less a step without it counts against."""
    heard = ratio > np.exp(_HEARD)
    losses = np.count_nonzero(heard[:-1] & ~heard[1:])
    return float(np.clip(3 * (losses + 1) / (np.count_nonzero(heard) + 5), *_COVERED))
