"""An index of format 1 must open, whole, in every later release. Never rebuild its fixture.

The archive holds an index of two generated films with a small model trained on them, and a query: seconds 2
to 6 of the second film, mirrored and compressed.
"""

import shutil
from pathlib import Path

import pytest

import cbcd
from cbcd.edits import synthetic
from cbcd.media.write import write_video


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")
    return tmp_path


def test_it_is_sound_and_lists_its_videos(folder):
    index = cbcd.Index(folder / "index")
    assert index.verify() == []
    assert [(video.id, round(video.seconds)) for video in index.videos()] == [("one.mp4", 8), ("two.mp4", 8)]


@pytest.mark.parametrize("modality", ["global", "local", "audio", "spb"])
def test_each_modality_finds_the_copy(folder, modality):
    (result,) = cbcd.Index(folder / "index").search(folder / "query.mp4", modalities=[modality])
    best = max(result.copies + result.rejected, key=lambda copy: copy.score)
    assert (best.ref_id, best.ref_start - best.query_start) == ("two.mp4", pytest.approx(2, abs=0.15))


def test_it_can_be_added_to_and_compacted(folder):
    write_video(folder / "three.mp4", *synthetic.footage(3, 4))
    index = cbcd.Index(folder / "index")
    index.add(folder / "three.mp4")
    index.remove("one.mp4")
    index.compact()
    assert [copy.ref_id for copy in index.query(folder / "three.mp4")] == ["three.mp4"]
    (copy,) = index.query(folder / "query.mp4")
    assert (copy.ref_id, copy.copied, copy.mirrored) == ("two.mp4", "both", True)
