import numpy as np
import pytest

from cbcd.core.chunk import Chunk
from cbcd.detectors.keyframes import query_keyframes, query_rate, refreshes

CHUNK = Chunk(0, 10, np.zeros((103, 1, 1), np.uint8))


@pytest.mark.parametrize("phase", range(5))
def test_some_staggered_keyframe_of_any_three_seconds_is_within_a_frame_of_the_references(phase):
    numbers = query_keyframes(CHUNK, 1, 2, staggered=True)
    apart = np.abs((numbers + phase + 2) % 5 - 2)
    assert max(apart[at : at + 3].min() for at in range(len(apart) - 2)) <= 1


@pytest.mark.parametrize("fps", [1, 2, 5, 10])
@pytest.mark.parametrize("ref_fps", [1, 2, 5, 10])
def test_each_keyframe_stays_in_its_own_step(fps, ref_fps):
    even, uneven = (query_keyframes(CHUNK, fps, ref_fps, staggered=flag) for flag in (False, True))
    assert even.tolist() == list(range(0, 103, 10 // fps))
    assert (uneven // (10 // fps)).tolist() == list(range(len(uneven)))
    assert len(even) - 1 <= len(uneven) and uneven[-1] < 103


def test_the_first_keyframe_of_every_two_seconds_refreshes():
    assert refreshes(np.array([4, 12, 24, 31, 43, 80])).tolist() == [True, False, True, False, True, True]


def test_only_a_short_query_gets_more_keyframes_and_never_fewer():
    short = Chunk(0, 8, CHUNK.frames[:80])
    assert [query_rate(chunk, 1) for chunk in (short, CHUNK, Chunk(40, 8, short.frames))] == [2, 1, 1]
    assert query_rate(short, 5) == 5
