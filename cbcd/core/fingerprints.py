"""What is stored of a reference, and how detectors and fusion read it back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

PAGE_BITS = 10
"""A segment lays its chunks end to end on one line of ticks, each starting on a page of 2**10 ticks."""


@dataclass(frozen=True)
class Postings:
    """Rows for an inverted index: uint32 ``keys``, uint32 ``ticks`` from the chunk's start, and a uint8
    ``payload`` of shape ``(n, width)``, where the width may be 0."""

    keys: np.ndarray
    ticks: np.ndarray
    payload: np.ndarray


@dataclass(frozen=True)
class Fingerprints:
    """All that is kept of the ``seconds`` that one chunk owns. Sequences are arrays of any plain type."""

    start: float
    seconds: float
    postings: dict[str, Postings] = field(default_factory=dict)
    sequences: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class PostingTable:
    """One segment's postings of one name, sorted by key, in no set order within a key.

    Rows with ``keys >> shift == b`` lie in ``directory[b]:directory[b + 1]``. A row at position ``p`` is on
    page ``p >> PAGE_BITS``; it belongs to reference ``page_refs[page]`` (-1: none that counts) at tick
    ``page_ticks[page] + p % 2**PAGE_BITS``. The pages are int32, the payload uint8, the rest uint32.
    Stored values may be damaged, so kernels check each before they index with it.
    """

    keys: np.ndarray
    positions: np.ndarray
    payload: np.ndarray
    directory: np.ndarray
    shift: int
    page_refs: np.ndarray
    page_ticks: np.ndarray

    @cached_property
    def hides_some(self) -> bool:
        """Whether any page doesn't count. If none, a scan need not read each row's position to find out."""
        return bool((self.page_refs < 0).any())


class Collection(Protocol):
    """A consistent view of the references. They are numbered in the order of their ids."""

    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def durations(self) -> np.ndarray:
        """Seconds of each reference."""

    def tables(self, name: str) -> Sequence[PostingTable]:
        """The postings of that name, a table for each segment that has any."""

    def pieces(self, name: str, ref: int, start: float, stop: float) -> list[tuple[float, np.ndarray]]:
        """``(chunk start, sequence)`` of each chunk that overlaps those seconds and has it, in order."""

    def without(self, refs: Iterable[int]) -> "Collection":
        """The same numbering, with the postings of those references hidden."""


def read_rows(
    collection: Collection, name: str, ref: int, first: int, last: int, *, rate: int
) -> np.ndarray | None:
    """Rows ``first`` to ``last`` (exclusive) of a sequence with ``rate`` rows a second.

    Rows that the reference lacks are zero. None if it has no such sequence in that stretch.
    """
    rows = None
    for start, piece in collection.pieces(name, ref, first / rate, last / rate):
        if rows is None:
            rows = np.zeros((last - first, *piece.shape[1:]), piece.dtype)
        base = round(start * rate)
        low, high = max(first, base), min(last, base + len(piece))
        if low < high:
            rows[low - first : high - first] = piece[low - base : high - base]
    return rows
