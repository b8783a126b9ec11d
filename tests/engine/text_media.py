"""An index whose "videos" are text files that name a seed and a length, fingerprinted in this process.

All of the coordinator and the store is real, and a whole add takes milliseconds.
"""

import numpy as np

from cbcd import Index
from cbcd.core.errors import MediaError
from cbcd.core.model import save_part
from cbcd.engine import runner
from cbcd.engine.jobs import Fingerprinted
from cbcd.engine.sources import content_hash
from cbcd.engine.spans import Stretch, split
from cbcd.store.catalogue import Span
from cbcd.store.drafts import write_draft
from tests.store.prints import contents, expected, random_prints


def chunks_of(seed, seconds, start=0, stop=None):
    starts = range(start, stop or seconds, 60)
    return [chunk for at in starts for chunk in random_prints(seed, min(60, seconds - at), start=at, rows=6)]


class TextMedia:
    """``calls`` has the file name and start of each stretch that was fingerprinted."""

    def __init__(self, root, monkeypatch):
        self.root, self.footage, self.calls = root, root / "footage", []
        self.footage.mkdir(parents=True)
        self.model = root / "model"
        for part in ("spb", "audio", "calibration"):
            save_part(self.model, part, {"values": np.arange(3)})
        monkeypatch.setattr(runner, "supervised", lambda name, call, *_: self.fingerprint(*call))

    def index(self, name="index", **options):
        return Index(self.root / name, **{"modalities": "spb", "model": self.model, "jobs": 1, **options})

    def write(self, name, seed, seconds=10):
        path = self.footage / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{seed} {seconds}")
        return path

    def fingerprint(self, job, stretch):
        try:
            seed, seconds = map(int, job.path.read_text().split())
        except ValueError:
            return MediaError("not a video")
        if stretch is None and (parts := split(seconds)):
            return parts
        start, stop, _ = stretch or Stretch()
        self.calls.append((job.path.name, start))
        draft = write_draft(job.setup.folder, job.key, chunks_of(seed, seconds, start, stop))
        return Fingerprinted(Span(start, stop or seconds, "", content_hash(job.path)), [draft])


def holds(index, videos):
    """Whether a search sees exactly these ``{id: (seed, seconds)}``."""
    return contents(index.collection()) == expected({name: chunks_of(*spec) for name, spec in videos.items()})


def ids(index):
    return [video.id for video in index.videos()]
