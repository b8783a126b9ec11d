import pytest

from cbcd.store.catalogue import SegmentFile
from cbcd.store.tiers import FULL_SECONDS, due_for_merging, packed


def segment(name, seconds, key=0):
    return SegmentFile(str(name), 0, 0, {key: seconds})


def grow(additions, seconds):
    """The most segments at any time, the largest one's seconds, and how often a second was rewritten."""
    segments, most, rewritten = [], 0, 0
    for number in range(additions):
        segments.append(segment(number, seconds))
        while due := due_for_merging(segments):
            merged = sum(file.owners[0] for file in due)
            segments = [*(file for file in segments if file not in due), segment(f"{due[0].name}m", merged)]
            rewritten += merged
        most = max(most, len(segments))
    return most, max(file.owners[0] for file in segments), rewritten / (additions * seconds)


@pytest.mark.parametrize(("additions", "seconds", "allowed"), [(1000, 20, 4), (12_000, 120, 12)])
def test_single_additions_leave_few_segments_of_bounded_size(additions, seconds, allowed):
    """One for each doubling from half an hour to a full segment, besides the full ones."""
    most, largest, _ = grow(additions, seconds)
    assert most <= allowed
    assert largest <= FULL_SECONDS


def test_rewriting_grows_only_as_a_logarithm():
    assert grow(400, 3600)[2] < 8


def test_a_clip_does_not_set_off_the_rewriting_of_a_large_segment():
    assert due_for_merging([segment("large", 40 * 3600), segment("clip", 30)]) == []


def test_packing_counts_live_seconds_only():
    files = [segment(key, 0.6 * FULL_SECONDS, key) for key in range(3)]
    assert len(packed(files, {0, 1, 2})) == 3
    assert len(packed(files, {0})) == 1
