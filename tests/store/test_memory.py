import numpy as np
import pytest

from cbcd.core.errors import StoreError
from cbcd.core.fingerprints import Fingerprints
from cbcd.store.memory import collect
from tests.store.prints import contents, expected, random_prints

VIDEOS = {"b": random_prints(1, 150), "c": random_prints(3, 7), "a": random_prints(2, 61)}


def test_a_collection_holds_exactly_what_it_was_given():
    collection = collect(VIDEOS)
    assert contents(collection) == expected(VIDEOS)
    assert collection.ids == ["a", "b", "c"]
    assert collection.durations.tolist() == [61, 150, 7]


def test_an_empty_collection_has_no_tables():
    assert contents(collect({})) == contents(collect({"blank": [Fingerprints(0, 5)]})) == []


def test_pieces_are_the_chunks_that_overlap():
    assert [start for start, _ in collect(VIDEOS).pieces("bits", 1, 60, 121)] == [60, 120]


def test_hiding_a_reference_leaves_the_original_view_alone():
    collection = collect(VIDEOS)
    assert set(collection.without([1]).tables("words")[0].page_refs) == {0, -1, 2}
    assert set(collection.tables("words")[0].page_refs) == {0, 1, 2}


@pytest.mark.parametrize("name", ["words", "hashes"])
def test_buckets_hold_about_sixteen_rows_whatever_the_keys(name):
    (table,) = collect({"a": random_prints(1, 60, rows=20_000)}).tables(name)
    assert 16 <= len(table.keys) / (len(table.directory) - 1) <= 32


def test_records_and_empty_sequences_come_back_as_they_were():
    sequences = {"records": np.array([(1.5, 2)], [("x", "f4"), ("n", "u1")]), "none": np.zeros((0, 4), "i2")}
    collection = collect({"a": [Fingerprints(0, 5, sequences=sequences)]})
    for name, original in sequences.items():
        np.testing.assert_array_equal(collection.pieces(name, 0, 0, 5)[0][1], original, strict=True)


def test_times_never_wrap():
    late = {"a": random_prints(1, 60, start=200 * 86_400)}
    assert contents(collect(late)) == expected(late)
    with pytest.raises(StoreError, match="beyond"):
        collect({"a": random_prints(1, 60, start=250 * 86_400)})
