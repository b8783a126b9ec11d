"""Leaving known clips out of the results.

Each query is also searched against the clips alone. Where it shows one, its picture matches are cut away,
and where one is heard, its sound matches. So a copied picture under an ignored song is still a copy.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from cbcd.core.errors import UsageError
from cbcd.core.intervals import SLIVER, in_query, length, without
from cbcd.core.results import Copy, Match
from cbcd.engine.jobs import IgnoredClip, PathLike
from cbcd.engine.sources import stamp
from cbcd.media.scan import find_media

Ignore = PathLike | Iterable[PathLike]
"""Files and folders."""

_LIKELY = 0.5
"""The confidence from which a clip counts as present. A stricter profile must not ignore less."""


def list_clips(ignore: Ignore) -> tuple[IgnoredClip, ...]:
    """Raises `UsageError` for a path that is missing or holds no media."""
    clips = set()
    for path in [ignore] if isinstance(ignore, str | os.PathLike) else ignore:
        found = find_media([path])
        if found.errors or not found.files:
            place, cause = found.errors[0] if found.errors else (path, "it holds no media")
            raise UsageError(f"can't ignore {place}: {cause}")
        clips |= {IgnoredClip(file.path, stamp(file.path.stat())) for file in found.files}
    return tuple(sorted(clips))


def cut_ignored(
    matches: Sequence[Match], clip_matches: Sequence[Match], judge: Callable[[list[Match]], Iterable[Copy]]
) -> list[Match]:
    """``matches`` less the stretches where ``clip_matches`` show an ignored clip, in picture or in sound.

    ``judge`` joins matches into copies, whatever their confidence.
    """
    holes = {}
    for seen in True, False:
        copies = judge([match for match in clip_matches if bool(match.region) == seen])
        holes[seen] = [in_query(copy) for copy in copies if copy.score >= _LIKELY]
    return [
        replace(match, query_start=rest[0], query_end=rest[1])
        for match in matches
        for rest in without(in_query(match), holes[bool(match.region)])
        if rest == in_query(match) or length(rest) >= SLIVER
    ]
