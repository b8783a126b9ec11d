"""Search results as text: a table for people, and CSV, JSON and TRECVID run files for programs."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from cbcd.core.cells import escape_cell
from cbcd.core.results import Copy, QueryResult
from cbcd.core.settings import Settings
from cbcd.report.words import changes, clock, printable

CSV_COLUMNS = (
    *("query_id", "ref_id", "query_start", "query_end", "ref_start", "ref_end", "score"),
    *("modalities", "copied", "mirrored", "rotation", "speed", "region"),
)


def format_results(
    results: Sequence[QueryResult], style: str, settings: Settings, *, rejected: bool = False
) -> str:
    """``style`` is table, csv, json or trecvid. ``rejected`` adds the candidates under the threshold."""
    threshold = settings.active_profile.threshold
    if not rejected:
        results = [replace(result, rejected=[]) for result in results]
    if style == "json":
        queries = [_plain(result, rejected) for result in results]
        return as_json({"profile": settings.profile, "threshold": threshold, "queries": queries})
    if style == "trecvid":
        from cbcd.evaluation.records import Run
        from cbcd.evaluation.runfile import format_run

        return format_run(Run.of("cbcd", results, profile=settings.profile, threshold=threshold))
    copies = [copy for result in results for copy in result.copies + result.rejected]
    if style == "csv":
        return as_csv(CSV_COLUMNS, map(csv_row, copies))
    header = ("query", "query time", "reference", "reference time", "score", "found by", "changes")
    return as_table(header, [_table_row(copy, threshold) for copy in copies])


def as_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns, a line for each row, with nothing cut short. No rows give no text."""
    from rich.cells import cell_len

    if not rows:
        return ""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = (
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        for line in lines
    )
    return "".join(line.rstrip(" ") + "\n" for line in padded)


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Cells that hold users' text must have gone through `escape_cell`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def as_json(value: object) -> str:
    """In ASCII, which is valid whatever bytes a file name has."""
    return json.dumps(value, indent=2) + "\n"


def csv_row(copy: Copy) -> list[object]:
    """The cells under `CSV_COLUMNS`. The score keeps all its digits, since a sweep ranks by it."""
    times = (copy.query_start, copy.query_end, copy.ref_start, copy.ref_end)
    return [
        escape_cell(copy.query_id),
        escape_cell(copy.ref_id),
        *(f"{time:.3f}" for time in times),
        copy.score,
        "+".join(copy.modalities),
        copy.copied,
        str(copy.mirrored).lower(),
        f"{copy.rotation:.1f}",
        f"{copy.speed:.3f}",
        escape_cell(" ".join(f"{value:.3f}" for value in copy.region)),
    ]


def _table_row(copy: Copy, threshold: float) -> list[str]:
    return [
        copy.query_id,
        f"{clock(copy.query_start)}-{clock(copy.query_end)}",
        copy.ref_id,
        f"{clock(copy.ref_start)}-{clock(copy.ref_end)}",
        f"{copy.score:.3f}" + (" (rejected)" if copy.score < threshold else ""),
        ",".join(copy.modalities),
        ", ".join(changes(copy)),
    ]


def _plain(result: QueryResult, rejected: bool) -> dict[str, object]:
    plain = asdict(replace(result, matches=[]))
    del plain["matches"]
    if not rejected:
        del plain["rejected"]
    return plain
