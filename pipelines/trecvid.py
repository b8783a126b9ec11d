"""Index the references, search the queries, and write a TRECVID run file for each profile."""

from collections.abc import Sequence

from cbcd.core.settings import PROFILES
from cbcd.evaluation.runfile import format_run
from cbcd.evaluation.tables import read_truth
from pipelines.command import query_set_parser, run_recipe, workplace
from pipelines.experiment import experiment
from pipelines.queries import read_queries
from pipelines.saved import save_text


def main(command_line: Sequence[str] | None = None) -> None:
    arguments = query_set_parser(__doc__).parse_args(command_line)
    read_truth(arguments.truth)  # A fault in it should show now, not after hours of searching.
    queries, folder = read_queries(arguments.queries), arguments.out / "trecvid"

    with experiment(arguments.refs, arguments.config, workplace(arguments)) as indexed:
        results = indexed.search(queries)
        for profile in PROFILES:
            run = indexed.judge(f"cbcd.{profile}", results, profile=profile)
            save_text(folder / f"{profile}.run", format_run(run))
        save_text(folder / "reference-hours.txt", f"{indexed.reference_hours}\n")


if __name__ == "__main__":
    run_recipe(main)
