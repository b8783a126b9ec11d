"""``make demo``: find the copies in generated footage, and show them beside the truth."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

import cbcd
from cbcd.cli.console import progress_bar
from cbcd.edits import synthetic
from cbcd.edits.families import Design
from cbcd.edits.queries import QUERIES, TRUTH, make_queries
from cbcd.evaluation.records import Segment
from cbcd.evaluation.tables import read_truth
from cbcd.media.write import write_video
from pipelines.command import run_recipe

FILMS = {"references": (1, 2, 3, 4), "other": (5, 6)}
"""The seeds of the generated films in each folder."""

FILM_SECONDS = 15
EDITS = {"T1": "filmed screen", "T2": "inset", "T4": "re-encoded", "T8": "post-produced"}


def generate(out: Path) -> None:
    """Make the films and the queries, unless an earlier run has."""
    if (out / TRUTH).exists():
        return
    for folder, seeds in FILMS.items():
        (out / folder).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            write_video(out / folder / f"film{seed}.mp4", *synthetic.footage(seed, FILM_SECONDS))
    design = Design("trecvid", count=3, edits=list(EDITS), one_sound=True)
    with progress_bar("Making queries") as progress:
        make_queries(out, design, references=[out / "references"], other=[out / "other"], progress=progress)


def describe(copies: Iterable[Segment | cbcd.Copy]) -> str:
    lines = (
        f"{Path(copy.ref_id).stem} {copy.ref_start:4.1f}-{copy.ref_end:4.1f} at {copy.query_start:.1f}"
        for copy in copies
    )
    return "\n".join(lines) or "no copy"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=Path("out/demo"))
    out = parser.parse_args().out

    generate(out)
    truth = read_truth(out / TRUTH)
    with cbcd.Index(out / "index.cbcd") as index:
        with progress_bar("Indexing") as progress:
            index.add([out / "references"], progress=progress)
        with progress_bar("Searching") as progress:
            results = list(index.search([out / QUERIES], progress=progress))

    caption = f"Each copy: its film, the seconds copied, and where in the query they start.\nFiles: {out}"
    table = Table(
        "Edit", "Truth", "Found", "Score", box=box.SIMPLE_HEAD, collapse_padding=True, caption=caption
    )
    for result in results:
        picture_edit, sound_edit = truth.queries[result.query_id].transform.split("+")
        table.add_row(
            f"{EDITS[picture_edit]}, {sound_edit}",
            describe(copy for copy in truth.copies if copy.query_id == result.query_id),
            describe(result.copies) if result.status == "ok" else f"{result.status}: {result.message}",
            "\n".join(f"{copy.score:.2f}" for copy in result.copies),
        )
    Console(markup=False, highlight=False).print(table)


if __name__ == "__main__":
    run_recipe(main)
