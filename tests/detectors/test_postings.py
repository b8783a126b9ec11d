from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from cbcd.core.fingerprints import Fingerprints, Postings
from cbcd.detectors import postings
from cbcd.detectors.postings import lookup
from cbcd.store.memory import collect

KEYS = np.array([0, 1, 2, 77, 4096, 2**31, 2**32 - 2, 2**32 - 1], np.uint32)
WANTED = np.array([*KEYS, 3, 77, 2**31 + 1], np.uint32)


def chunk(rng, start):
    keys = KEYS[np.minimum(*rng.integers(len(KEYS), size=(2, 30)))]
    rows = Postings(
        keys, rng.integers(6000, size=30, dtype="u4"), rng.integers(256, size=(30, 2), dtype="u1")
    )
    return Fingerprints(start, 60, {"words": rows})


@pytest.fixture(scope="module")
def videos():
    rng = np.random.default_rng(0)
    return {name: [chunk(rng, start) for start in (0, 60, 36_000)] for name in "abc"}


def segments(videos, hidden=()):
    """A table for each chunk's place in its video, so that every list is spread over three."""
    parts = (collect({name: [chunks[at]] for name, chunks in videos.items()}) for at in range(3))
    return [table for part in parts for table in part.without(hidden).tables("words")]


def brute_force(videos, limit, hidden):
    rows = [
        (key, ref, chunk.start * 100 + tick, bytes(payload))
        for ref, chunks in enumerate(videos.values())
        for chunk in chunks
        for key, tick, payload in zip(*vars(chunk.postings["words"]).values(), strict=True)
        if ref not in hidden
    ]
    counts = Counter(key for key, *_ in rows)
    return sorted(
        (row, *rest)
        for row, wanted in enumerate(WANTED)
        for key, *rest in rows
        if key == wanted
        if counts[key] <= limit
    )


def listed(hits):
    return sorted(zip(hits.rows, hits.refs, hits.ticks, map(bytes, hits.payload), strict=True))


@pytest.mark.parametrize("hidden", [(), (1,), (0, 1, 2)])
def test_lookup_equals_brute_force_at_every_stop_limit_in_one_segment_or_many(videos, hidden):
    whole, spread = collect(videos).without(hidden).tables("words"), segments(videos, hidden)
    for limit in range(80):
        expected = brute_force(videos, limit, hidden)
        assert listed(lookup(whole, WANTED, limit=limit)) == expected
        assert listed(lookup(spread, WANTED, limit=limit)) == expected
    assert {row for row, *_ in expected} >= set(range(len(KEYS))) or len(hidden) == 3


def test_tags_keep_the_postings_whose_payload_begins_with_a_set_bit(videos):
    tags = np.random.default_rng(2).integers(2**64, size=len(WANTED), dtype=np.uint64)
    every = brute_force(videos, 99, ())
    expected = [hit for hit in every if int(tags[hit[0]]) >> hit[3][0] % 64 & 1]
    assert listed(lookup(segments(videos), WANTED, limit=99, tags=tags)) == expected
    assert 0 < len(expected) < len(every)


def test_no_table_or_no_key_gives_no_hits_of_the_right_width(videos):
    assert lookup([], WANTED, limit=9, width=2).payload.shape == (0, 2)
    assert lookup(segments(videos), WANTED[:0], limit=9).payload.shape == (0, 2)


@pytest.mark.parametrize("part", ["keys", "positions", "directory", "shift"])
def test_a_damaged_table_is_never_read_out_of_bounds(videos, monkeypatch, part):
    rng, (table,) = np.random.default_rng(1), collect(videos).tables("words")

    def damaged():
        if part == "shift":
            return int(rng.integers(-5, 70))
        values = getattr(table, part).copy()
        places = rng.integers(len(values), size=1 + len(values) // 4)
        values[places] = rng.integers(2**32, size=len(places)) >> rng.integers(32, size=len(places))
        return values

    tables = [replace(table, **{part: damaged()}) for _ in range(40)]
    compiled = [listed(lookup([each], WANTED, limit=40)) for each in tables]
    # As plain Python, the kernels raise IndexError where compiled code would read on.
    for name, function in vars(postings).items():
        if hasattr(function, "py_func"):
            monkeypatch.setattr(postings, name, function.py_func)
    assert [listed(lookup([each], WANTED, limit=40)) for each in tables] == compiled
    assert {ref for hits in compiled for _, ref, *_ in hits} == {0, 1, 2}
