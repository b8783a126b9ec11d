"""Each odd file and a plain encoding of what a player shows of it find each other, and nothing else."""

from pathlib import Path

import pytest

from cbcd import Index, QueryFiles
from cbcd.media.write import write_video
from tests.media.oddities import ODDITIES, RATE


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """The result for each file by its id, and for each odd one the seconds and the tracks that it shows."""
    root, shown = tmp_path_factory.mktemp("formats"), {}
    (folder := root / "files").mkdir()
    for seed, (name, make) in enumerate(ODDITIES.items(), 100):
        frames, sound = make(folder / name, seed)
        write_video(folder / plain(name), frames, sound, sample_rate=RATE)
        seconds = len(sound) / RATE if frames is None else len(frames) / 25
        shown[name] = seconds, "sound" if frames is None else "picture" if sound is None else "both"
    index = Index(root / "index", jobs=1)
    summary = index.add(folder)
    assert (summary.failed, summary.partial) == ({}, {})
    queries = [QueryFiles(video.id, video.path, hidden=frozenset({video.id})) for video in index.videos()]
    return {result.query_id: result for result in index.search(queries)}, shown


def plain(name):
    return f"{Path(name).stem}.plain.mp4"


@pytest.mark.parametrize("role", ["query", "reference"])
@pytest.mark.parametrize("name", ODDITIES)
def test_it_matches_its_plain_encoding_from_start_to_end(searched, name, role):
    results, shown = searched
    query_id, ref_id = (name, plain(name)) if role == "query" else (plain(name), name)
    seconds, copied = shown[name]
    assert [copy.ref_id for copy in results[query_id].copies] == [ref_id]
    (copy,) = results[query_id].copies
    times = (copy.query_start, copy.query_end, copy.ref_start, copy.ref_end)
    assert times == pytest.approx((0, seconds, 0, seconds), abs=0.2001)
    assert (copy.copied, copy.mirrored, round(copy.rotation / 10)) == (copied, False, 0)
