"""A failure at every write, sync, rename and deletion of add, remove and compact."""

import errno
import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from cbcd import StoreError
from cbcd.engine import adding
from tests.engine.text_media import holds, ids

OLD = {"changes.mp4": (1, 20), "stays.mp4": (2, 10), "third.mp4": (6, 10)}
NEW = {**OLD, "changes.mp4": (3, 250), "new.mp4": (4, 10)}
KEPT = {name: spec for name, spec in OLD.items() if name != "changes.mp4"}


class Killed(BaseException):
    pass


FAULTS = {
    # What is raised, and whether all that follows fails too, as it does when no clean-up gets to run.
    "kill": (Killed(), True),
    "ctrl-c": (KeyboardInterrupt(), False),
    "full disk": (OSError(errno.ENOSPC, "No space left on device"), False),
}


class Faults:
    """Counts the operations on disk while ``left`` is set, and fails when it runs out."""

    def __init__(self, monkeypatch, error, lasting):
        self.error, self.lasting, self.left, self.struck = error, lasting, None, False
        for name in ("fsync", "replace", "unlink", "mkdir"):
            monkeypatch.setattr(os, name, self.guarded(getattr(os, name)))
        real_open = Path.open

        def open_file(path, mode="r", *arguments, **options):
            file = real_open(path, mode, *arguments, **options)
            return _FailingFile(file, self) if mode == "xb" else file

        monkeypatch.setattr(Path, "open", open_file)

    def step(self):
        if self.left is not None:
            self.left -= 1
            if self.left == -1 or (self.left < 0 and self.lasting):
                self.struck = True
                raise self.error

    def guarded(self, operation):
        def call(*arguments, **options):
            if not str(arguments[0]).endswith(".lock"):  # The system frees the lock of a killed process.
                self.step()
            return operation(*arguments, **options)

        return call

    def interrupts(self, action, step):
        self.left, self.struck = step, False
        try:
            action()
        except (Killed, KeyboardInterrupt, StoreError):
            assert self.struck
        finally:
            self.left = None
        return self.struck


class _FailingFile:
    def __init__(self, file, faults):
        self._file, self._faults = file, faults

    def write(self, content):
        content = bytes(content)
        self._file.write(content[: len(content) // 2])
        self._faults.step()
        self._file.write(content[len(content) // 2 :])
        return len(content)

    def __getattr__(self, name):
        return getattr(self._file, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()


@pytest.fixture(params=FAULTS)
def interrupted(request, media, monkeypatch):
    """For each step of an action, a copy of the index of OLD on which it failed at that step."""
    monkeypatch.setattr(adding, "COMMIT_SECONDS", 0)
    for name, spec in OLD.items():
        media.write(name, *spec)
    media.index().add(media.footage)
    faults = Faults(monkeypatch, *FAULTS[request.param])

    def each_step(action, *, fresh=False):
        for step in count():
            index = media.index("trial")
            shutil.rmtree(index.path, ignore_errors=True)
            if not fresh:
                shutil.copytree(media.index().path, index.path)
            if not faults.interrupts(lambda index=index: action(index), step):
                assert step > 5
                return
            yield index

    return each_step


def assert_clean(index):
    assert index.verify() == []
    assert not [*index.path.rglob("*.tmp"), *(index.path / ".drafts").iterdir()]


def test_an_interrupted_add_keeps_whole_videos_and_finishes_next_time(media, interrupted):
    for name in ("changes.mp4", "new.mp4"):
        media.write(name, *NEW[name])
    states, seen = [OLD, {**OLD, "new.mp4": NEW["new.mp4"]}, NEW], set()
    for index in interrupted(lambda index: index.add(media.footage)):
        assert index.verify() == []
        seen.add([holds(index, state) for state in states].index(True))
        index.add(media.footage)
        assert holds(index, NEW)
        assert_clean(index)
    assert seen == {0, 1, 2}


def test_an_interrupted_creation_finishes_next_time(media, interrupted):
    for index in interrupted(lambda index: index.add(media.footage / "stays.mp4"), fresh=True):
        index.add(media.footage / "stays.mp4")
        assert holds(index, {"stays.mp4": OLD["stays.mp4"]})
        assert_clean(index)


def test_an_interrupted_remove_removes_all_or_nothing(interrupted):
    for index in interrupted(lambda index: index.remove(["changes.mp4", "third.mp4"])):
        assert index.verify() == []
        assert holds(index, OLD) or holds(index, {"stays.mp4": OLD["stays.mp4"]})
        index.remove(set(ids(index)) - {"stays.mp4"})
        assert_clean(index)


def test_an_interrupted_compact_loses_nothing(media, interrupted):
    media.index().remove("changes.mp4")
    for index in interrupted(lambda index: index.compact()):
        assert index.verify() == []
        assert holds(index, KEPT)
        index.compact()
        assert holds(index, KEPT)
        assert len(list((index.path / "segments").iterdir())) == 1
        assert_clean(index)


def test_a_long_file_resumes_where_it_stopped_and_is_invisible_until_then(media, monkeypatch):
    monkeypatch.setattr(adding, "COMMIT_SECONDS", 0)
    media.write("film.mp4", 1, 600)

    def stop_late(done, total):
        if done > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        media.index().add(media.footage, progress=stop_late)
    assert holds(media.index(), {})
    media.index().compact()
    media.calls.clear()
    media.index().add(media.footage)
    assert media.calls == [("film.mp4", 360), ("film.mp4", 480)]
    assert holds(media.index(), {"film.mp4": (1, 600)})
