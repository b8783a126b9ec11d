"""What the benchmark works on. Each input is made when it is first needed, and kept for later runs."""

import logging
from collections.abc import Callable
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import cbcd
from cbcd.core.model import PACKAGED
from cbcd.core.settings import MODALITIES, Settings
from cbcd.edits.families import Design
from cbcd.edits.queries import make_queries
from cbcd.store.tiers import FULL_SECONDS
from eval.bench.distractors import VIDEO_SECONDS, Material, write_distractors
from eval.bench.films import Format, write_montage, write_repeated
from eval.footage import POOLS, clips
from pipelines import saved

SMALL = Format((320, 180), 25, 120_000)
HD = {
    "720p": Format((1280, 720), 30, 2_500_000, 48_000, channels=2, grain=8),
    "1080p": Format((1920, 1080), 30, 5_000_000, 48_000, channels=2, grain=8),
}


class Inputs:
    """Queries come from the reserved part of ``footage``, and distractors from its ``train`` folder."""

    def __init__(self, footage: Path, cache: Path) -> None:
        if lacking := [pool for pool in (*POOLS, "train") if not (footage / pool).is_dir()]:
            raise cbcd.UsageError(f"{footage} has no folder {lacking[0]}")
        self.footage = footage
        self.references, self.other, self.speech = (clips(footage, pool, "reserved") for pool in POOLS)
        self._cache = cache / saved.content_key(footage.glob("*/*.*"))
        self._cache.mkdir(parents=True, exist_ok=True)

    def montage(self, form: Format, seconds: int, *, times: int = 1, suffix: str = ".mp4") -> Path:
        """A reference and two other clips in turn for ``seconds``, and all that so many ``times`` over."""
        name = f"montage-{saved.key(astuple(form))}-{seconds}s"
        turns = zip(self.references, self.other[::2], self.other[1::2], strict=False)
        sources = [source for turn in turns for source in turn]
        once = self._kept(f"{name}.mp4", lambda path: write_montage(path, sources, seconds, form))
        return self._kept(f"{name}-{times}x{suffix}", lambda path: write_repeated(path, once, seconds, times))

    def query_set(self, count: int) -> Path:
        """The folder of a TRECVID set with ``count`` queries for each edit of the picture."""

        def make(path: Path) -> None:
            design = Design("trecvid", count, one_sound=True)
            make_queries(path, design, references=self.references, other=self.other, speech=self.speech)

        return self._kept(f"trecvid-{count}", make)

    def distractors(self, seconds: float) -> list[Path]:
        """Segments with about that much synthetic footage. The first takes what the full ones leave."""
        count, full = round(seconds / VIDEO_SECONDS), FULL_SECONDS // VIDEO_SECONDS
        return [self._segment(range(max(0, stop - full), stop)) for stop in range(count, 0, -full)]

    def _segment(self, numbers: range) -> Path:
        model = saved.content_key(PACKAGED / f"{name}.npz" for name in MODALITIES)
        name = f"distractors-{saved.key(model, Settings().as_config(stored_only=True))}"
        return self._kept(
            f"{name}-{numbers.start}-{numbers.stop}",
            lambda path: write_distractors(path, self._material, numbers),
        )

    @cached_property
    def _material(self) -> Material:
        with TemporaryDirectory(dir=self._cache) as folder, cbcd.Index(folder) as index:
            index.add(self.footage / "train")
            return Material(index.collection(), index.model)

    def _kept(self, name: str, make: Callable[[Path], None]) -> Path:
        """An input appears under its name only once it is complete."""
        path = self._cache / name
        if not path.exists():
            logging.getLogger("cbcd").info("Making %s", path)
            with TemporaryDirectory(dir=self._cache) as folder:
                make(Path(folder, name))
                Path(folder, name).rename(path)
        return path
