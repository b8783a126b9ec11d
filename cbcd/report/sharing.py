"""What `Index.dedupe` found, as text: a table of the groups, CSV, JSON, and a summary."""

from collections import Counter
from dataclasses import asdict

from cbcd.core.sharing import DedupeResult, Group, Member, Relation
from cbcd.report.formats import CSV_COLUMNS, as_csv, as_json, as_table, csv_row
from cbcd.report.words import changes, clock, counted

TITLES: dict[Relation, str] = {
    "duplicate": "duplicates",
    "contained": "clip in a longer video",
    "overlap": "partial overlap",
    "common": "stretch common to many",
    "sound": "shared sound",
}

_MOST_SPANS = 3


def format_groups(result: DedupeResult, style: str) -> str:
    """``style`` is table, with a line for each video of a group; csv, with one for each copy; or json."""
    if style == "json":
        return as_json(asdict(result))
    numbered = list(enumerate(result.groups, 1))
    if style == "csv":
        rows = (
            [*csv_row(copy), f"{copy.query_share:.3f}", f"{copy.ref_share:.3f}", group.relation, number]
            for number, group in numbered
            for copy in group.copies
        )
        return as_csv((*CSV_COLUMNS, "query_share", "ref_share", "relation", "group"), rows)
    header = ("group", "relation", "video", "length", "shared", "share", "changes")
    return as_table(header, [row for number, group in numbered for row in _table_rows(number, group)])


def dedupe_summary(result: DedupeResult) -> str:
    counts = Counter(group.relation for group in result.groups)
    kinds = ", ".join(f"{TITLES[relation]}: {number}" for relation, number in counts.items())
    return (
        f"Found {counted(len(result.groups), 'group')} among {counted(result.videos, 'video')}"
        + (f" ({kinds})" if kinds else "")
        + (f"; {len(result.unread)} could not be searched in full." if result.unread else ".")
    )


def spans_in_words(member: Member) -> str:
    spans = [f"{clock(start)}-{clock(end)}" for start, end in member.spans[:_MOST_SPANS]]
    more = len(member.spans) - len(spans)
    return ", ".join(spans) + (f" and {more} more" if more else "")


def _table_rows(number: int, group: Group) -> list[list[str]]:
    """A video's changes are those against the longest video that it is a copy of."""
    ranks = {member.id: rank for rank, member in enumerate(group.members)}
    copies = {copy.query_id: copy for copy in sorted(group.copies, key=lambda copy: -ranks[copy.ref_id])}
    return [
        [
            *(("", "") if ranks[member.id] else (str(number), TITLES[group.relation])),
            member.id,
            clock(member.seconds),
            spans_in_words(member),
            f"{member.share:.0%}",
            ", ".join(changes(copies[member.id])) if member.id in copies else "",
        ]
        for member in group.members
    ]
