"""The page that shows what the indexed videos share."""

import os
from collections import defaultdict
from pathlib import Path

from cbcd.core.intervals import in_query, length
from cbcd.core.settings import Settings
from cbcd.core.sharing import DedupeResult, Group, SharedCopy
from cbcd.core.work import Progress
from cbcd.engine.index import Index
from cbcd.report.cards import make_cards
from cbcd.report.page import write_page
from cbcd.report.sharing import TITLES, dedupe_summary, spans_in_words
from cbcd.report.words import clock

_CARDS = 5
"""For each group. An intro of a hundred episodes makes 4,950 copies, which all show the same."""


def write_dedupe_report(
    path: str | os.PathLike[str],
    index: Index,
    result: DedupeResult,
    *,
    settings: Settings | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> None:
    """One self-contained page for what `Index.dedupe` gave under ``settings``, by default the index's own."""
    shown = [_examples(group) for group in result.groups]
    cards = iter(make_cards(index, [copy for own in shown for copy in own], jobs=jobs, progress=progress))
    sections = defaultdict(list)
    for number, (group, own) in enumerate(zip(result.groups, shown, strict=True), 1):
        sections[group.relation].append((number, group, [next(cards) for _ in own]))
    write_page(
        Path(path),
        "dedupe.html",
        title="What the videos share",
        index=index.path.name,
        summary=dedupe_summary(result),
        settings=settings or index.settings(),
        unread=result.unread,
        sections=sections,
        titles=TITLES,
        clock=clock,
        spans_in_words=spans_in_words,
    )


def _examples(group: Group) -> list[SharedCopy]:
    """The longest copies that each bring in another video; between just two videos, simply the longest."""
    examples, met = [], set[str]()
    for copy in sorted(group.copies, key=lambda copy: -length(in_query(copy))):
        if len(group.members) == 2 or not met >= {copy.query_id, copy.ref_id}:
            examples.append(copy)
            met |= {copy.query_id, copy.ref_id}
    return examples[:_CARDS]
