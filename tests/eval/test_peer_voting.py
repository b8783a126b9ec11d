import numpy as np
import pytest

from eval.peers.voting import Hashes, Tolerance, Voter

TOLERANCE = Tolerance(bits=31, offset=0.5, span=0.2)


def hashes(codes):
    return Hashes(np.arange(len(codes)) * 0.2, codes)


def noise(seed, count):
    return np.random.default_rng(seed).integers(0, 256, (count, 32), np.uint8)


def test_a_damaged_excerpt_is_placed_on_both_timelines_from_any_view():
    voter = Voter(
        {"a": hashes(noise(1, 100)), "none": hashes(noise(0, 0)), "b": hashes(noise(2, 100))}, TOLERANCE
    )
    excerpt = noise(2, 100)[50:75]
    excerpt[:, :2] ^= 0xFF
    views = [
        hashes(noise(3, 40)),
        hashes(noise(0, 0)),
        hashes(np.vstack([noise(4, 10), excerpt, noise(5, 5)])),
    ]
    [row] = voter.search("q", views)
    assert row.ref_id == "b"
    assert (row.query_start, row.query_end, row.ref_start, row.ref_end) == pytest.approx((2, 7, 10, 15))
    assert row.score == 25 * (1 - 16 / 32)


def test_a_still_scene_gets_one_vote_for_each_query_hash():
    still = noise(1, 1)
    [row] = Voter({"a": hashes(still.repeat(100, 0))}, TOLERANCE).search("q", [hashes(still.repeat(5, 0))])
    assert row.score == 5
