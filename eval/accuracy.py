"""Build the query families from one part of a footage folder, and compare the systems on them.

All references are indexed. In the family "each", a query's own reference is hidden from its search, so any
result is a false alarm.
"""

import argparse
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from cbcd import UsageError
from cbcd.cli.console import progress_bar
from cbcd.edits.families import Design
from cbcd.edits.queries import QUERIES, TRUTH, make_queries
from cbcd.evaluation.tables import read_truth
from eval.comparison import QuerySet, compare
from eval.footage import PARTS, POOLS, clips
from eval.systems import add_system_options, chosen_systems
from pipelines import saved
from pipelines.command import run_recipe, search_parser, workplace
from pipelines.queries import read_queries

# Pictures for each edit. Two thirds of 8 x 27 TRECVID pictures, under 7 sounds, give 1,008 copies.
SIZES = "trecvid=27,reupload=12,hard=90,each=20"


def build(design: Design, footage: Path, part: str, out: Path, jobs: int | None) -> Path:
    """The folder of the design's query set, made now unless the same code made it from the same files."""
    pools = {pool: clips(footage, pool, part) for pool in POOLS}
    if design.family == "each" and part == "reserved":  # A tuning run keeps to its own part.
        pools["reference"] = sorted(pools["reference"] + clips(footage, "reference", "tuning"))
    sources = {pool: list(map(saved.file_key, files)) for pool, files in pools.items()}
    name = saved.key(asdict(design), sources, saved.code_key("edits", "media"))
    folder = out / "saved" / f"{design.family}-{name}"
    if not (folder / TRUTH).exists():
        references, other, speech = pools.values()
        with progress_bar(f"Making {design.family}") as progress:
            made = make_queries(
                folder,
                design,
                references=references,
                other=other,
                speech=speech,
                jobs=jobs,
                progress=progress,
            )
        for failure in made.failures:
            logging.getLogger("cbcd").warning("%s", failure)
    return folder


def load(family: str, folder: Path) -> QuerySet:
    queries, truth = read_queries(folder / QUERIES), read_truth(folder / TRUTH)
    if family != "each":
        return QuerySet(family, queries, truth)
    sources = defaultdict(set)
    for copy in truth.copies:
        sources[copy.query_id].add(copy.ref_id)
    hiding = [replace(query, hidden=frozenset(sources[query.id])) for query in queries]
    return QuerySet(family, hiding, replace(truth, copies=[]))


def designs(arguments: argparse.Namespace) -> list[Design]:
    sizes = [item.partition("=") for item in arguments.sizes.replace(",", " ").split()]
    if not sizes or not all(count.isdecimal() for *_, count in sizes):
        raise UsageError(f"write the sizes like {SIZES}")
    return [
        Design(family, int(count), one_sound=arguments.one_sound and family == "trecvid", seed=arguments.seed)
        for family, _, count in sizes
    ]


def main(command_line: Sequence[str] | None = None) -> None:
    parser = search_parser(__doc__)
    parser.add_argument("--footage", type=Path, required=True, help="a folder with " + ", ".join(POOLS))
    parser.add_argument("--part", choices=PARTS, default="reserved")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sizes", default=SIZES, help="families and their pictures an edit: %(default)s")
    parser.add_argument("--one-sound", action="store_true", help="one sound for a TRECVID picture, not seven")
    add_system_options(parser, default="fused,picture,sound,global,local,spb,paper,vpdq,chromaprint")
    arguments = parser.parse_args(command_line)
    footage, out, systems = arguments.footage, arguments.out, chosen_systems(arguments)
    if lacking := [pool for pool in POOLS if not (footage / pool).is_dir()]:
        raise UsageError(f"{footage} has no folder {lacking[0]}; FOOTAGE needs {', '.join(POOLS)}")

    sets = [
        load(design.family, build(design, footage, arguments.part, out, arguments.jobs))
        for design in designs(arguments)
    ]
    method = f"Queries from the {arguments.part} part, seed {arguments.seed}, sizes {arguments.sizes}. "
    print(compare(sets, systems, footage / "reference", workplace(arguments), out / "eval", method))


if __name__ == "__main__":
    run_recipe(main)
