"""``cbcd dedupe``."""

from typing import Annotated, Literal

import typer

import cbcd
from cbcd.cli.console import progress_bar, say
from cbcd.cli.options import (
    ConfigFile,
    IgnoredClips,
    IndexPath,
    Jobs,
    Modalities,
    OutputFile,
    Profile,
    ReportFile,
    Scheduler,
)
from cbcd.cli.output import check_outputs, emit
from cbcd.report.sharing import dedupe_summary, format_groups

GroupFormat = Literal["table", "csv", "json"]


def dedupe(
    path: IndexPath,
    profile: Profile = None,
    modalities: Modalities = None,
    config: ConfigFile = None,
    jobs: Jobs = None,
    style: Annotated[GroupFormat, typer.Option("--format", help="How to write the groups.")] = "table",
    output: OutputFile = None,
    report: ReportFile = None,
    ignore: IgnoredClips = None,
    scheduler: Scheduler = None,
) -> None:
    """Find what the indexed videos share with each other. Nothing is deleted."""
    check_outputs(output, report)
    with (
        cbcd.Index(path, config=config, modalities=modalities, jobs=jobs, scheduler=scheduler) as index,
        progress_bar("Comparing") as progress,
    ):
        result = index.dedupe(profile=profile, ignore=ignore or (), progress=progress)
    emit(format_groups(result, style), output)
    if report:
        from cbcd.report.dedupe import write_dedupe_report

        settings = index.settings(profile=profile)
        with progress_bar("Taking frames") as progress:
            write_dedupe_report(report, index, result, settings=settings, jobs=jobs, progress=progress)
    say(dedupe_summary(result))
    if result.unread:
        raise typer.Exit(1)
