"""Uchida et al., sections 2 and 3.6: each picture detector alone, by its own scores, one change at a time."""

from collections.abc import Mapping
from pathlib import Path

from cbcd.core.settings import Settings
from eval.papers.kddi_trials import MEASURES, ShortCopies, Trials, Variant, measures, trials
from eval.tables import markdown_table

WORDS = {
    "Single words, 1 and 1": Variant.of("global", bigrams=False, query_words=1),
    "Single words, 1 and 4": Variant.of("global", bigrams=False),
    "Bigrams, 1 and 1": Variant.of("global", query_words=1),
    "Bigrams, 1 and 4 (default)": Variant("global"),
    "Bigrams, 5 and 5": Variant.of("global", ref_words=5, query_words=5),
}
"""The numbers are the words assigned to a descriptor of the reference, and of the query."""

WINDOWS = {
    "Whole frame alone": Variant("global", Settings().with_config({"windows": {"most": 0}})),
    "With detected windows (default)": Variant("global"),
}
BURSTINESS = {scoring: Variant.of("local", burstiness=scoring) for scoring in ("K", "sqrt K", "1")}

_INSETS = ShortCopies(count=48, edits=("T2",))


def run(footage: Path, out: Path) -> str:
    edited, insets = trials(ShortCopies(), footage, out), trials(_INSETS, footage, out)
    edited.search(WORDS | BURSTINESS)
    return "\n".join(
        [
            str(edited),
            compare(edited, "Global", WORDS),
            compare(edited, "Local, score of K matches", BURSTINESS),
            str(insets),
            compare(insets, "Global on T2", WINDOWS),
        ]
    )


def compare(queries: Trials, title: str, variants: Mapping[str, Variant]) -> str:
    rows = []
    for name, outcome in queries.search(variants).items():
        modality, collection = variants[name].modality, outcome.collection
        results = queries.results({modality: outcome}, lambda group: group.candidates[0].score, Settings())
        postings = sum(len(table.keys) for table in collection.tables(modality)) / collection.durations.sum()
        cost = 1000 * outcome.seconds / queries.seconds
        rows.append([name, *measures(queries.truth.copies, results), f"{postings:.0f}", f"{cost:.1f}"])
    return markdown_table([title, *MEASURES, "Postings a second", "Search, ms a second"], rows)
