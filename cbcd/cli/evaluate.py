"""``cbcd evaluate``: score results against a truth table."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cbcd.cli.console import say
from cbcd.cli.output import check_outputs, emit
from cbcd.core.settings import Settings
from cbcd.evaluation.costs import Costs
from cbcd.report.formats import as_json
from cbcd.report.words import printable

if TYPE_CHECKING:
    from cbcd.evaluation.scoring import Evaluation

_COUNT_COLUMNS = 6  # The measures are printed as two tables, so that each fits 80 columns.


def _cost(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Constants of NDCR")


def evaluate(
    truth: Annotated[Path, typer.Argument(help="The truth CSV.")],
    results: Annotated[
        list[Path], typer.Argument(help="CSV results or TRECVID run files; several are compared.")
    ],
    reference_hours: Annotated[float, typer.Option(help="The length of all references together.")],
    output_format: Annotated[
        Literal["table", "json"], typer.Option("--format", help="What to print.")
    ] = "table",
    report: Annotated[Path | None, typer.Option(help="Also write this HTML page.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The actual threshold, if a run states none. Default: the profile's.")
    ] = None,
    profile: Annotated[
        Literal["balanced", "nofa"] | None, typer.Option(help="The profile, if a run states none.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Settings to take the profiles' thresholds from.")
    ] = None,
    copied: Annotated[
        Literal["picture", "sound"] | None, typer.Option(help="Count only the true copies that have this.")
    ] = None,
    query_hours: Annotated[
        float | None, typer.Option(help="The length of all queries, if the truth has no query_seconds.")
    ] = None,
    target_rate: Annotated[float, _cost("Rtarget, the expected rate of copies.")] = Costs.target_rate,
    miss_cost: Annotated[float, _cost("CMiss.")] = Costs.miss_cost,
    balanced_cost: Annotated[float, _cost("CFA of the BALANCED profile.")] = Costs.balanced_cost,
    nofa_cost: Annotated[float, _cost("CFA of the NOFA profile.")] = Costs.nofa_cost,
    per_query_hour: Annotated[bool, _cost("Divide false alarms by query hours alone, as in 2009.")] = False,
) -> None:
    """Score results: NDCR, misses, false alarms, location F1 and average precision."""
    from cbcd.evaluation import scoring, summary, tables

    check_outputs(report)
    settings = Settings().with_config(config).with_config({"profile": profile} if profile else None)
    costs = Costs(target_rate, miss_cost, balanced_cost, nofa_cost, per_query_hour)
    rules = scoring.Rules(reference_hours, query_hours, threshold, copied, costs, settings)
    answers, runs = tables.read_truth(truth), [tables.read_run(path) for path in results]
    if len({run.name for run in runs}) < len(runs):
        runs = [replace(run, name=str(path)) for run, path in zip(runs, results, strict=True)]
    evaluations = [scoring.evaluate(answers, run, rules) for run in runs]

    for evaluation in evaluations:
        for note in evaluation.notes:
            say(f"{evaluation.name}: {note}")
    if report:
        from cbcd.report.evaluation import write_evaluation

        write_evaluation(report, answers, evaluations)
    if output_format == "json":
        objects = [summary.as_json(evaluation) for evaluation in evaluations]
        emit(as_json(objects[0] if len(objects) == 1 else {"runs": objects}))
    else:
        for evaluation in evaluations:
            print_evaluation(evaluation)


def print_evaluation(evaluation: "Evaluation") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from cbcd.evaluation.summary import conditions, table_rows

    console, rows = Console(), table_rows(evaluation)
    label, *measures = rows[0]
    console.print(Text(printable(evaluation.name), style="bold"))
    for headings in (measures[:_COUNT_COLUMNS], measures[_COUNT_COLUMNS:]):
        columns = [
            Column(heading.replace(" ", "\n", 1), justify="right", overflow="fold") for heading in headings
        ]
        table = Table(Column(label, overflow="fold"), *columns, box=box.SIMPLE_HEAD, collapse_padding=True)
        for row in rows:
            table.add_row(*(Text(printable(row[heading])) for heading in (label, *headings)))
        console.print(table)
    console.print(Text(conditions(evaluation)), end="\n\n")
