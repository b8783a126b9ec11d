"""Which segments to merge. A search looks each key up in every segment, so there should be few."""

from collections.abc import Sequence

from cbcd.store.catalogue import SegmentFile

FULL_SECONDS = 100 * 3600
"""No merge makes a larger segment, which bounds its time and the free space it needs (about 2 GB)."""

SMALL_SECONDS = 1800
"""Segments under this are always merged: rewriting one takes less time than starting a worker."""

GROWTH = 2
"""A segment is merged with the smaller ones once they hold half as much, so rewrites grow as a logarithm."""


def due_for_merging(segments: Sequence[SegmentFile], *, slack: int = 0) -> list[SegmentFile]:
    """Segments to merge into one, or none. Nothing is due while at most ``slack`` could still grow."""
    growing = sorted((file for file in segments if _seconds(file) <= FULL_SECONDS / 2), key=_seconds)
    if len(growing) <= slack:
        return []
    due, total = [], 0.0
    for number, file in enumerate(growing):
        if total + _seconds(file) > FULL_SECONDS:
            break
        if number and _seconds(file) <= max(SMALL_SECONDS, GROWTH * total):
            due = growing[: number + 1]
        total += _seconds(file)
    return due


def packed(segments: Sequence[SegmentFile], live: set[int]) -> list[list[SegmentFile]]:
    """The segments in few groups whose live chunks fit in one: first fit, largest first."""
    sizes = {file.name: sum(s for key, s in file.owners.items() if key in live) for file in segments}
    groups: list[list[SegmentFile]] = []
    for file in sorted(segments, key=lambda file: -sizes[file.name]):
        for group in groups:
            if sum(sizes[member.name] for member in (*group, file)) <= FULL_SECONDS:
                group.append(file)
                break
        else:
            groups.append([file])
    return groups


def _seconds(file: SegmentFile) -> float:
    return sum(file.owners.values())
