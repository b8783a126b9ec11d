"""What the coordinator and its workers hand each other. Workers may be on other machines."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cbcd.core.results import Match
from cbcd.core.settings import Settings
from cbcd.store.catalogue import SegmentFile, Span
from cbcd.store.folder import IndexFolder

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class QueryFiles:
    """A query under an id of your choice. With ``sound_path``, the sound comes from that file instead.

    The references whose ids are in ``hidden`` are left out of this query's search.
    """

    id: str
    picture_path: PathLike
    sound_path: PathLike | None = None
    hidden: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Setup:
    """All that a pipeline is built from. ``model`` has each part's name and checksum."""

    folder: IndexFolder
    model: tuple[tuple[str, int], ...]
    settings: Settings


@dataclass(frozen=True)
class AddJob:
    setup: Setup
    path: Path
    key: int


@dataclass(frozen=True)
class Fingerprinted:
    span: Span
    drafts: list[SegmentFile]


class IgnoredClip(NamedTuple):
    """A worker keeps the clip's fingerprints for as long as its ``stamp`` stays the same."""

    path: Path
    stamp: str


class Gap(NamedTuple):
    """Seconds of a query in which its ``picture``, or else its sound, is not searched."""

    span: tuple[float, float]
    picture: bool


@dataclass(frozen=True)
class SearchJob:
    setup: Setup
    query: QueryFiles
    ignore: tuple[IgnoredClip, ...] = ()
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True)
class Searched:
    """The outcome for a query's seconds from ``start`` to ``end``, against that generation of the index.

    ``ignored`` are its matches with the clips to ignore.
    """

    start: int
    end: float = 0.0
    damage: str = ""
    matches: tuple[Match, ...] = ()
    searchable_seconds: float = 0.0
    elapsed: float = 0.0
    generation: int = 0
    ignored: tuple[Match, ...] = ()
