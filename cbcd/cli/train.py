"""``cbcd train``: a model from the user's own footage."""

from pathlib import Path
from typing import Annotated

import typer

from cbcd.cli.console import progress_bar, say
from cbcd.cli.options import Jobs, MediaPaths


def train(
    out: Annotated[Path, typer.Argument(metavar="MODEL", help="A new folder for the model.")],
    paths: MediaPaths,
    seed: Annotated[int, typer.Option(help="The same seed and footage give the same model.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Learn vocabularies, codebooks, filters and the confidence from your own footage."""
    from cbcd.training import model

    with progress_bar("Training") as progress:
        failures = model.train(paths, out, seed=seed, jobs=jobs, progress=progress)
    for failure in failures:
        say(f"error: {failure}")
    say(f"The model is in {out}. Give it to `cbcd index --model` for a new index.")
    if failures:
        raise typer.Exit(1)
