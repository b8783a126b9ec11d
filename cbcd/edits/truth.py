"""The truth table of a query set."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cbcd.core.cells import escape_cell
from cbcd.core.results import Copy

COLUMNS = (
    *("query_id", "ref_id", "query_start", "query_end", "ref_start", "ref_end"),
    *("transform", "query_seconds", "copied", "mirrored", "speed", "region", "edits"),
)


@dataclass(frozen=True)
class Answer:
    """One query file and the copies that are really in it. ``edits`` lists what was done, with strengths."""

    query_id: str
    transform: str
    seconds: float
    edits: str
    copies: tuple[Copy, ...]


def write_truth(path: Path, answers: Iterable[Answer]) -> None:
    """A row for each copy, and one with an empty ``ref_id`` for a query that has none."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        table.writeheader()
        for answer in answers:
            query = {
                "query_id": answer.query_id,
                "transform": answer.transform,
                "query_seconds": f"{answer.seconds:.2f}",
                "edits": answer.edits,
            }
            table.writerows([query | _cells(copy) for copy in answer.copies] or [query])


def _cells(copy: Copy) -> dict[str, str]:
    return {
        "ref_id": escape_cell(copy.ref_id),
        **{name: f"{getattr(copy, name):.3f}" for name in COLUMNS[2:6]},
        "copied": copy.copied,
        "mirrored": str(copy.mirrored).lower(),
        "speed": f"{copy.speed:g}",
        "region": " ".join(f"{value:z.4f}" for value in copy.region),
    }
