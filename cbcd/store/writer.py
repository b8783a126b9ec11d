"""Writing a segment, from fresh fingerprints or piece by piece."""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np

from cbcd.core.errors import StoreError
from cbcd.core.fingerprints import PAGE_BITS, Fingerprints
from cbcd.core.timeline import TICKS
from cbcd.store.container import ArrayWriter
from cbcd.store.segment import ABSENT

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Keys, positions and payload."""

BUCKET_ROWS = 16
"""Rows for each directory entry: their keys fill one cache line, and the directory adds 2 bits a row."""

_SEQUENCE_ALIGNMENT = 8


class SegmentWriter:
    """Takes the chunk table, as `Segment` describes it, then each name's postings or sequences."""

    def __init__(
        self, file: BinaryIO, owners: np.ndarray, starts: np.ndarray, seconds: np.ndarray, pages: np.ndarray
    ) -> None:
        if int(pages.sum()) << PAGE_BITS > 2**32 or (starts * TICKS + (pages << PAGE_BITS) >= 2**31).any():
            raise StoreError("the times of these fingerprints are beyond what a segment can hold")
        self._arrays = ArrayWriter(file)
        self._shifts: dict[str, int] = {}
        self._layouts: dict[str, list[Any]] = {}
        for name, values in (("owners", owners), ("starts", starts), ("seconds", seconds), ("pages", pages)):
            self._arrays.add_guarded(name, values)

    def postings(self, name: str, blocks: Iterable[Rows], *, count: int, top_key: int, width: int) -> None:
        """Write ``count`` rows that come in blocks of rising key ranges, in any order within a block."""
        if count >= 2**32:
            raise StoreError(f"a segment can't hold {count} postings of {name}")
        shift = self._shifts[name] = min(31, (top_key * BUCKET_ROWS // max(count, 1)).bit_length())
        directory = np.zeros((top_key >> shift) + 2, np.int64)
        self._arrays.reserve(f"{name}/keys", "<u4", (count,))
        self._arrays.reserve(f"{name}/positions", "<u4", (count,))
        self._arrays.reserve(f"{name}/payload", "u1", (count, width))
        self._arrays.reserve(f"{name}/directory", "<u4", directory.shape)
        row = 0
        for keys, positions, payload in blocks:
            if not len(keys):
                continue
            keys, order = _sorted(keys)
            self._arrays.fill(f"{name}/keys", row, keys)
            self._arrays.fill(f"{name}/positions", row, positions.take(order))
            self._arrays.fill(f"{name}/payload", row, payload.take(order, axis=0))
            first = int(keys[0]) >> shift
            sizes = np.bincount((keys >> shift) - first)
            directory[first + 1 : first + 1 + len(sizes)] += sizes
            row += len(keys)
        self._arrays.fill(f"{name}/directory", 0, np.cumsum(directory))

    def sequences(self, name: str, pieces: Sequence[np.ndarray | None]) -> None:
        """Write a sequence for each chunk; None where a chunk has none."""
        layouts: dict[tuple[np.dtype, tuple[int, ...]], int] = {}
        places = np.full((len(pieces), 3), ABSENT, np.int64)
        present = [(chunk, piece) for chunk, piece in enumerate(pieces) if piece is not None]
        size = 0
        for chunk, piece in present:
            places[chunk] = size, layouts.setdefault((piece.dtype, piece.shape[1:]), len(layouts)), len(piece)
            size += piece.nbytes + -piece.nbytes % _SEQUENCE_ALIGNMENT
        self._layouts[name] = [(np.lib.format.dtype_to_descr(dtype), shape) for dtype, shape in layouts]
        self._arrays.add_guarded(f"{name}/places", places)
        self._arrays.reserve(f"{name}/bytes", "u1", (size,))
        for chunk, piece in present:
            self._arrays.fill(f"{name}/bytes", int(places[chunk, 0]), piece.ravel().view(np.uint8))

    def finish(self) -> None:
        self._arrays.finish({"shifts": self._shifts, "layouts": self._layouts})


def write_segment(file: BinaryIO, chunks: Sequence[tuple[int, Fingerprints]]) -> None:
    """Write fingerprints, each given with the key of the video that owns it."""
    prints = [item for _, item in chunks]
    pages = np.array([_pages(item) for item in prints], np.int64)
    origins = (np.cumsum(pages) - pages) << PAGE_BITS
    writer = SegmentWriter(
        file,
        np.array([owner for owner, _ in chunks], np.int64),
        np.array([item.start for item in prints], np.float64),
        np.array([item.seconds for item in prints], np.float64),
        pages,
    )
    for name in sorted({name for item in prints for name in item.postings}):
        parts = [
            (postings.keys, postings.ticks + origin, postings.payload)
            for item, origin in zip(prints, origins, strict=True)
            if (postings := item.postings.get(name)) is not None and len(postings.keys)
        ]
        if parts:
            keys, _, payload = rows = join_rows(parts)
            writer.postings(name, [rows], count=len(keys), top_key=int(keys.max()), width=payload.shape[1])
    for name in sorted({name for item in prints for name in item.sequences}):
        writer.sequences(name, [item.sequences.get(name) for item in prints])
    writer.finish()


def join_rows(parts: Sequence[Rows]) -> Rows:
    keys, positions, payload = (np.concatenate(column) for column in zip(*parts, strict=True))
    return keys, positions, payload


def _pages(prints: Fingerprints) -> int:
    last = max((int(rows.ticks.max()) for rows in prints.postings.values() if len(rows.ticks)), default=-1)
    return (last >> PAGE_BITS) + 1


def _sorted(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys in order, and where each was. Sorting packed pairs is several times faster than argsort."""
    pairs = keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64)
    pairs.sort()
    return (pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)
