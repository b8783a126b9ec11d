from dataclasses import replace

import numpy as np
import pytest

from cbcd.core.fingerprints import Fingerprints, Postings
from cbcd.detectors.local import scanning
from cbcd.store.memory import collect
from tests.detectors.local.quantiser import PROBES, QUANTISER, QUERIES, entries
from tests.detectors.pictures import squared_distances

RNG = np.random.default_rng(1)
# Short lists are decoded a posting at a time, and long ones through a table of distances.
CELLS = RNG.permutation(np.repeat(np.arange(3, dtype=np.int32), [10, 2 * scanning._TABLE_WORTH - 2, 900]))
CODES = RNG.integers(256, size=(len(CELLS), 8), dtype=np.uint8)


def table(rows, hidden=()):
    """A posting's tick is its row, and its reference that row's remainder by 3."""
    videos = {}
    for ref in range(3):
        own = rows[rows % 3 == ref]
        videos[str(ref)] = [
            Fingerprints(0, 60, {"local": Postings(CELLS[own].astype("u4"), own.astype("u4"), CODES[own])})
        ]
    return collect(videos).without(hidden).tables("local")[0]


def search(tables, distance=2.0, most=5, limit=10_000):
    hits, found = scanning.nearest_postings(
        QUANTISER, tables, QUERIES, PROBES, distance=distance, most=most, limit=limit, width=8
    )
    return sorted(zip(hits.rows, hits.ticks, np.rint((512 * found) ** 2), strict=True))


@pytest.mark.parametrize(
    ("distance", "most", "limit", "hidden"),
    [(2, 1000, 9999, ()), (2, 3, 9999, ()), (0.52, 1000, 9999, ()), (2, 3, 9999, (1,)), (2, 3, 200, ())],
)
@pytest.mark.parametrize("segments", [1, 2, scanning._SEGMENTS + 2])
def test_search_equals_brute_force_over_the_decoded_postings(distance, most, limit, hidden, segments):
    rows = np.arange(len(CELLS))
    books = np.array([[entries(cell, part) for part in range(8)] for cell in range(4)])
    exact = squared_distances(QUERIES, books[CELLS[:, None], np.arange(8), CODES].reshape(-1, 128))
    counted = ~np.isin(rows % 3, hidden) & (np.bincount(CELLS)[CELLS] <= limit)
    exact[~(counted & (PROBES[:, :, None] == CELLS).any(1))] = np.inf
    near = exact <= np.minimum(np.sort(exact)[:, [most - 1]], (512 * distance) ** 2)
    tables = [table(part, hidden) for part in np.array_split(rows, segments)]
    assert near.sum() > 50
    assert search(tables, distance, most, limit) == list(zip(*np.nonzero(near), exact[near], strict=True))


@pytest.mark.parametrize("hidden", [(), (1,)])
def test_a_posting_whose_position_is_damaged_is_passed_over(monkeypatch, hidden):
    whole = table(np.arange(200), hidden)
    damaged = replace(whole, positions=np.where(whole.positions % 2, 2**32 - 1, whole.positions))
    expected = [hit for hit in search([whole], most=200) if hit[1] % 2 == 0]
    assert search([damaged], most=200) == expected != []
    # As plain Python, the kernels raise IndexError where compiled code would read on.
    for name in ("_scan_short", "_scan_long", "_counts", "_keep"):
        monkeypatch.setattr(scanning, name, getattr(scanning, name).py_func)
    assert search([damaged], most=200) == expected
