"""Each awkward real file and a plain re-encode of it find each other.

tests/media/test_awkward.py checks that what is read, and so re-encoded here, is what a player shows.
"""

from pathlib import Path

import pytest

import cbcd
from cbcd.media.read import read_clip
from cbcd.media.scan import find_media
from cbcd.media.write import write_video

# A flat picture, with silence or a steady tone: there is nothing in them to find.
BLANK = {"delayed_start", "edit_list"}


@pytest.fixture(scope="module")
def folders(shared, tmp_path_factory):
    plain = tmp_path_factory.mktemp("plain")
    for file in find_media([shared / "awkward"]).files:
        clip = read_clip(file.path, fps=25, side=320, sample_rate=16_000)
        tracks = (track if len(track) else None for track in (clip.frames, clip.sound))
        write_video(plain / f"{file.path.stem}.mp4", *tracks)
    return {"awkward": shared / "awkward", "plain": plain}


@pytest.mark.parametrize(("references", "queries"), [("awkward", "plain"), ("plain", "awkward")])
def test_they_match_at_the_same_times(folders, tmp_path, references, queries):
    index = cbcd.Index(tmp_path / "index")
    index.add(folders[references])
    results = {Path(result.query_id).stem: result for result in index.search(folders[queries])}
    assert len(results) == 25
    assert {name for name, result in results.items() if result.status != "ok"} == BLANK
    for name in results.keys() - BLANK:
        own = [copy for copy in results[name].copies if Path(copy.ref_id).stem == name]
        assert len(own) == 1, name
        (copy,), seconds = own, results[name].seconds
        assert (copy.ref_start, copy.ref_end) == pytest.approx((copy.query_start, copy.query_end), abs=0.2), (
            name
        )
        assert copy.query_end - copy.query_start > 0.8 * seconds - 0.2, name
        assert not copy.mirrored and abs(copy.rotation) < 5, name
