"""The run of neighbouring steps whose scores add up to most."""

import numpy as np


def best_run(scores: np.ndarray) -> tuple[float, int, int]:
    """Its sum, its first step, and the one after its last. Of equal runs, it is the earliest and shortest."""
    sums = np.append(0, run_sums(scores))
    last = int(sums.argmax())
    return float(sums[last]), int(np.flatnonzero(sums[: last + 1] == 0)[-1]), last


def run_sums(scores: np.ndarray) -> np.ndarray:
    """Along the last axis, the largest sum of a run that ends with each step, or 0."""
    sums = scores.cumsum(axis=-1, dtype=float)
    return sums - np.minimum.accumulate(np.minimum(sums, 0), axis=-1)
