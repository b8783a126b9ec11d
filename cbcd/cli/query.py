"""``cbcd query``."""

from typing import Annotated, Literal

import typer

import cbcd
from cbcd.cli.console import progress_bar, say
from cbcd.cli.options import (
    ConfigFile,
    IgnoredClips,
    IndexPath,
    Jobs,
    MediaPaths,
    Modalities,
    OutputFile,
    Profile,
    ReportFile,
    Scheduler,
)
from cbcd.cli.output import check_outputs, emit
from cbcd.report.formats import format_results
from cbcd.report.summary import search_summary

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
    report: ReportFile = None,
    rejected: Annotated[
        bool, typer.Option("--all", help="Also list candidates under the threshold.")
    ] = False,
    ignore: IgnoredClips = None,
    scheduler: Scheduler = None,
) -> None:
    """Find which parts of these files are copied from the indexed videos."""
    check_outputs(output, report)
    results = []
    with (
        cbcd.Index(path, config=config, modalities=modalities, jobs=jobs, scheduler=scheduler) as index,
        progress_bar("Searching") as progress,
    ):
        settings = index.settings(profile=profile)
        for result in index.search(media, profile=profile, ignore=ignore or (), progress=progress):
            if result.status != "ok":
                say(f"{result.path}: {result.status}: {result.message}")
            results.append(result)
    emit(format_results(results, style, settings, rejected=rejected), output)
    if report:
        from cbcd.report.query import write_report

        with progress_bar("Taking frames") as progress:
            write_report(
                report, index, results, settings=settings, rejected=rejected, jobs=jobs, progress=progress
            )
    say(search_summary(results))
    if any(result.status in ("failed", "partial") for result in results):
        raise typer.Exit(1)
