"""Localisation: which stretch of the query a candidate's frame scores stand for."""

from itertools import pairwise

import numpy as np

from cbcd.core.kernels import kernel

Run = tuple[int, int, int]

_NEIGHBOURING = 10
"""Steps between two runs that follow each other."""
_LEAST_SHARE = 0.5
"""Of a run's gain, what its neighbour's row must have there to take it over."""


def best_segment(scores: np.ndarray, *, alpha: float, beta: float) -> tuple[int, int]:
    """First and last (exclusive) step of the segment with the greatest ``sum / sqrt(length + alpha + beta)``.

    This is equation 3 of Uchida et al. (section 5.2), searched by brute force on running sums.
    """
    sums = np.concatenate([[0], np.cumsum(scores, dtype=np.float64)])
    lengths = np.arange(len(sums)) - np.arange(len(sums))[:, None]
    value = np.where(
        lengths > 0, (sums - sums[:, None]) / np.sqrt(np.maximum(lengths, 1) + alpha + beta), -np.inf
    )
    first, last = np.unravel_index(value.argmax(), value.shape)
    return int(first), int(last)


def best_runs(gains: np.ndarray, cost: float) -> list[Run]:
    """``(row, first, last)`` of the runs with the greatest total gain, when each run has that ``cost``.

    ``gains`` is ``(rivals, steps)``, and a step goes to one rival at most.
    """
    owners = _owners(np.ascontiguousarray(gains, np.float64), cost)
    edges = np.flatnonzero(np.diff(owners, prepend=-2, append=-2)).tolist()
    return [(int(owners[a]), a, b) for a, b in pairwise(edges) if owners[a] >= 0]


def without_detours(runs: list[Run], gains: np.ndarray, most_loss: float) -> list[Run]:
    """Gives a run to its neighbour's row if that fits there too, and loses less than ``most_loss``.

    Where a reference repeats a shot, a part of a copy may happen to fit the other time a little better.
    """
    while True:
        merges = [
            (own - other, at, (row, one[1], two[2]))
            for at, (one, two) in enumerate(pairwise(runs))
            if two[1] - one[2] <= _NEIGHBOURING
            for row, (taken, first, last) in ((one[0], two), (two[0], one))
            for own, other in [gains[[taken, row], first:last].sum(1)]
            if other >= _LEAST_SHARE * own and (taken != row or one[2] == two[1])
        ]
        loss, at, merged = min(merges, default=(most_loss, 0, (0, 0, 0)))
        if loss >= most_loss:
            return runs
        runs = [*runs[:at], merged, *runs[at + 2 :]]


@kernel("f8[:,:] f8")
def _owners(gains: np.ndarray, cost: float) -> np.ndarray:
    """Viterbi over the rivals and, last, nobody (-1). Ties go to nobody, then to the earlier rival."""
    rivals, steps = gains.shape
    totals, came_from = np.full(rivals + 1, -np.inf), np.empty((steps, rivals + 1), np.int64)
    leader, totals[rivals] = rivals, 0
    for step in range(steps):
        lead = totals[leader]
        for state in range(rivals + 1):
            entering = lead - (cost if state < rivals else 0)
            came_from[step, state] = state if totals[state] > entering else leader
            totals[state] = max(totals[state], entering) + (gains[state, step] if state < rivals else 0)
        leader = rivals
        for state in range(rivals):
            leader = state if totals[state] > totals[leader] else leader
    owners = np.empty(steps, np.int64)
    for step in range(steps - 1, -1, -1):
        owners[step] = leader if leader < rivals else -1
        leader = came_from[step, leader]
    return owners
