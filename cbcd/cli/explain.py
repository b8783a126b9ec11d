"""``cbcd explain``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import cbcd
from cbcd.cli.options import ConfigFile, IndexPath, Jobs, Modalities, OutputFile, Profile, ReportFile
from cbcd.cli.output import check_outputs, emit


def explain(
    path: IndexPath,
    media: Annotated[Path, typer.Argument(metavar="FILE", help="One query.", readable=False)],
    ref: Annotated[
        str | None, typer.Option(metavar="ID", help="Say at which stage this reference was lost.")
    ] = None,
    at: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Show the chunk that holds this moment.")
    ] = None,
    profile: Profile = None,
    modalities: Modalities = None,
    config: ConfigFile = None,
    jobs: Jobs = None,
    style: Annotated[
        Literal["table", "json"], typer.Option("--format", help="json holds every number.")
    ] = "table",
    output: OutputFile = None,
    report: ReportFile = None,
) -> None:
    """Show what each modality saw in one query, and what fusion made of it."""
    from cbcd.report.explain_text import format_explanation

    check_outputs(output, report)
    with cbcd.Index(path, config=config, modalities=modalities, jobs=jobs) as index:
        explanation = index.explain(media, ref=ref, at=at, profile=profile)
        emit(format_explanation(explanation, style, index.settings(profile=profile)), output)
        if report:
            from cbcd.report.explain import write_explanation

            write_explanation(report, index, explanation, jobs=jobs)
    if explanation.result.status == "partial":
        raise typer.Exit(1)
