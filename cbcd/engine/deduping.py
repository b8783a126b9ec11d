"""Searching an index for its own videos: each file is a query from which its own fingerprints are hidden."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

from cbcd.core.errors import MediaError
from cbcd.core.results import Copy, QueryResult
from cbcd.core.sharing import DedupeResult
from cbcd.engine.grouping import group
from cbcd.engine.jobs import QueryFiles
from cbcd.engine.pairing import Finding, findings_of, pair_up
from cbcd.engine.sources import check_unchanged
from cbcd.store.catalogue import Video

_ENOUGH = 2.0
"""Searchable seconds with which a search can be trusted to find an identical file."""


def dedupe(
    videos: Sequence[Video], search: Callable[[list[QueryFiles]], Iterable[QueryResult]]
) -> DedupeResult:
    by_id = {video.id: video for video in videos}
    unread: dict[str, str] = {}

    def note(video: Video, cause: str) -> None:
        logging.getLogger("cbcd").warning("%s: %s", video.path, cause)
        unread[video.id] = cause

    queries = []
    for video in videos:
        try:
            check_unchanged(video)
            queries.append(QueryFiles(video.id, video.path, hidden=frozenset([video.id])))
        except MediaError as error:
            note(video, f"{error}, so it can only be found from the other videos")

    findings: list[Finding] = []
    searched = set()
    for result in search(queries):
        if result.status in ("failed", "partial"):
            note(by_id[result.query_id], result.message)
        if result.searchable_seconds >= _ENOUGH:
            searched.add(result.query_id)
        # Another process may have added videos meanwhile.
        findings += [finding for finding in findings_of(result) if finding.copy.ref_id in by_id]
    findings += _identical(video for video in videos if video.id not in searched)
    return DedupeResult(group(pair_up(findings, by_id), by_id), len(videos), dict(sorted(unread.items())))


def _identical(videos: Iterable[Video]) -> Iterator[Finding]:
    """Files with the same bytes are duplicates, though they be blank, very short or gone."""
    by_hash = defaultdict(list)
    for video in videos:
        by_hash[video.sha256].append(video)
    for twins in by_hash.values():
        for first, second in combinations(twins, 2):
            yield Finding(Copy(first.id, second.id, 0.0, first.seconds, 0.0, second.seconds, score=1.0), 1.0)
