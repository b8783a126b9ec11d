"""``cbcd query``."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

import cbcd
from cbcd.cli.console import progress_bar, say
from cbcd.cli.options import (
    ConfigFile,
    IndexPath,
    Jobs,
    MediaPaths,
    Modalities,
    OutputFile,
    Profile,
    Scheduler,
)
from cbcd.cli.output import check_output, emit
from cbcd.core.results import QueryResult
from cbcd.report.formats import format_results
from cbcd.report.words import clock, counted

ResultFormat = Literal["table", "csv", "json", "trecvid"]


def query(
    path: IndexPath,
    media: MediaPaths,
    profile: Profile = None,
    modalities: Modalities = None,
    config: ConfigFile = None,
    jobs: Jobs = None,
    style: Annotated[ResultFormat, typer.Option("--format", help="How to write the copies.")] = "table",
    output: OutputFile = None,
    rejected: Annotated[
        bool, typer.Option("--all", help="Also list candidates under the threshold.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Find which parts of these files are copied from the indexed videos."""
    check_output(output)
    results = []
    with (
        cbcd.Index(path, config=config, modalities=modalities, jobs=jobs, scheduler=scheduler) as index,
        progress_bar("Searching") as progress,
    ):
        settings = index.settings(profile=profile)
        for result in index.search(media, profile=profile, progress=progress):
            if result.status != "ok":
                say(f"{result.path}: {result.status}: {result.message}")
            results.append(result)
    emit(format_results(results, style, settings, rejected=rejected), output)
    say(_summary(results))
    if any(result.status in ("failed", "partial") for result in results):
        raise typer.Exit(1)


def _summary(results: Sequence[QueryResult]) -> str:
    copies = counted(sum(len(result.copies) for result in results), "copy", "copies")
    seconds = sum(result.seconds for result in results)
    searchable = sum(result.searchable_seconds for result in results)
    statuses = Counter(result.status for result in results if result.status != "ok")
    return (
        f"Found {copies} in {counted(len(results), 'query', 'queries')}; "
        f"{clock(searchable)} of {clock(seconds)} was searchable"
        + "".join(f"; {number} {status}" for status, number in sorted(statuses.items()))
        + "."
    )
