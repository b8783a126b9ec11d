import os
import subprocess
import sys
from pathlib import Path

import pytest

from cbcd.media.scan import MediaFile, find_media
from tests.media.clips import film


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text\n")


def ids(found):
    return [file.id for file in found.files]


def test_ids_are_sorted_paths_within_the_named_folder(tmp_path):
    odd = os.fsdecode(b"-\xff\n.mkv")
    make(
        tmp_path, "b/x.MP4", "a/x.mp4", "c.mp3", odd, "a/x.srt", "cover.jpg", "code.ts", "a/._x.mp4", "l.m3u8"
    )
    found = find_media([tmp_path])
    assert ids(found) == [odd, "a/x.mp4", "b/x.MP4", "c.mp3"]
    assert found.files[1] == MediaFile(tmp_path / "a/x.mp4", "a/x.mp4", tmp_path)
    assert (found.passed_over, found.errors) == (5, [])


def test_a_named_file_is_always_tried_but_only_once(tmp_path, monkeypatch):
    make(tmp_path, "a/notes.txt", "a/x.mp4")
    monkeypatch.chdir(tmp_path)
    found = find_media(["a/notes.txt", "a", "./a/x.mp4", "a/"])
    assert ids(found) == ["notes.txt", "x.mp4"]
    assert found.files[0] == MediaFile(tmp_path / "a/notes.txt", "notes.txt", None)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "m2ts", "avi", "flv"])
def test_media_is_known_by_its_content(tmp_path, suffix):
    film(tmp_path / f"a.{suffix}", 0.4).rename(tmp_path / "download")
    assert ids(find_media([tmp_path])) == ["download"]


def test_an_empty_recording_is_tried_so_that_it_is_reported(tmp_path):
    (tmp_path / "a.ts").touch()
    assert ids(find_media([tmp_path])) == ["a.ts"]


def test_links_are_followed_once(tmp_path):
    make(tmp_path, "root/z/x.mp4", "outside/y.mp4")
    root = tmp_path / "root"
    for name, target in ("alias", root / "z"), ("z/loop", root), ("out", tmp_path / "outside"), ("me", "me"):
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    found = find_media([root])
    assert (ids(found), found.errors) == (["out/y.mp4", "z/x.mp4"], [])


def test_missing_paths_and_closed_folders_are_errors(tmp_path, monkeypatch):
    make(tmp_path, "closed/x.mp4", "y.mp4")
    iterdir = Path.iterdir

    def guarded(folder):  # Permissions don't bind root, who runs the tests in containers.
        if folder.name == "closed":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", guarded)
    found = find_media([tmp_path / "gone", tmp_path])
    assert ids(found) == ["y.mp4"]
    assert found.errors == [
        (tmp_path / "gone", "no such file or directory"),
        (tmp_path / "closed", "permission denied"),
    ]


def test_scanning_loads_no_decoder():
    code = "import sys, cbcd.media.scan; sys.exit(bool({'av', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
