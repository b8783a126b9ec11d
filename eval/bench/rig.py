"""What the rows of one run share: sizes, a scratch folder, and the indexes that several of them search."""

import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import cbcd
from cbcd.edits.queries import QUERIES
from eval.bench import usage
from eval.bench.distractors import plant_distractors
from eval.bench.inputs import SMALL, Inputs

CORES = 2
"""Workers for every measurement that names no other number, so that machines compare."""


@dataclass(frozen=True)
class Sizes:
    """One reference in ``reference_step`` is indexed. ``queries`` is the count for each of eight edits."""

    reference_step: int = 1
    queries: int = 6
    hd_minutes: int = 2
    long_minutes: tuple[int, int] = (40, 180)
    hours: tuple[int, ...] = (1, 10, 100, 400)


QUICK = Sizes(reference_step=8, queries=3, hd_minutes=1, long_minutes=(8, 16), hours=(1, 10))


class Rig:
    def __init__(self, inputs: Inputs, sizes: Sizes, scratch: Path) -> None:
        self.inputs, self.sizes = inputs, sizes
        some = sorted((inputs.footage / "reference").iterdir())[:: sizes.reference_step]
        self.references = sorted({*some, *inputs.references})
        self._paths = (scratch.absolute() / str(number) for number in count())
        self._reference_index = self.fresh()
        self._filled: dict[int, Path] = {}

    def fresh(self) -> Path:
        """A path that is not yet in use."""
        return next(self._paths)

    def warm_up(self) -> None:
        """Have kernels and bytecode cached before anything is timed."""
        index, clip = self.fresh(), self.inputs.montage(SMALL, 10)
        usage.command("index", index, clip)
        usage.command("query", index, clip)

    @cached_property
    def reference_decoding(self) -> float:
        return usage.bare_decode(self.references)

    @cached_property
    def query_decoding(self) -> float:
        return usage.bare_decode((self.inputs.query_set(self.sizes.queries) / QUERIES).iterdir())

    @cached_property
    def reference_indexing(self) -> usage.Usage:
        return usage.command("index", self._reference_index, *self.references, "--jobs", CORES)

    def reference_index(self) -> Path:
        _ = self.reference_indexing
        return self._reference_index

    def filled(self, hours: int) -> Path:
        """An index of the references, filled up to so many hours with distractors. It must not be changed."""
        if hours not in self._filled:
            index = self._filled[hours] = self.twin(self.reference_index())
            plant_distractors(index, self.inputs.distractors(3600 * hours - seconds_in(index)))
        return self._filled[hours]

    def twin(self, index: Path) -> Path:
        """A copy that may be changed. Links will do, since no file of an index is ever written to again."""
        return shutil.copytree(
            index, self.fresh(), copy_function=os.link, ignore=shutil.ignore_patterns("*.lock")
        )


def seconds_in(index: Path) -> float:
    return sum(video.seconds for video in cbcd.Index(index).videos())


def megabytes_an_hour(index: Path) -> float:
    """Of all its files but the model."""
    files = [path for path in index.rglob("*") if path.is_file() and path.parent != cbcd.Index(index).model]
    return sum(path.stat().st_size for path in files) / 1e6 / (seconds_in(index) / 3600)
