"""One Markdown table of several systems on several query sets, with a report page for each row."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cbcd import QueryFiles
from cbcd.core.intervals import union_seconds
from cbcd.evaluation.hits import Trial, by_pair
from cbcd.evaluation.ndcr import Point
from cbcd.evaluation.records import Truth
from cbcd.evaluation.scoring import Evaluation, Rules, evaluate
from cbcd.evaluation.summary import miss_rate
from cbcd.report.evaluation import write_evaluation
from eval.peers.search import Measured
from eval.reliability import plot_reliability
from eval.systems import System, measure
from eval.tables import markdown_table
from pipelines.experiment import Workplace
from pipelines.saved import save_text

_SOUND_VARIANT = re.compile(r"(trecvid_\d+_T\d+)_A\d\.mp4")

_LEGEND = """
Misses and false alarms are at the default threshold, with exact 95% intervals. The peers have no such
threshold, so their F1 is that before their first false alarm. A system that sees only picture, or only sound,
is scored on the copies that have it; one that sees only picture gets each picture once. Copies that share a
picture or a source are not independent, so the intervals are narrower than they should be. Costs are CPU
seconds for each minute of media.
"""

_log = logging.getLogger("cbcd")


@dataclass(frozen=True)
class QuerySet:
    name: str
    queries: list[QueryFiles]
    truth: Truth

    def with_each_picture_once(self) -> "QuerySet":
        """Without the queries that differ from an earlier one in their sound alone."""
        first: dict[str, str] = {}
        repeats = {
            query.id for query in self.queries if first.setdefault(_picture(query.id), query.id) != query.id
        }
        truth = Truth(
            {name: query for name, query in self.truth.queries.items() if name not in repeats},
            [copy for copy in self.truth.copies if copy.query_id not in repeats],
        )
        return QuerySet(self.name, [query for query in self.queries if query.id not in repeats], truth)


def compare(
    sets: Sequence[QuerySet],
    systems: Sequence[System],
    refs: Path,
    place: Workplace,
    folder: Path,
    method: str = "",
) -> str:
    """The table, which is also in ``folder/table.md`` as far as it has come."""
    rows, text, trials = [], "", list[Trial]()
    folder.mkdir(parents=True, exist_ok=True)
    for whole in sets:
        for system in systems:
            _log.info("%s: %s", whole.name, system.name)
            own = whole.with_each_picture_once() if system.copied == "picture" else whole
            measured = measure(system, refs, own.queries, place)
            evaluation = _evaluate(own.truth, measured, system.copied)
            for note in evaluation.notes:
                _log.warning("%s", note)
            write_evaluation(folder / f"{own.name}-{system.name}.html", own.truth, [evaluation])
            if system.name == "fused":
                plot_reliability(trials := trials + evaluation.trials, folder / "reliability.png")
            rows.append({"Set": own.name, "System": system.name, **_cells(evaluation, measured)})
            minutes = measured.reference_hours * 60
            table = markdown_table(list(rows[0]), (list(row.values()) for row in rows))
            text = f"{table}\n{method}References: {minutes:.1f} minutes.{_LEGEND}"
            save_text(folder / "table.md", text)
    return text


def _evaluate(truth: Truth, measured: Measured, copied: str | None) -> Evaluation:
    """A run that has no threshold gets its best one."""
    run, rules = measured.run, Rules(measured.reference_hours, copied=copied)
    if run.threshold is None:
        best = evaluate(truth, run, rules).overall.sweep.before_first_false_alarm()
        above_all = 1 + max((row.score for row in run.results), default=0)
        run = replace(run, threshold=min(best.threshold, above_all))
    return evaluate(truth, run, rules)


def _cells(evaluation: Evaluation, measured: Measured) -> dict[str, str]:
    copies = [trial.truth for trial in evaluation.trials if trial.truth]
    sources = by_pair(replace(copy, query_id="") for copy in copies).values()
    source_seconds = sum(union_seconds((copy.ref_start, copy.ref_end) for copy in group) for group in sources)
    actual, has_default = evaluation.actual, measured.run.threshold is not None

    def missed(point: Point) -> str:
        return f"{point.misses}: {miss_rate(point)}" if copies else "-"

    return {
        "Queries": str(evaluation.overall.queries),
        "Failed": str(evaluation.overall.queries - len(measured.run.elapsed)) if has_default else "-",
        "Copies": str(len(copies)),
        "Distinct pictures": str(len({_picture(copy.query_id) for copy in copies})),
        "Source minutes": f"{source_seconds / 60:.1f}",
        "Misses": missed(actual) if has_default else "-",
        "False alarms": str(actual.false_alarms) if has_default else "-",
        "Misses before the first false alarm": missed(evaluation.overall.sweep.before_first_false_alarm()),
        "Location F1": f"{actual.f1:.3f}" if actual.f1 else "-",
        "Index cost": _per_minute(measured.index_cost),
        "Query cost": _per_minute(measured.query_cost),
    }


def _picture(query_id: str) -> str:
    """One name for the queries that ``cbcd make-queries`` made from one picture."""
    return variant[1] if (variant := _SOUND_VARIANT.fullmatch(query_id)) else query_id


def _per_minute(cost: float | None) -> str:
    return "-" if cost is None else f"{60 * cost:.2f}"
