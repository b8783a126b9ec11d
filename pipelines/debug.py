"""Run one detector alone, without verification, and score it by its own votes. Each error gets a page."""

from collections.abc import Sequence

from cbcd.cli.console import say
from cbcd.cli.evaluate import print_evaluation
from cbcd.core.settings import MODALITIES
from cbcd.evaluation.runfile import format_run
from cbcd.evaluation.scoring import Rules, evaluate
from cbcd.evaluation.tables import read_truth
from cbcd.report.evaluation import write_evaluation
from pipelines.command import query_set_parser, run_recipe, workplace
from pipelines.experiment import experiment
from pipelines.explanations import explain_errors
from pipelines.queries import read_queries
from pipelines.saved import save_text


def main(command_line: Sequence[str] | None = None) -> None:
    parser = query_set_parser(__doc__)
    parser.add_argument("--modality", choices=MODALITIES, required=True)
    arguments = parser.parse_args(command_line)
    truth, queries = read_truth(arguments.truth), read_queries(arguments.queries)
    modality, folder = arguments.modality, arguments.out / "debug" / arguments.modality
    alone = {"modalities": [modality], "verify": {"enabled": False}}

    with experiment(arguments.refs, arguments.config, workplace(arguments)) as indexed:
        run = indexed.judge(modality, indexed.search(queries, alone), alone)
        rules = Rules(indexed.reference_hours, copied="sound" if modality == "audio" else "picture")
        evaluation = evaluate(truth, run, rules)
        save_text(folder / f"{modality}.run", format_run(run))
        print_evaluation(evaluation)
        errors = evaluation.misses + evaluation.false_alarms
        pages = explain_errors(indexed.index, queries, errors, alone, folder / "explained")

    write_evaluation(folder / "report.html", truth, [evaluation], lambda _, trial: pages.get(trial))
    say(f"The report is {folder / 'report.html'}")


if __name__ == "__main__":
    run_recipe(main)
