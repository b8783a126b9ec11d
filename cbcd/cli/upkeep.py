"""``cbcd list``, ``remove``, ``compact`` and ``verify``: looking after an index."""

from typing import Annotated, Literal

import typer

import cbcd
from cbcd.cli.console import progress_bar, say
from cbcd.cli.options import IndexPath, Jobs, ModelFolder, OutputFile
from cbcd.cli.output import check_outputs, emit
from cbcd.core.cells import escape_cell
from cbcd.report.formats import as_csv, as_json, as_table
from cbcd.report.words import clock, counted, printable

ListFormat = Literal["table", "csv", "json"]


def list_videos(
    path: IndexPath,
    style: Annotated[ListFormat, typer.Option("--format", help="How to write the list.")] = "table",
    output: OutputFile = None,
) -> None:
    """List the indexed videos."""
    check_outputs(output)
    index = cbcd.Index(path)
    videos = index.videos()
    columns = ("id", "seconds", "status", "path", "sha256")
    if style == "json":
        text = as_json([{name: getattr(video, name) for name in (*columns, "damage")} for video in videos])
    elif style == "csv":
        rows = [
            (escape_cell(v.id), f"{v.seconds:.3f}", v.status, escape_cell(v.path), v.sha256) for v in videos
        ]
        text = as_csv(columns, rows)
    else:
        text = as_table(
            ("id", "length", "status", "path"), [(v.id, clock(v.seconds), v.status, v.path) for v in videos]
        )
    emit(text, output)
    length, modalities = clock(sum(video.seconds for video in videos)), index.settings().modalities
    say(f"{counted(len(videos), 'video')} ({length}), with {', '.join(modalities)} fingerprints.")


def remove(
    path: IndexPath,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Ids, as `cbcd list` shows them.")],
) -> None:
    """Forget videos. Their files are not touched."""
    cbcd.Index(path).remove(ids)
    say(f"Removed {counted(len(set(ids)), 'video')}. `cbcd compact` erases what is left of them.")


def compact(path: IndexPath) -> None:
    """Erase the fingerprints of removed videos, and merge the rest."""
    with progress_bar("Compacting"):
        cbcd.Index(path).compact()
    say("Compacted.")


def verify(
    path: IndexPath,
    repair: Annotated[bool, typer.Option("--repair", help="Mend the damage, indexing videos again.")] = False,
    model: ModelFolder = None,
    jobs: Jobs = None,
) -> None:
    """Check every byte of an index, and name the videos that damage affects."""
    index = cbcd.Index(path, model=model, jobs=jobs)
    if repair:
        with progress_bar("Repairing") as progress:
            index.repair(progress=progress)
    with progress_bar("Verifying") as progress:
        problems = index.verify(progress=progress)
    for problem in problems:
        lines = [
            problem.cause,
            *(f"  affects {video_id}" for video_id in problem.videos),
            f"  {problem.remedy}",
        ]
        emit("".join(printable(line) + "\n" for line in lines))
    if problems:
        say(f"The index is damaged: {counted(len(problems), 'problem')}.")
        raise typer.Exit(1)
    say("The index is sound.")
