import logging
import os
import shutil

import pytest

from cbcd import UsageError
from tests.engine.text_media import holds, ids


@pytest.fixture
def index(media):
    media.write("a.mp4", 1)
    media.write("sub/b.mp4", 2)
    media.index().add(media.footage)
    media.calls.clear()
    return media.index()


def test_ids_are_paths_within_the_named_folder_or_else_file_names(media, index):
    index.add(media.write("deep/er/c.mp4", 3))
    assert ids(index) == ["a.mp4", "c.mp4", "sub/b.mp4"]


def test_unchanged_and_merely_touched_files_are_not_read_again(media, index):
    os.utime(media.footage / "a.mp4", (0, 0))
    assert index.add(media.footage).unchanged == ["a.mp4", "sub/b.mp4"]
    assert media.calls == []


def test_new_content_is_indexed_again_even_with_the_old_size_and_date(media, index):
    before = (media.footage / "a.mp4").stat()
    os.utime(media.write("a.mp4", 7), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.add(media.footage).updated == ["a.mp4"]
    assert holds(index, {"a.mp4": (7, 10), "sub/b.mp4": (2, 10)})


def test_the_old_version_stays_if_the_new_one_is_unreadable(media, index):
    (media.footage / "a.mp4").write_text("junk")
    assert index.add(media.footage).failed == {media.footage / "a.mp4": "not a video"}
    assert holds(index, {"a.mp4": (1, 10), "sub/b.mp4": (2, 10)})


def test_a_file_that_changes_while_it_is_read_is_not_listed(media, index):
    path = media.write("growing.mp4", 3)
    summary = index.add(path, progress=lambda done, total: done and media.write(path.name, 3, 100))
    assert "changed" in summary.failed[path]
    assert path.name not in ids(index)


def test_a_moved_folder_and_a_moved_index_keep_working(media, index):
    moved = media.footage.rename(media.root / "elsewhere")
    index.path.rename(media.root / "new home")
    index = media.index("new home")
    assert index.add(moved, prune=True).moved == ["a.mp4", "sub/b.mp4"]
    assert [video.path for video in index.videos()] == [str(moved / "a.mp4"), str(moved / "sub/b.mp4")]
    assert media.calls == []


def test_a_renamed_file_takes_its_new_name(media, index):
    (media.footage / "a.mp4").rename(media.footage / "z.mp4")
    assert index.add(media.footage).moved == ["z.mp4"]
    assert holds(index, {"z.mp4": (1, 10), "sub/b.mp4": (2, 10)})


def test_a_second_copy_is_a_video_of_its_own(media, index):
    media.write("twin.mp4", 1)
    assert index.add(media.footage).added == ["twin.mp4"]


def test_a_folder_named_through_a_link_is_not_indexed_twice(media, index):
    (media.root / "link").symlink_to(media.footage)
    assert len(index.add(media.root / "link").unchanged) == 2


def test_a_clash_puts_the_folder_in_front_and_keeps_it_after_a_move(media, index, caplog):
    media.write("x/day/a.mp4", 3)
    media.write("y/day/a.mp4", 4)
    with caplog.at_level(logging.WARNING):
        index.add([media.footage / "x/day", media.footage / "y/day"])
    assert "gets the id day/a.mp4" in caplog.text
    moved = media.footage.rename(media.root / "elsewhere")
    index.add([moved / "y/day", moved / "x/day"])
    assert holds(
        index, {"a.mp4": (1, 10), "sub/b.mp4": (2, 10), "day/a.mp4": (3, 10), "y/day/a.mp4": (4, 10)}
    )


def test_only_prune_forgets_a_deleted_file(media, index):
    shutil.rmtree(media.footage / "sub")
    assert index.add(media.footage).pruned == []
    assert index.add(media.footage, prune=True).pruned == ["sub/b.mp4"]
    assert holds(index, {"a.mp4": (1, 10)})


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_prune_spares_a_folder_that_is_unmounted(media, index, mount_point_stays):
    shutil.rmtree(media.footage)
    if mount_point_stays:
        media.footage.mkdir()
    index.add(media.footage, prune=True)
    assert ids(index) == ["a.mp4", "sub/b.mp4"]


def test_prune_spares_a_disk_that_was_mounted_inside_the_folder(media, monkeypatch):
    media.write("a.mp4", 1)
    on_disk = media.write("disk/b.mp4", 2)
    with monkeypatch.context() as mounted:
        mounted.setattr(os.path, "ismount", lambda path: str(path) in ("/", str(on_disk.parent)))
        media.index().add(media.footage)
    on_disk.unlink()
    assert media.index().add(media.footage, prune=True).pruned == []


def test_any_name_survives_the_catalogue(media):
    names = [
        "-dash.mp4",
        "line\nbreak.mp4",
        os.fsdecode(b"latin\xe9.mp4"),
        "it's; DROP TABLE.mp4",
        "日本.mp4",
    ]
    media.index().add([media.write(name, seed) for seed, name in enumerate(names)])
    assert ids(media.index()) == sorted(names)


def test_removing_an_unknown_id_removes_nothing(index):
    with pytest.raises(UsageError, match=r"b\.mp4; the nearest is"):
        index.remove(["a.mp4", "b.mp4"])
    assert len(index.videos()) == 2


@pytest.mark.parametrize("name", ["notes.txt", "model/spb.npz"])
def test_a_folder_that_holds_something_else_is_left_alone(media, name):
    (own := media.root / "mine" / name).parent.mkdir(parents=True)
    own.write_text("precious")
    with pytest.raises(UsageError, match="holds other files"):
        media.index("mine").add(media.write("a.mp4", 1))
    assert [path for path in (media.root / "mine").rglob("*") if path.is_file()] == [own]


def test_nothing_but_adding_real_files_creates_an_index(media):
    index = media.index()
    for action in (index.videos, index.compact, index.verify, index.repair, lambda: index.query("a.mp4")):
        with pytest.raises(UsageError, match="no index"):
            action()
    assert index.add(media.root / "mistyped").failed
    assert not index.path.exists()
