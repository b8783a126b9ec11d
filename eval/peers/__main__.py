"""Run cbcd, vPDQ and Chromaprint on one query set, and print their accuracy and cost."""

from collections.abc import Sequence

from cbcd.evaluation.tables import read_truth
from eval.comparison import QuerySet, compare
from eval.systems import add_system_options, chosen_systems
from pipelines.command import query_set_parser, run_recipe, workplace
from pipelines.queries import read_queries


def main(command_line: Sequence[str] | None = None) -> None:
    parser = query_set_parser(__doc__)
    add_system_options(parser, default="fused,vpdq,chromaprint")
    arguments = parser.parse_args(command_line)
    queries = QuerySet("queries", read_queries(arguments.queries), read_truth(arguments.truth))
    systems, folder = chosen_systems(arguments), arguments.out / "peers"
    print(compare([queries], systems, arguments.refs, workplace(arguments), folder))


if __name__ == "__main__":
    run_recipe(main)
