import numpy as np
import pytest

from cbcd.core.fingerprints import Fingerprints
from cbcd.detectors.spb.codes import quantise
from cbcd.detectors.spb.matching import as_postings, line_scores, near_codes
from cbcd.store.memory import collect


def test_neighbouring_levels_differ_in_one_bit():
    codes = quantise(np.array([[-2, -0.5, 0.5, 2]], np.float32), np.array([[-1, 0, 1]]))
    assert len(set(codes)) == 4
    assert np.bitwise_count(codes[1:] ^ codes[:-1]).tolist() == [1, 1, 1]


@pytest.mark.parametrize("segments", [[[0, 1, 2]], [[2], [1, 0]]])
def test_probing_finds_the_nearest_live_codes_however_they_are_stored(segments):
    rng, varying = np.random.default_rng(0), np.uint32(0x0F1F000F)
    stored = rng.integers(2**32, size=(3, 200), dtype=np.uint32) & varying
    codes = rng.integers(2**32, size=30, dtype=np.uint32) & varying
    videos = {
        str(ref): [Fingerprints(0, 20, {"spb": as_postings(stored[ref], np.arange(200))})] for ref in range(3)
    }
    parts = [collect({ref: videos[ref] if int(ref) in refs else [] for ref in videos}) for refs in segments]
    tables = [table for part in parts for table in part.without([1]).tables("spb")]

    flips = np.tile(np.array([1, 4], np.uint32), (len(codes), 1))
    hits, distances = near_codes(tables, codes, flips, radius=3, keep=5, limit=1000)

    expected = set()
    for row, code in enumerate(codes):
        apart = np.bitwise_count(stored ^ code)
        apart[((stored ^ code) & 0xFFFA != 0) | (np.arange(3) == 1)[:, None]] = 99
        near = np.argwhere(apart <= min(np.sort(apart, axis=None)[4], 3))
        expected |= {(row, ref, 10 * step, apart[ref, step]) for ref, step in near}
    assert len(expected) > 100
    assert sorted(zip(hits.rows, hits.refs, hits.ticks, distances, strict=True)) == sorted(expected)


@pytest.mark.parametrize("motion", [False, True])
def test_line_scores_are_the_best_of_all_stretches(motion):
    rng = np.random.default_rng(0)
    ref = rng.integers(2**32, size=(40, 3), dtype=np.uint32)
    query = ref[5:17].copy()
    query[4], ref[9:11] = 0, 0
    paths = np.array([np.arange(12), np.arange(12) * 3 // 2])

    def step_score(ours, theirs):
        if not (ours[1:].any() and theirs[1:].any()):
            return 0
        a, b = (np.subtract(*(words[1:, None] >> np.arange(32) & 1)) for words in (ours, theirs))
        alike = ((a * b > 0).sum() - 2 * (a * b < 0).sum()) / (((a != 0) | (b != 0)).sum() + 3)
        return 1 - int(ours[0] ^ theirs[0]).bit_count() / 15 + motion * alike

    def best(steps):
        scores = [step_score(*pair) for pair in zip(query, ref[steps], strict=True)]
        return max(sum(scores[first:last]) for first in range(13) for last in range(first, 13))

    expected = [[best(path + shift) for shift in range(20)] for path in paths]
    np.testing.assert_allclose(line_scores(query, ref.T.copy(), paths, 20, 15, motion), expected, atol=1e-4)
