"""``cbcd make-queries``: a query set with ground truth, from the user's own footage."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cbcd.cli.console import progress_bar, say
from cbcd.cli.options import Jobs
from cbcd.core.timeline import FRAME_SIDE


def make_queries(
    out: Annotated[Path, typer.Argument(help="The folder that gets queries/ and truth.csv.")],
    references: Annotated[list[Path], typer.Option(help="A folder or file to copy from. May be repeated.")],
    other: Annotated[list[Path], typer.Option(help="Footage that copies no reference. May be repeated.")],
    speech: Annotated[
        list[Path] | None, typer.Option(help="Speech to mix in. Default: a generated voice.")
    ] = None,
    family: Annotated[
        Literal["trecvid", "reupload", "hard", "each"], typer.Option(help="The kind of query set.")
    ] = "trecvid",
    count: Annotated[int, typer.Option(help="Pictures for each edit, taking the types in turn.")] = 12,
    edits: Annotated[
        str, typer.Option(help="Some of the family's edits, such as T1,T7 or zoom,mirror.")
    ] = "",
    sounds: Annotated[str, typer.Option(help="Some of TRECVID's sound edits, such as A1,A5.")] = "",
    one_sound: Annotated[
        bool, typer.Option("--one-sound", help="Give each picture one sound edit in turn, not all.")
    ] = False,
    types: Annotated[str, typer.Option(help="The query types to make.")] = "copy,embedded,none",
    side: Annotated[int, typer.Option(help="Pixels on the long side, before any edit.")] = FRAME_SIDE,
    seed: Annotated[int, typer.Option(help="The same seed and footage give the same files.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Build edited queries and their truth table from your own footage."""
    from cbcd.edits import families, queries

    design = families.Design(family, count, _names(edits), _names(sounds), _names(types), one_sound, seed)
    with progress_bar("Making queries") as progress:
        made = queries.make_queries(
            out,
            design,
            references=references,
            other=other,
            speech=speech or (),
            side=side,
            jobs=jobs,
            progress=progress,
        )
    for failure in made.failures:
        say(f"error: {failure}")
    copies = sum(len(answer.copies) for answer in made.answers)
    say(f"Queries: {len(made.answers)} in {made.folder}. True copies: {copies} in {made.truth}.")
    if made.failures:
        raise typer.Exit(1)


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()
