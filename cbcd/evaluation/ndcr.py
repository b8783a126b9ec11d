"""TRECVID's normalised detection cost rate: ``NDCR = PMiss + beta * RFA``.

``beta = CFA / (CMiss * Rtarget)``, and RFA is false alarms per reference hour and query hour. A score equal
to the threshold is accepted. With no true copy PMiss is 0, and with no hit location F1 is 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from cbcd.evaluation.hits import Trial, location_f1


@dataclass(frozen=True)
class Point:
    """The outcome at one threshold, which is infinite where everything is rejected."""

    threshold: float
    ndcr: float
    pmiss: float
    pmiss_interval: tuple[float, float]
    misses: int
    false_alarms: int
    f1: float


@dataclass(frozen=True)
class Sweep:
    """Counts at every threshold that changes them, from infinity down. The arrays have one length."""

    copies: int
    thresholds: np.ndarray
    misses: np.ndarray
    false_alarms: np.ndarray
    f1_sums: np.ndarray

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Sweep":
        results = [(trial.truth, trial.result) for trial in trials if trial.result]
        negated, step = np.unique([-math.inf, *(-row.score for _, row in results)], return_inverse=True)

        def accumulate(values: list[float]) -> np.ndarray:
            return np.bincount(step, weights=[0, *values]).cumsum()

        copies = sum(trial.truth is not None for trial in trials)
        return cls(
            copies=copies,
            thresholds=-negated,
            misses=copies - accumulate([truth is not None for truth, _ in results]).astype(int),
            false_alarms=accumulate([truth is None for truth, _ in results]).astype(int),
            f1_sums=accumulate([location_f1(truth, row) if truth else 0 for truth, row in results]),
        )

    @property
    def pmiss(self) -> np.ndarray:
        return self.misses / max(self.copies, 1)

    def at(self, threshold: float, false_alarm_cost: float) -> Point:
        step = np.count_nonzero(self.thresholds >= threshold) - 1
        misses = int(self.misses[step])
        return Point(
            threshold=threshold,
            ndcr=float(self._ndcr(false_alarm_cost)[step]),
            pmiss=float(self.pmiss[step]),
            pmiss_interval=rate_interval(misses, self.copies),
            misses=misses,
            false_alarms=int(self.false_alarms[step]),
            f1=float(self.f1_sums[step]) / max(self.copies - misses, 1),
        )

    def best(self, false_alarm_cost: float) -> Point:
        """The point of least NDCR; of equals, the one with the highest threshold."""
        return self.at(float(self.thresholds[self._ndcr(false_alarm_cost).argmin()]), false_alarm_cost)

    def before_first_false_alarm(self) -> Point:
        return self.best(math.inf)

    def _ndcr(self, false_alarm_cost: float) -> np.ndarray:
        return self.pmiss + self.false_alarms * np.where(self.false_alarms > 0, false_alarm_cost, 0)


def rate_interval(count: int, total: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of a rate, for independent trials."""
    low = betaincinv(count, total - count + 1, 0.025) if count else 0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1
    return float(low), float(high)
