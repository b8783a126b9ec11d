"""From the agreement of detail bits along a line to a log-likelihood ratio for each step."""

import numpy as np

from cbcd.detectors.audio.alignment import Line, Stretch
from cbcd.detectors.audio.detail import ZONES, Detail
from cbcd.detectors.audio.spectrum import FRAMES_PER_STEP

_REDUNDANCY = 2.6
"""Bits of unrelated sound vary like this many times fewer independent ones: bands and frames overlap."""

_CLARITIES = np.array([0.0, 0.2, 0.45, 0.75], np.float32)[:, None, None]
"""How far a copy's zone may correlate with its original, each as likely. Under other sound it is 0."""

_MOST = 6.0
"""Nats that one step may give, so that a shared onset proves little."""

_MATCHED = 2.0
"""Nats from which a step counts as heard."""

_COVERED = (0.1, 0.6)
"""The least and the greatest chance that a step of a copy is wholly covered by other sound."""


def weigh(query: Detail, ref: Stretch, line: Line) -> tuple[np.ndarray, np.ndarray]:
    """Evidence in nats and the share of equal bits, for each step of the query; see `SoundTrace`."""
    steps, frames = len(query.bits) // FRAMES_PER_STEP, ref.frames(line)
    compared = (frames >= 0) & (frames < len(query.bits)) & (ref.rows != 0)
    frames, rows = frames[compared], ref.rows[compared]
    sure = query.sure[frames]
    counted, wrong = (_tally(words, frames, steps) for words in (sure, (query.bits[frames] ^ rows) & sure))

    likelihood = np.exp(_CLARITIES * (counted - 2 * wrong - _CLARITIES / 2 * counted) / _REDUNDANCY)
    ratio = likelihood.mean(axis=0).prod(axis=0, dtype=float)
    covered = _covered_share(ratio)
    evidence = np.minimum(np.log(covered + (1 - covered) * ratio), _MOST)
    total = counted.sum(axis=0)
    evidence[total == 0] = 0
    agreement = 1 - np.divide(wrong.sum(axis=0), total, out=np.full(steps, np.nan), where=total > 0)
    return evidence.astype(np.float32), agreement.astype(np.float32)


def best_run(evidence: np.ndarray) -> float:
    """The largest sum of neighbouring steps."""
    sums = np.cumsum(np.append(0, evidence))
    return float(np.max(sums - np.minimum.accumulate(sums)))


def _tally(words: np.ndarray, frames: np.ndarray, steps: int) -> np.ndarray:
    """``(zones, steps)``: set bits of words that lie at those frames."""
    sums = np.zeros(steps, np.uint64)
    # The four counts of a word are added at once, each in its own 16 bits.
    np.add.at(
        sums,
        frames // FRAMES_PER_STEP,
        np.bitwise_count(words.view(np.uint16)).astype(np.uint16).view(np.uint64),
    )
    return sums.view(np.uint16).reshape(steps, ZONES).T.astype(np.float32, order="C")


def _covered_share(ratio: np.ndarray) -> float:
    """A copy that is heard without a break ends where the bits stop agreeing; one that comes and goes may
    only be covered there. So the more often agreement is lost, the less a step without it counts against."""
    heard = ratio > np.exp(_MATCHED)
    losses = np.count_nonzero(heard[:-1] & ~heard[1:])
    return float(np.clip(3 * (losses + 1) / (np.count_nonzero(heard) + 5), *_COVERED))
