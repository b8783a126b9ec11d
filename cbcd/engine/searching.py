"""Searching: workers match the stretches of each query, and this coordinator joins and judges them."""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from cbcd.core.errors import MediaError
from cbcd.core.results import Copy, Match, QueryResult, Status
from cbcd.core.work import Progress
from cbcd.engine.configuration import CALIBRATION
from cbcd.engine.ignoring import cut_ignored
from cbcd.engine.jobs import Gap, IgnoredClip, PathLike, QueryFiles, Searched, SearchJob, Setup
from cbcd.engine.runner import Runner
from cbcd.engine.sources import free_id
from cbcd.engine.spans import run_in_spans
from cbcd.media.scan import MediaFile, find_media
from cbcd.store.folder import IndexFolder, check_file

if TYPE_CHECKING:
    from cbcd.core.model import Arrays

TASK = "cbcd.engine.tasks:search"


def list_queries(named: Iterable[PathLike | QueryFiles]) -> tuple[list[QueryFiles], dict[str, str], int]:
    """The queries in the order named, the cause for each id that can't be opened, and a count of strays."""
    queries: list[QueryFiles] = []
    errors: dict[str, str] = {}
    taken: set[str] = set()
    listed: set[Path] = set()
    passed_over = 0
    for item in named:
        if isinstance(item, QueryFiles):
            sound = None if item.sound_path is None else Path(item.sound_path).absolute()
            queries.append(
                QueryFiles(item.id, Path(item.picture_path).absolute(), sound, frozenset(item.hidden))
            )
            taken.add(item.id)
            continue
        found = find_media([item])
        passed_over += found.passed_over
        causes = dict(found.errors)
        for file in (*found.files, *(MediaFile(path, path.name, None) for path in causes)):
            if file.path not in listed:
                queries.append(QueryFiles(query_id := free_id(file, taken), file.path))
                taken.add(query_id)
                listed.add(file.path)
                if file.path in causes:
                    errors[query_id] = causes[file.path]
    return queries, errors, passed_over


def search_queries(
    setup: Setup,
    runner: Runner,
    queries: Sequence[QueryFiles],
    errors: dict[str, str],
    progress: Progress | None,
    ignore: tuple[IgnoredClip, ...] = (),
    gaps: Callable[[str], tuple[Gap, ...]] = lambda query_id: (),
) -> Generator[QueryResult, None, None]:
    """A result for each query, in their order, each as soon as it and those before it are done."""
    ready = {n: _failed(query, errors[query.id]) for n, query in enumerate(queries) if query.id in errors}
    numbers = [number for number in range(len(queries)) if number not in ready]
    jobs = [SearchJob(setup, queries[number], ignore, gaps(queries[number].id)) for number in numbers]
    parts: dict[int, list[Searched | MediaError]] = defaultdict(list)
    with closing(run_in_spans(runner, TASK, jobs, progress)) as outcomes:
        for wanted in range(len(queries)):
            while wanted not in ready:
                job, outcome, last = next(outcomes)
                parts[job].append(outcome)
                if last:
                    ready[numbers[job]] = _result(setup, jobs[job].query, parts.pop(job))
            yield ready.pop(wanted)


def judged(setup: Setup, result: QueryResult) -> QueryResult:
    """``result`` with the copies that follow from its matches under these settings."""
    from cbcd.fusion.decide import decide

    calibration = _calibration(setup.folder, dict(setup.model)[CALIBRATION])
    copies, rejected = decide(result.query_id, result.matches, setup.settings, calibration)
    return replace(result, copies=copies, rejected=rejected)


def candidates(setup: Setup, query_id: str, matches: list[Match]) -> list[Copy]:
    """What these matches add up to, over the threshold and under it."""
    result = judged(setup, QueryResult(query_id, "", "ok", matches=matches))
    return result.copies + result.rejected


def _result(setup: Setup, query: QueryFiles, outcomes: Sequence[Searched | MediaError]) -> QueryResult:
    parts = sorted((part for part in outcomes if isinstance(part, Searched)), key=lambda part: part.start)
    causes = [str(part) for part in outcomes if isinstance(part, MediaError)]
    if not parts:
        return _failed(query, causes[0])
    causes += [part.damage for part in parts if part.damage]
    matches = [match for part in parts for match in part.matches]
    if len(generations := {part.generation for part in parts}) > 1:
        # A writer was at work. Only the videos that every stretch saw make one consistent answer.
        steady = {
            video.id for video in setup.folder.read().videos.values() if video.since <= min(generations)
        }
        matches = [match for match in matches if match.ref_id in steady]
    if ignored := [match for part in parts for match in part.ignored]:
        matches = cut_ignored(matches, ignored, partial(candidates, setup, query.id))
    searchable = round(sum(part.searchable_seconds for part in parts), 3)
    status: Status = "ok"
    message = ""
    if causes:
        status, message = "partial", causes[0]
    elif not searchable:
        status, message = (
            "blank",
            "nothing to search for: its picture is blank and its sound steady, or absent",
        )
    result = QueryResult(
        query.id,
        os.fspath(query.picture_path),
        status,
        message,
        seconds=max(part.end for part in parts),
        searchable_seconds=searchable,
        elapsed=sum(part.elapsed for part in parts),
        matches=matches,
    )
    return judged(setup, result)


def _failed(query: QueryFiles, cause: str) -> QueryResult:
    return QueryResult(query.id, os.fspath(query.picture_path), "failed", cause)


@lru_cache(maxsize=4)
def _calibration(folder: IndexFolder, crc: int) -> "Arrays":
    from cbcd.fusion.calibration import load_calibration

    check_file(folder.part_file(CALIBRATION), crc)
    return load_calibration(folder.model)
