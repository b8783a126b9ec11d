"""Arithmetic on stretches of one timeline, each a ``(start, end)`` in seconds."""

from collections.abc import Iterable

from cbcd.core.results import Copy, Match

Interval = tuple[float, float]

SLIVER = 1.0
"""Seconds. A shorter rest of a match is only the difference between two estimates of one boundary."""


def in_query(found: Copy | Match) -> Interval:
    return found.query_start, found.query_end


def in_ref(copy: Copy) -> Interval:
    return copy.ref_start, copy.ref_end


def length(interval: Interval) -> float:
    return interval[1] - interval[0]


def common(first: Interval, second: Interval) -> Interval:
    """What lies in both. Its length is negative if they are apart."""
    return max(first[0], second[0]), min(first[1], second[1])


def overlap(first: Interval, second: Interval) -> float:
    return max(0.0, length(common(first, second)))


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """The same seconds, in order, with none of them twice."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def union_seconds(intervals: Iterable[Interval]) -> float:
    return sum(map(length, merged(intervals)))


def crowded(intervals: Iterable[Interval], least: int) -> list[Interval]:
    """The seconds that lie in at least that many of the intervals, in order."""
    spans = list(intervals)
    starts, ends = sorted(start for start, _ in spans), sorted(end for _, end in spans)
    # So many are open from when the k-th and its ``least - 1`` followers have begun until the k-th end.
    return merged(span for span in zip(starts[least - 1 :], ends, strict=False) if length(span) > 0)


def share(whole: Interval, parts: Iterable[Interval]) -> float:
    """How much of ``whole`` the parts cover, from 0 to 1."""
    covered = sum(overlap(whole, part) for part in merged(parts))
    return covered / length(whole) if covered else 0.0


def without(whole: Interval, holes: Iterable[Interval]) -> list[Interval]:
    """What is left of ``whole``, in order."""
    edges = [edge for hole in merged(holes) if overlap(whole, hole) for edge in hole]
    rests = zip([whole[0], *edges[1::2]], [*edges[::2], whole[1]], strict=True)
    return [rest for rest in rests if length(rest) > 0]
