"""Reading a segment: the fingerprints of some chunks, with their postings sorted together."""

import math
import mmap
from pathlib import Path
from typing import Any

import numpy as np

from cbcd.core.errors import DamagedIndexError
from cbcd.core.fingerprints import PAGE_BITS, PostingTable
from cbcd.core.timeline import TICKS
from cbcd.store.container import read_arrays

ABSENT = -1
"""The layout number of a chunk that lacks a sequence."""


class Segment:
    """Chunk ``c`` holds ``seconds[c]`` from ``starts[c]`` of the video whose key is ``owners[c]``.

    Its postings lie on ``pages[c]`` pages, which follow those of the chunk before.
    """

    def __init__(self, buffer: Any, label: str) -> None:
        self._arrays, notes = read_arrays(buffer, label)
        self._shifts: dict[str, int] = notes["shifts"]
        self._layouts = {
            name: [(np.lib.format.descr_to_dtype(descr), tuple(shape)) for descr, shape in layouts]
            for name, layouts in notes["layouts"].items()
        }
        self.owners, self.starts = self._arrays["owners"], self._arrays["starts"]
        self.seconds, self.pages = self._arrays["seconds"], self._arrays["pages"]

    @classmethod
    def open(cls, path: Path, size: int) -> "Segment":
        """Map a file that should have ``size`` bytes. Reading past the end of a map kills the process."""
        with path.open("rb") as file:
            if (found := file.seek(0, 2)) != size:
                raise DamagedIndexError(f"{path} is damaged: it has {found} bytes instead of {size}")
            return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), str(path))

    @property
    def posting_names(self) -> list[str]:
        return list(self._shifts)

    @property
    def sequence_names(self) -> list[str]:
        return list(self._layouts)

    def rows(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The keys, positions and payload of those postings."""
        keys, positions, payload = (
            self._arrays[f"{name}/{part}"] for part in ("keys", "positions", "payload")
        )
        return keys, positions, payload

    def table(self, name: str, chunk_refs: np.ndarray) -> PostingTable:
        """Those postings, given each chunk's reference number (-1 to hide it)."""
        first_pages = np.cumsum(self.pages) - self.pages
        origins = np.rint(self.starts * TICKS).astype(np.int64) - (first_pages << PAGE_BITS)
        page_ticks = np.repeat(origins, self.pages) + (np.arange(self.pages.sum()) << PAGE_BITS)
        return PostingTable(
            *self.rows(name),
            directory=self._arrays[f"{name}/directory"],
            shift=self._shifts[name],
            page_refs=np.repeat(chunk_refs.astype(np.int32), self.pages),
            page_ticks=page_ticks.astype(np.int32),
        )

    def sequence(self, name: str, chunk: int) -> np.ndarray | None:
        if name not in self._layouts:
            return None
        offset, layout, length = self._arrays[f"{name}/places"][chunk].tolist()
        if layout == ABSENT:
            return None
        dtype, shape = self._layouts[name][layout]
        values = np.frombuffer(self._arrays[f"{name}/bytes"], dtype, length * math.prod(shape), offset)
        return values.reshape(length, *shape)
