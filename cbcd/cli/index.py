"""``cbcd index``."""

from typing import Annotated

import typer

import cbcd
from cbcd.cli.console import progress_bar, say
from cbcd.cli.options import ConfigFile, IndexPath, Jobs, MediaPaths, Modalities, ModelFolder, Scheduler
from cbcd.report.words import clock, counted


def index(
    path: IndexPath,
    media: MediaPaths,
    modalities: Modalities = None,
    config: ConfigFile = None,
    jobs: Jobs = None,
    prune: Annotated[bool, typer.Option("--prune", help="Forget the videos whose files are gone.")] = False,
    model: ModelFolder = None,
    scheduler: Scheduler = None,
) -> None:
    """Add files and folders to an index. It is created if need be, and unchanged files are skipped."""
    with (
        cbcd.Index(
            path, config=config, modalities=modalities, model=model, jobs=jobs, scheduler=scheduler
        ) as opened,
        progress_bar("Indexing") as progress,
    ):
        summary = opened.add(media, prune=prune, progress=progress)
    counts = {
        "of them changed": len(summary.updated),
        "of them in part": len(summary.partial),
        "unchanged": len(summary.unchanged),
        "moved": len(summary.moved),
        "pruned": len(summary.pruned),
        "failed": len(summary.failed),
        "passed over as not media": summary.passed_over,
    }
    indexed = (
        f"Indexed {counted(len(summary.added) + len(summary.updated), 'video')} ({clock(summary.seconds)})"
    )
    say(", ".join([indexed, *(f"{number} {words}" for words, number in counts.items() if number)]) + ".")
    if summary.failed or summary.partial:
        raise typer.Exit(1)
