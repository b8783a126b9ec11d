"""What `Index.dedupe` returns. Plain values only, as in `results`."""

from dataclasses import dataclass
from typing import Literal

from cbcd.core.results import Copy

Relation = Literal["duplicate", "contained", "overlap", "common", "sound"]
"""Whole videos that are the same; clips inside a longer video; a stretch that two videos share; a short one
that many do, such as an intro or an advert; the same sound under other pictures."""


@dataclass(frozen=True)
class SharedCopy(Copy):
    """A stretch of two indexed videos, of which the query is the shorter.

    The shares, from 0 to 1, are how much of each video is covered by all that these two have in common.
    """

    query_share: float = 0.0
    ref_share: float = 0.0


@dataclass(frozen=True)
class Member:
    """A video in a group: the ``(start, end)`` of its ``spans`` there, and their share of its ``seconds``."""

    id: str
    path: str
    seconds: float
    spans: list[tuple[float, float]]
    share: float


@dataclass(frozen=True)
class Group:
    """Videos in one relation, the longest first, and the copies between them."""

    relation: Relation
    members: list[Member]
    copies: list[SharedCopy]


@dataclass(frozen=True)
class DedupeResult:
    """``videos`` counts all that are indexed. ``unread`` has the cause for each id that could not be searched
    to its end; what it shares with a video that could is still found."""

    groups: list[Group]
    videos: int
    unread: dict[str, str]

    @property
    def copies(self) -> list[SharedCopy]:
        return [copy for group in self.groups for copy in group.copies]
