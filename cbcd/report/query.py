"""The page that shows the copies of a search."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cbcd.core.results import QueryResult
from cbcd.core.settings import Settings
from cbcd.core.work import Progress
from cbcd.engine.index import Index
from cbcd.report.cards import MOST_PICTURED, Card, make_cards
from cbcd.report.page import write_page
from cbcd.report.summary import search_summary
from cbcd.report.words import clock

_OUTCOMES = ("with copies", "no copy", "partial", "blank", "failed")


@dataclass(frozen=True)
class _Query:
    """``labels`` name the filters that show it."""

    number: int
    result: QueryResult
    cards: list[Card]
    labels: set[str]


def write_report(
    path: str | os.PathLike[str],
    index: Index,
    results: Iterable[QueryResult],
    *,
    settings: Settings | None = None,
    rejected: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> None:
    """One self-contained page for what `Index.search` gave under ``settings``, by default the index's own.

    ``rejected`` adds the candidates under the threshold. ``jobs`` worker processes read the frames.
    """
    results, settings = list(results), settings or index.settings()
    shown = [result.copies + (result.rejected if rejected else []) for result in results]
    copies = [copy for own in shown for copy in own]
    cards = iter(make_cards(index, copies, results, jobs=jobs, progress=progress))
    queries, by_ref = [], defaultdict(list)
    for number, (result, own) in enumerate(zip(results, shown, strict=True), 1):
        own_cards = [next(cards) for _ in own]
        queries.append(query := _Query(number, result, own_cards, _labels(result, own_cards)))
        for ref_id in dict.fromkeys(copy.ref_id for copy in result.copies):
            by_ref[ref_id].append(query)
    counts = Counter(label for query in queries for label in query.labels)
    order = [*_OUTCOMES, *sorted(counts.keys() - _OUTCOMES)]
    write_page(
        Path(path),
        "query.html",
        title="Copies found",
        summary=search_summary(results),
        index=index.path.name,
        settings=settings,
        queries=queries,
        filters={label: counts[label] for label in order if 0 < counts[label] < len(queries)},
        by_ref=sorted(by_ref.items(), key=lambda item: (-len(item[1]), item[0])),
        pictured=MOST_PICTURED if len(copies) > MOST_PICTURED else None,
        clock=clock,
    )


def _labels(result: QueryResult, cards: list[Card]) -> set[str]:
    """The outcome, and each change to its copies without the amount: "speed" for "speed 1.25"."""
    labels = {
        re.sub(r" -?\d.*", "", change) for card in cards[: len(result.copies)] for change in card.changes
    }
    if result.copies:
        labels.add("with copies")
    if result.status != "ok":
        labels.add(result.status)
    return labels or {"no copy"}
