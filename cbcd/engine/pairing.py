"""What two indexed videos share, told once, though each was searched for in the other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cbcd.core.geometry import CORNERS, project
from cbcd.core.intervals import in_query, in_ref, length, share
from cbcd.core.results import Copy, QueryResult
from cbcd.store.catalogue import Video

_KNOWN = 0.5
"""A copy adds nothing if this much of it, in both videos, lies in copies that were kept before."""
_RANKS = {"sound": 1, "picture": 2, "both": 3}
_HEAD_START = 1.0
"""Seconds that favour a copy as it was measured over an equal one that had to be turned round."""


class Finding(NamedTuple):
    """``seen`` is the share of the copy in which the pictures match: one song may outlast one intro."""

    copy: Copy
    seen: float


@dataclass(frozen=True)
class Pair:
    """``query`` is the shorter video, in all of the ``findings``."""

    query: Video
    ref: Video
    findings: list[Finding]

    def shares(self) -> tuple[float, float]:
        """How much of the query, and of the reference, the findings cover."""
        return (
            share((0, self.query.seconds), [in_query(copy) for copy, _ in self.findings]),
            share((0, self.ref.seconds), [in_ref(copy) for copy, _ in self.findings]),
        )


def findings_of(result: QueryResult) -> Iterator[Finding]:
    pictures = defaultdict(list)
    for match in result.matches:
        if match.region:
            pictures[match.ref_id].append(in_query(match))
    for copy in result.copies:
        yield Finding(copy, 0.0 if copy.copied == "sound" else share(in_query(copy), pictures[copy.ref_id]))


def pair_up(findings: Iterable[Finding], videos: Mapping[str, Video]) -> list[Pair]:
    """A pair for every two videos that share something, in the order of their ids."""
    by_pair = defaultdict(list)
    for finding in findings:
        ids = finding.copy.query_id, finding.copy.ref_id
        by_pair[tuple(sorted(ids, key=lambda name: (round(videos[name].seconds), name)))].append(finding)
    return [
        Pair(videos[query_id], videos[ref_id], _distinct(by_pair[query_id, ref_id], query_id))
        for query_id, ref_id in sorted(by_pair)
    ]


def turned_round(copy: Copy) -> Copy:
    """The same copy, with its reference as the query."""
    return replace(
        copy,
        query_id=copy.ref_id,
        ref_id=copy.query_id,
        query_start=copy.ref_start,
        query_end=copy.ref_end,
        ref_start=copy.query_start,
        ref_end=copy.query_end,
        # A mirrored turn undoes itself.
        rotation=copy.rotation if copy.mirrored else 0 - copy.rotation,
        speed=round(1 / copy.speed, 2),
        region=_inverse(copy.region) if copy.region else (),
    )


def _distinct(findings: Sequence[Finding], query_id: str) -> list[Finding]:
    """The fullest account of each stretch, from whichever side gave it."""

    def worth(finding: Finding) -> float:
        copy, seen = finding
        seconds = length(in_query(copy)) * (1 + seen)
        return _RANKS[copy.copied] * (seconds + _HEAD_START * (copy.query_id == query_id))

    kept: list[Finding] = []
    for found, seen in sorted(findings, key=worth, reverse=True):
        copy = found if found.query_id == query_id else turned_round(found)
        known = (share(side(copy), [side(other) for other, _ in kept]) for side in (in_query, in_ref))
        if min(known) < _KNOWN:
            kept.append(Finding(copy, seen))
    return sorted(kept, key=lambda finding: (finding.copy.query_start, finding.copy.ref_start))


def _inverse(region: tuple[float, ...]) -> tuple[float, ...]:
    """Where the query's corners lie in the reference's frame."""
    points = np.c_[np.reshape(region, (4, 2)), np.ones(4)]
    # Each corner gives two linear equations for the homography that takes it back to the unit square.
    rows = [
        np.kron(axis, point)
        for point, (x, y) in zip(points, CORNERS, strict=True)
        for axis in ([1, 0, -x], [0, 1, -y])
    ]
    back = np.linalg.svd(np.array(rows))[2][-1].reshape(3, 3)
    return tuple((project(back).round(3) + 0.0).ravel().tolist())
