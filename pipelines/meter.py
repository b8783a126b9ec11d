"""The CPU cost of work that is saved, and so may be done in several runs."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from joblib.externals.loky import get_reusable_executor

import cbcd
from pipelines.saved import save_text


class Meter:
    """Totals in a file: CPU seconds of this process and its workers, and the seconds of media handled."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def cost(self) -> float | None:
        """CPU seconds for each second of media, if any were measured."""
        cpu, media = self._totals()
        return cpu / media if media else None

    @contextmanager
    def measuring(self, *, local: bool) -> Iterator[list[float]]:
        """Append the length of each file handled. Work that is not ``local`` can't be measured from here."""
        began, lengths = _cpu_seconds(), list[float]()
        yield lengths
        if local and any(lengths):
            cpu, media = self._totals()
            save_text(self._path, json.dumps([cpu + _cpu_seconds() - began, media + sum(lengths)]))

    def _totals(self) -> list[float]:
        return json.loads(self._path.read_bytes()) if self._path.exists() else [0, 0]


def _cpu_seconds() -> float:
    """A process's time is known to its parent once it has ended, so none may linger from earlier work."""
    cbcd.stop_workers()
    get_reusable_executor(reuse=True).shutdown()
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system
