"""Reading truth tables and results."""

from pathlib import Path

from cbcd.core.errors import UsageError
from cbcd.evaluation.records import Query, Run, Segment, Truth
from cbcd.evaluation.runfile import is_run_file, parse_run
from cbcd.evaluation.sheet import Row, read_rows

_TIMES = ("query_start", "query_end", "ref_start", "ref_end")
_COLUMNS = ("query_id", "ref_id", *_TIMES)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error


def read_truth(path: Path) -> Truth:
    """A truth CSV. A query with no copy is a row with an empty ``ref_id``."""
    queries: dict[str, Query] = {}
    copies: dict[Segment, None] = {}
    for row in read_rows(read_text(path), str(path), required=_COLUMNS, numeric=(*_TIMES, "query_seconds")):
        query_id = _query_id(row)
        queries[query_id] = _query(row, queries.get(query_id, Query()))
        if _has_copy(row):
            copy = _segment(row, score=1.0, copied=_copied(row))
            if copy in copies:
                raise UsageError(f"{row.place}: an earlier row has the same copy; remove one of them")
            if copy.ref_end == copy.ref_start:
                raise row.wrong("ref_end", "a true copy must end after it starts")
            copies[copy] = None
    if not queries:
        raise UsageError(f"{path} lists no query")
    return Truth(queries, list(copies))


def read_run(path: Path) -> Run:
    """Results from a CSV file or a TRECVID run file, told apart by their content."""
    text = read_text(path)
    if is_run_file(text):
        return parse_run(text, str(path))
    rows = read_rows(text, str(path), required=(*_COLUMNS, "score"), numeric=(*_TIMES, "score"))
    return Run(path.stem, [_segment(row, score=row.number("score")) for row in rows if _has_copy(row)])


def _query_id(row: Row) -> str:
    if not row.text("query_id"):
        raise row.wrong("query_id", "every row must name its query")
    return row.text("query_id")


def _has_copy(row: Row) -> bool:
    if not row.text("ref_id") and row.text("ref_end") and row.seconds("ref_end") > 0:
        raise row.wrong("ref_id", "name the reference, or leave its times empty too")
    if row.text("ref_id") and not any(map(row.text, _TIMES)):
        raise row.wrong("ref_id", "give the copy's times, or leave ref_id empty for a query with no copy")
    return bool(row.text("ref_id"))


def _query(row: Row, earlier: Query) -> Query:
    """What this row and the query's earlier rows say of it."""
    transform = row.text("transform") or earlier.transform
    seconds = row.seconds("query_seconds") if row.text("query_seconds") else earlier.seconds
    if earlier.transform not in ("", transform):
        raise row.wrong("transform", f"an earlier row of this query says {earlier.transform!r}")
    if earlier.seconds not in (None, seconds):
        raise row.wrong("query_seconds", f"an earlier row of this query says {earlier.seconds}")
    return Query(transform, seconds)


def _copied(row: Row) -> str:
    if (copied := row.text("copied").lower() or "both") not in ("picture", "sound", "both"):
        raise row.wrong("copied", "write picture, sound or both")
    return copied


def _segment(row: Row, *, score: float, copied: str = "both") -> Segment:
    query_start, query_end, ref_start, ref_end = map(row.seconds, _TIMES)
    if query_end < query_start:
        raise row.wrong("query_end", "that lies before query_start")
    if ref_end < ref_start:
        raise row.wrong("ref_end", "that lies before ref_start")
    return Segment(
        _query_id(row), row.text("ref_id"), query_start, query_end, ref_start, ref_end, score, copied
    )
