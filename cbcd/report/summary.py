"""A search in one sentence, for the terminal and for the page."""

from collections import Counter
from collections.abc import Sequence

from cbcd.core.results import QueryResult
from cbcd.report.words import clock, counted


def search_summary(results: Sequence[QueryResult]) -> str:
    copies = counted(sum(len(result.copies) for result in results), "copy", "copies")
    seconds = sum(result.seconds for result in results)
    searchable = sum(result.searchable_seconds for result in results)
    statuses = Counter(result.status for result in results if result.status != "ok")
    return (
        f"Found {copies} in {counted(len(results), 'query', 'queries')}; "
        f"{clock(searchable)} of {clock(seconds)} was searchable"
        + "".join(f"; {number} {status}" for status, number in sorted(statuses.items()))
        + "."
    )
