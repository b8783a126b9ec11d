"""What an index holds depends on its videos alone, not on how it came to hold them."""

import os
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from cbcd.engine import adding
from cbcd.store import merge, tiers
from tests.engine.text_media import TextMedia, chunks_of, holds, ids
from tests.store.prints import contents, expected

NAMES = st.sampled_from([f"{letter}.mp4" for letter in "abcdef"])
SPECS = st.tuples(st.integers(0, 5), st.sampled_from([1, 59, 61, 250]))


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
        self.patch.setattr(os, "fsync", lambda descriptor: None)
        # So small that several tiers, full segments and merges in many blocks all occur.
        self.patch.setattr(tiers, "SMALL_SECONDS", 5)
        self.patch.setattr(tiers, "FULL_SECONDS", 600)
        self.patch.setattr(merge, "BLOCK_ROWS", 8)
        self.media, self.videos = TextMedia(Path(self.folder.name), self.patch), {}
        self.index = self.media.index()
        self.index.add([])

    @rule(
        files=st.dictionaries(NAMES, SPECS, min_size=1, max_size=3),
        jobs=st.integers(1, 3),
        eager=st.booleans(),
    )
    def add(self, files, jobs, eager):
        self.patch.setattr(adding, "COMMIT_SECONDS", 0 if eager else 100)
        self.media.index(jobs=jobs).add([self.media.write(name, *spec) for name, spec in files.items()])
        self.videos |= files

    @precondition(lambda self: self.videos)
    @rule(data=st.data())
    def remove(self, data):
        name = data.draw(st.sampled_from(sorted(self.videos)))
        self.index.remove(name)
        (self.media.footage / name).unlink()
        del self.videos[name]

    @rule()
    def compact(self):
        self.index.compact()

    @rule()
    def reopen(self):
        self.index = self.media.index()

    @invariant()
    def holds_its_videos(self):
        assert ids(self.index) == sorted(self.videos)
        assert holds(self.index, self.videos)

    def teardown(self):
        try:
            fresh = self.media.index("fresh")
            fresh.add(self.media.footage)
            assert contents(fresh.collection()) == contents(self.index.collection())
            assert fresh.collection().durations.tolist() == self.index.collection().durations.tolist()
            assert self.index.verify() == []
        finally:
            self.patch.undo()
            self.folder.cleanup()


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=15, stateful_step_count=15)


def test_compact_erases_every_trace_of_a_removed_video(media):
    media.write("secret-name.mp4", 1)
    media.write("other.mp4", 2)
    index = media.index()
    index.add(media.footage)
    (chunk,) = chunks_of(1, 10)
    traces = [
        b"secret-name",
        chunk.sequences["thumbs"].tobytes(),
        chunk.postings["words"].payload[0].tobytes(),
    ]

    def traces_on_disk():
        stored = b"".join(path.read_bytes() for path in index.path.rglob("*") if path.is_file())
        return [trace for trace in traces if trace in stored]

    assert traces_on_disk() == traces
    index.remove("secret-name.mp4")
    index.compact()
    assert traces_on_disk() == []


def test_an_open_collection_outlives_the_segments_it_came_from(media):
    index = media.index()
    index.add([media.write("a.mp4", 1), media.write("b.mp4", 2)])
    collection = index.collection()
    before = contents(collection)
    index.remove("a.mp4")
    index.compact()
    assert contents(collection) == before


def test_readers_see_whole_states_while_two_writers_take_turns(media, monkeypatch):
    monkeypatch.setattr(adding, "COMMIT_SECONDS", 0)
    specs = {f"{number}.mp4": (number, 250) for number in range(8)}
    paths = [media.write(name, *spec) for name, spec in specs.items()]

    def write(own):
        for path in own:
            media.index().add(path)
            media.index().compact()

    writers = [threading.Thread(target=write, args=(own,)) for own in (paths[::2], paths[1::2])]
    index = media.index()
    index.add([])
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        collection = index.collection()
        assert contents(collection) == expected({name: chunks_of(*specs[name]) for name in collection.ids})
        assert index.verify() == []
    assert holds(index, specs)
