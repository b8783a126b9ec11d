"""A collection in memory, and queries put together from arrays: the whole pipeline without files."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.model import PACKAGED, load_part
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS, QUERY_CHUNK, QUERY_OVERLAP, REF_CHUNK, REF_OVERLAP, SAMPLE_RATE
from cbcd.edits import synthetic
from cbcd.edits.picture import edit_picture
from cbcd.engine.pipeline import Pipeline
from cbcd.fusion.decide import decide
from cbcd.media.read import read_chunks, read_clip
from cbcd.store.memory import collect

SIZE = (320, 180)


@dataclass(frozen=True)
class Video:
    """Grey frames at FPS, and sound at SAMPLE_RATE."""

    frames: np.ndarray
    sound: np.ndarray

    @classmethod
    def generated(cls, seed, seconds):
        frames = [cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in synthetic.picture(seed, seconds, fps=FPS)]
        return cls(np.array(frames), synthetic.sound(seed, seconds, sample_rate=SAMPLE_RATE))

    @classmethod
    def silent(cls, frames):
        return cls(np.asarray(frames, np.uint8), np.zeros(len(frames) * SAMPLE_RATE // FPS, np.float32))

    @classmethod
    def read(cls, path, start, stop, *, speed=1.0):
        """With the picture alone at another speed."""
        clip = read_clip(path, start, stop, fps=FPS / speed, side=SIZE[0], sample_rate=SAMPLE_RATE)
        video = cls.silent([cv2.resize(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), SIZE) for f in clip.frames])
        return video.with_sound(clip.sound) if speed == 1 else video

    def __add__(self, other):
        return Video(np.concatenate([self.frames, other.frames]), np.concatenate([self.sound, other.sound]))

    def cut(self, start, stop):
        frames = self.frames[round(start * FPS) : round(stop * FPS)]
        return Video(frames, self.sound[round(start * SAMPLE_RATE) : round(stop * SAMPLE_RATE)])

    def with_sound(self, sound):
        length = len(self.sound)
        return Video(self.frames, np.pad(np.float32(sound[:length]), (0, max(0, length - len(sound)))))

    def muted(self):
        return Video.silent(self.frames)

    def edited(self, *names, seed=0, other=None):
        """The edited video, and where this one lies in it."""
        rng, background = np.random.default_rng(seed), other and other.frames
        edited = edit_picture(self.frames, *names, rng=rng, fps=FPS, other=background)
        return Video(edited.frames, self.sound), edited.geometry

    def chunks(self, seconds, overlap):
        total = len(self.frames) / FPS
        for start in range(0, max(1, int(np.ceil(total - overlap))), seconds):
            part = self.cut(start, start + seconds + overlap)
            owned = total - start if start + seconds + overlap >= total else seconds
            yield Chunk(start, owned, part.frames, (part.sound,))


@cache
def _pipeline(settings):
    return Pipeline(PACKAGED, settings)


class Bench:
    """References by id, each a `Video` or a path, searched with the default settings or ``config``."""

    def __init__(self, references, config=None):
        self.settings, self.calibration = Settings().with_config(config), load_part(PACKAGED, "calibration")
        self.pipeline = _pipeline(self.settings)
        self.collection = collect(
            {
                name: [self.pipeline.fingerprint(chunk) for chunk in _chunks(video, REF_CHUNK, REF_OVERLAP)]
                for name, video in references.items()
            }
        )

    def copies(self, query, *, hidden=()):
        collection = self.collection.without(self.collection.ids.index(name) for name in hidden)
        chunks = _chunks(query, QUERY_CHUNK, QUERY_OVERLAP, self.pipeline.query_phases)
        results = [self.pipeline.search(chunk, collection) for chunk in chunks]
        matches = [match for result in results for match in result.matches]
        return decide("query", matches, self.settings, self.calibration)[0]


def _chunks(video, seconds, overlap, phases=1):
    if isinstance(video, Video):
        return video.chunks(seconds, overlap)
    return read_chunks(video, seconds=seconds, overlap=overlap, phases=phases)


def assert_rows(copies, expected, tolerance=0.25):
    """``expected`` has (reference, query start, query end, reference start), in any order."""
    rows = sorted((c.ref_id, c.query_start, c.query_end, c.ref_start) for c in copies)
    assert [row[0] for row in rows] == [row[0] for row in sorted(expected)], rows
    np.testing.assert_allclose(
        [row[1:] for row in rows], [row[1:] for row in sorted(expected)], atol=tolerance
    )
