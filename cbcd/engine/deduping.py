"""Searching an index for its own videos: each file is a query from which its own fingerprints are hidden."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from cbcd.core.errors import MediaError
from cbcd.core.results import Copy, QueryResult
from cbcd.core.sharing import DedupeResult
from cbcd.core.work import Progress
from cbcd.engine.grouping import group
from cbcd.engine.jobs import IgnoredClip, QueryFiles, Setup
from cbcd.engine.lending import Lending
from cbcd.engine.pairing import Finding, findings_of, pair_up
from cbcd.engine.runner import Runner
from cbcd.engine.searching import candidates, judged, search_queries
from cbcd.engine.sources import check_unchanged
from cbcd.store.catalogue import Video

_ENOUGH = 2.0
"""Searchable seconds with which a search can be trusted to find an identical file."""
_FIRST_WAVE = 2


def dedupe(
    setup: Setup,
    runner: Runner,
    videos: Sequence[Video],
    ignore: tuple[IgnoredClip, ...],
    progress: Progress | None,
) -> DedupeResult:
    """See `Index.dedupe`."""
    by_id = {video.id: video for video in videos}
    unread: dict[str, str] = {}

    def note(video: Video, cause: str) -> None:
        logging.getLogger("cbcd").warning("%s: %s", video.path, cause)
        unread[video.id] = cause

    lending = Lending(partial(candidates, setup, ""))
    for video in videos:
        try:
            check_unchanged(video)
        except MediaError as error:
            note(video, f"{error}, so it can only be found from the other videos")
            lending.give_up(video.id, video.seconds)
    readable = [video for video in videos if video.id not in unread]
    for result in search_queries(setup, runner, [QueryFiles("", clip.path) for clip in ignore], {}, None):
        lending.ignore(result)
    findings: list[Finding] = []
    searched = set()
    for result in _search_in_waves(setup, runner, readable, ignore, lending, progress):
        if result.status in ("failed", "partial"):
            note(by_id[result.query_id], result.message)
        if result.searchable_seconds >= _ENOUGH:
            searched.add(result.query_id)
        # Another process may have added videos meanwhile.
        findings += [finding for finding in findings_of(result) if finding.copy.ref_id in by_id]
    findings += _identical(video for video in videos if video.id not in searched)
    return DedupeResult(group(pair_up(findings, by_id), by_id), len(videos), dict(sorted(unread.items())))


def _search_in_waves(
    setup: Setup,
    runner: Runner,
    videos: Sequence[Video],
    ignore: tuple[IgnoredClip, ...],
    lending: Lending,
    progress: Progress | None,
) -> Iterator[QueryResult]:
    """A wave runs in parallel, and borrows from those before it. Each is as large as they are together.

    The order of the hashes mixes the videos, so only a few of a series come in the first wave that has any.
    Neither the order nor the waves depend on the number of jobs, so the results don't.
    """
    ordered = sorted(videos, key=lambda video: (video.sha256, video.id))
    queries = [QueryFiles(video.id, video.path, hidden=frozenset([video.id])) for video in ordered]
    done = 0

    def report(done_in_wave: float, _: float) -> None:
        if progress:
            progress(done + done_in_wave, len(queries))

    while wave := queries[done : max(2 * done, _FIRST_WAVE)]:
        for result in search_queries(setup, runner, wave, {}, report, ignore, lending.start):
            borrowed = lending.finish(result)
            yield judged(setup, replace(result, matches=result.matches + borrowed)) if borrowed else result
        done += len(wave)


def _identical(videos: Iterable[Video]) -> Iterator[Finding]:
    """Files with the same bytes are duplicates, though they be blank, very short or gone."""
    by_hash = defaultdict(list)
    for video in videos:
        by_hash[video.sha256].append(video)
    for twins in by_hash.values():
        for first, second in combinations(twins, 2):
            yield Finding(Copy(first.id, second.id, 0.0, first.seconds, 0.0, second.seconds, score=1.0), 1.0)
