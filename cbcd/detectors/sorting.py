"""Counting sorts. Hits are many and their keys are small, so these beat numpy's sorts several times over."""

import numpy as np

from cbcd.core.kernels import kernel


def grouped(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of small whole ``keys``, none negative, and where each value starts in that order.

    Rows with the key ``k`` are ``order[starts[k] : starts[k + 1]]``.
    """
    keys = np.ascontiguousarray(keys, np.int32)
    if keys.min(initial=0) < 0:
        raise ValueError("keys must not be negative")
    return _group(keys, int(keys.max(initial=-1)) + 1)


def lexical_order(*columns: np.ndarray) -> np.ndarray:
    """As `numpy.lexsort`, where the last column counts most, for keys that `grouped` takes."""
    order = grouped(columns[0])[0]
    for keys in columns[1:]:
        order = order[grouped(keys[order])[0]]
    return order


@kernel("i4[:] i8")
def _group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    starts, order = np.zeros(count + 2, np.int64), np.empty(len(keys), np.int64)
    for key in keys:
        starts[key + 2] += 1
    for key in range(count):
        starts[key + 2] += starts[key + 1]
    for row in range(len(keys)):
        order[starts[keys[row] + 1]] = row
        starts[keys[row] + 1] += 1
    return order, starts[: count + 1]
