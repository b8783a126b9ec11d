"""Small generated videos with known parts in common, and an index of them."""

from functools import cache

import numpy as np
import pytest

from cbcd import Index
from cbcd.edits import synthetic
from cbcd.media.write import write_video

FPS, RATE = 10, 16_000
INTRO, STORY, SONG = 1, 2, 3


@cache
def scene(seed, seconds=12):
    return synthetic.footage(seed, seconds, fps=FPS, size=(160, 90), sample_rate=RATE)


def part(seed, start, stop, *, sound=None):
    """Those seconds of a scene, perhaps with the sound of another."""
    return scene(seed)[0][start * FPS : stop * FPS], scene(sound or seed)[1][start * RATE : stop * RATE]


def film(path, *parts):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, *map(np.concatenate, zip(*parts, strict=True)), fps=FPS, sample_rate=RATE)
    return path


class Films:
    """Three episodes with one intro, a second encoding and a clip of the first, and two uses of a song."""

    def __init__(self, root):
        self.root, self.archive, self.index = root, root / "archive", root / "index"
        opening = part(INTRO, 0, 4)
        for name, parts in {
            "episode1": [opening, part(STORY, 0, 10)],
            "episode1_again": [opening, part(STORY, 0, 10, sound=9)],
            "episode2": [opening, part(4, 0, 6)],
            "episode3": [part(5, 0, 3), opening, part(5, 3, 6)],
            "clip": [part(STORY, 3, 8, sound=10)],
            "dance": [part(6, 0, 6, sound=SONG)],
            "holiday": [part(7, 0, 6, sound=SONG)],
        }.items():
            film(self.archive / f"{name}.mp4", *parts)
        self.intro, self.song = film(root / "intro.mp4", opening), root / "song.m4a"
        write_video(self.song, None, scene(SONG)[1], sample_rate=RATE)
        Index(self.index, jobs=1).add(self.archive)


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    return _made(tmp_path_factory.getbasetemp() / "films")


@cache
def _made(root):
    """Once, though several folders of tests import the fixture."""
    return Films(root)
