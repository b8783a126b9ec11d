"""Sorting what videos share into groups, so that episodes with one intro are not called duplicates."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

from cbcd.core.intervals import Interval, in_query, in_ref, length, merged, overlap, share
from cbcd.core.sharing import Group, Member, Relation, SharedCopy
from cbcd.engine.pairing import Pair
from cbcd.store.catalogue import Video

_WHOLE = 0.9
"""The share from which a video counts as covered: trimming, or a station's own leader, is allowed for."""
_WHOLE_PICTURE = 0.75
"""The pictures must match in this much of it. Dark and blank scenes can't."""
_MOSTLY_SEEN = 0.5
"""With less of its pictures matching, a copy is one of sound."""
_SAME_STRETCH = 0.7
"""Intersection over union from which two spans of one video are the same stretch."""
_MANY, _SHORT = 3, 0.5
"""A stretch is common once that many different videos hold it as less than that share of themselves."""


class _Sets:
    """Disjoint sets, each named by one of its items."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}

    def name(self, item: Hashable) -> Hashable:
        while (parent := self._parents.get(item, item)) != item:
            self._parents[item] = item = self._parents.get(parent, parent)
        return item

    def join(self, first: Hashable, second: Hashable) -> None:
        self._parents[self.name(second)] = self.name(first)


class _Link(NamedTuple):
    """A copy, and the relation that its own two videos suggest."""

    copy: SharedCopy
    relation: Relation


def group(pairs: Sequence[Pair], videos: Mapping[str, Video]) -> list[Group]:
    """Every copy of ``pairs`` in exactly one group; the groups in the order of `Relation`."""
    links = [link for pair in pairs for link in _links(pair)]
    # Duplicates count as one video from here on: a scene in three encodings of a film is not common.
    same = _Sets()
    for copy, relation in links:
        if relation == "duplicate":
            same.join(copy.query_id, copy.ref_id)

    grouped: dict[tuple[Relation, Hashable], list[SharedCopy]] = defaultdict(list)
    heard, seen = list[_Link](), list[_Link]()
    for link in links:
        if (name := same.name(link.copy.query_id)) == same.name(link.copy.ref_id):
            grouped["duplicate", name].append(link.copy)
        else:
            (heard if link.relation == "sound" else seen).append(link)
    for number, stretch in enumerate(_stretches(heard)):
        grouped["sound", number] = [link.copy for link in stretch]
    for number, stretch in enumerate(_stretches(seen)):
        members = _members([link.copy for link in stretch], videos)
        common = len({same.name(member.id) for member in members if member.share < _SHORT}) >= _MANY
        for copy, relation in stretch:
            if common:
                grouped["common", number].append(copy)
            elif relation == "contained":
                grouped[relation, same.name(copy.ref_id)].append(copy)
            else:
                grouped[relation, frozenset(map(same.name, (copy.query_id, copy.ref_id)))].append(copy)

    groups = [
        Group(relation, _members(copies, videos), sorted(copies, key=_place))
        for (relation, _), copies in grouped.items()
    ]
    return sorted(groups, key=lambda each: (get_args(Relation).index(each.relation), _place(each.copies[0])))


def _links(pair: Pair) -> Iterator[_Link]:
    query_share, ref_share = (round(covered, 3) for covered in pair.shares())
    pictured = sum(seen * length(in_query(copy)) for copy, seen in pair.findings)
    identical = pair.query.sha256 == pair.ref.sha256
    inside = query_share >= _WHOLE and (identical or pictured >= _WHOLE_PICTURE * pair.query.seconds)
    for copy, seen in pair.findings:
        relation: Relation = "overlap" if seen >= _MOSTLY_SEEN else "sound"
        if inside:
            relation = "duplicate" if ref_share >= _WHOLE else "contained"
        yield _Link(SharedCopy(**vars(copy), query_share=query_share, ref_share=ref_share), relation)


def _stretches(links: Sequence[_Link]) -> list[list[_Link]]:
    """The links that are about the same footage: those that meet in the same stretch of some video."""
    known: dict[str, list[Interval]] = defaultdict(list)

    def place(video_id: str, span: Interval) -> Hashable:
        alike = next((other for other in known[video_id] if _alike(span, other)), None)
        if alike is None:
            known[video_id].append(span)
        return video_id, alike or span

    sets, places = _Sets(), []
    for link in links:
        places.append(ends := [place(*side) for side in _sides(link.copy)])
        sets.join(*ends)
    stretches = defaultdict(list)
    for link, ends in zip(links, places, strict=True):
        stretches[sets.name(ends[0])].append(link)
    return list(stretches.values())


def _alike(first: Interval, second: Interval) -> bool:
    both = overlap(first, second)
    return both >= _SAME_STRETCH * (length(first) + length(second) - both)


def _members(copies: Sequence[SharedCopy], videos: Mapping[str, Video]) -> list[Member]:
    spans = defaultdict(list)
    for copy in copies:
        for video_id, span in _sides(copy):
            spans[videos[video_id]].append(span)
    members = [
        Member(video.id, video.path, video.seconds, merged(own), round(share((0, video.seconds), own), 3))
        for video, own in spans.items()
    ]
    return sorted(members, key=lambda member: (-round(member.seconds), member.id))


def _sides(copy: SharedCopy) -> list[tuple[str, Interval]]:
    return [(copy.query_id, in_query(copy)), (copy.ref_id, in_ref(copy))]


def _place(copy: SharedCopy) -> tuple[str, str, float, float]:
    return copy.query_id, copy.ref_id, copy.query_start, copy.ref_start
