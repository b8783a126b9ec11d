import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest

from cbcd import DamagedIndexError, StoreError
from cbcd.store import tiers
from cbcd.store.folder import IndexFolder
from cbcd.store.snapshot import open_snapshot
from tests.engine.text_media import holds, ids

VIDEOS = {"long.mp4": (1, 200), "short.mp4": (2, 5)}


@pytest.fixture
def index(media, monkeypatch):
    """Each video in a segment of its own."""
    monkeypatch.setattr(tiers, "SMALL_SECONDS", 0)
    for name, spec in VIDEOS.items():
        media.index().add(media.write(name, *spec))
    return media.index()


def stored_files(index):
    return sorted(path for path in index.path.rglob("*") if path.is_file() and path.name != "writer.lock")


def short_segment(index):
    return min((index.path / "segments").iterdir(), key=lambda path: path.stat().st_size)


def flip(path, place=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if place is None else place] ^= 0x10
    path.write_bytes(content)


def cut(path):
    path.write_bytes(path.read_bytes()[:-1])


def test_verify_finds_a_flipped_byte_anywhere_and_opening_never_crashes(index):
    assert len(stored_files(index)) == 6
    for path in stored_files(index):
        size = path.stat().st_size
        for place in {*range(100), *range(size - 16, size), *np.random.default_rng(0).integers(0, size, 40)}:
            flip(path, place)
            assert [problem.file for problem in index.verify()] == [path]
            with suppress(DamagedIndexError):
                index.collection().tables("words")
            flip(path, place)
    assert index.verify() == []


@pytest.mark.parametrize("harm", [flip, cut, lambda path: path.write_bytes(b""), lambda path: path.unlink()])
@pytest.mark.parametrize("number", range(6))
def test_repair_restores_any_one_file(index, harm, number):
    harm(path := stored_files(index)[number])
    (problem,) = index.verify()
    assert problem.file == path
    assert "--repair" in problem.remedy
    index.repair()
    assert index.verify() == []
    assert holds(index, VIDEOS)


def test_only_the_videos_of_a_damaged_segment_are_named_and_read_again(media, index):
    flip(short_segment(index))
    assert [problem.videos for problem in index.verify()] == [("short.mp4",)]
    media.calls.clear()
    index.repair()
    assert media.calls == [("short.mp4", 0)]


def test_a_lost_video_stays_on_record_until_its_file_turns_up(media, index):
    flip(short_segment(index))
    moved = media.footage.rename(media.root / "elsewhere")
    index.repair()
    assert [video.status for video in index.videos()] == ["ok", "lost"]
    assert [problem.videos for problem in index.verify()] == [("short.mp4",)]
    assert holds(index, {"long.mp4": VIDEOS["long.mp4"]})
    index.add(moved)
    assert index.verify() == []
    assert holds(index, VIDEOS)


def test_merging_never_gives_damage_a_fresh_checksum(index):
    flip(short_segment(index), 600)
    with pytest.raises(DamagedIndexError):
        index.compact()
    assert index.verify()


@pytest.mark.parametrize("harm", [cut, lambda path: path.unlink()])
def test_a_mapped_segment_that_is_cut_or_deleted_is_noticed_before_it_is_read(index, harm):
    snapshot = open_snapshot(IndexFolder(index.path))
    assert snapshot.is_current()
    harm(short_segment(index))
    assert not snapshot.is_current()
    with pytest.raises(DamagedIndexError):
        index.collection()


def test_without_any_catalogue_the_segments_are_left_alone(media, index):
    for path in index.path.glob("*.sqlite"):
        path.unlink()
    before = stored_files(index)
    for action in (index.repair, index.compact, lambda: index.add(media.footage)):
        with pytest.raises(DamagedIndexError):
            action()
    assert stored_files(index) == before
    assert "backup" in index.verify()[0].remedy


def test_a_newer_format_is_refused_and_not_repaired(index):
    with closing(sqlite3.connect(index.path / "catalogue.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM videos").fetchone() == (2,)
        database.execute("PRAGMA user_version = 2")
    for action in (index.videos, index.verify, index.repair):
        with pytest.raises(StoreError, match="has format 2, and this cbcd reads format 1"):
            action()


def test_reading_writes_nothing(index):
    def listing():
        return {path: path.stat().st_mtime_ns for path in (index.path, *index.path.rglob("*"))}

    before = listing()
    assert (ids(index), index.verify(), holds(index, VIDEOS)) == (list(VIDEOS), [], True)
    assert listing() == before
