"""Measure speed, memory and size, and print each figure beside its target, as Markdown.

Run it on an idle machine with two cores or more. The inputs, about 8 GB, are made once and kept under --out.
"""

import argparse
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from eval.bench import chores, indexing, querying, starting
from eval.bench.figures import Figure, table
from eval.bench.inputs import Inputs
from eval.bench.rig import QUICK, Rig, Sizes
from pipelines.command import run_recipe

ROWS: dict[str, Callable[[Rig], Iterator[Figure]]] = {
    row.__name__.replace("_", "-"): row
    for row in (
        *(indexing.index, indexing.hd, indexing.spb, querying.query, starting.start, starting.first),
        *(querying.scale, querying.add, indexing.long),
        *(chores.train, chores.make_queries, chores.evaluate, chores.upkeep),
        *(chores.dedupe, chores.series, chores.watch),
    )
}


def main(command_line: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument("--footage", type=Path, default=Path("../shared/footage"))
    parser.add_argument("--out", type=Path, default=Path("out/bench"), help="for the inputs and the table")
    parser.add_argument("--quick", action="store_true", help="small sizes, in which starting up weighs more")
    arguments = parser.parse_args(command_line)
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row is called {min(unknown)}; choose from {', '.join(ROWS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.

    inputs, figures = Inputs(arguments.footage, arguments.out / "inputs"), list[Figure]()
    with TemporaryDirectory(prefix="scratch-", dir=arguments.out) as scratch:
        rig = Rig(inputs, QUICK if arguments.quick else Sizes(), Path(scratch))
        rig.warm_up()
        try:
            for name in arguments.rows or ROWS:
                began = time.monotonic()
                figures += ROWS[name](rig)
                (arguments.out / "bench.md").write_text(table(figures), encoding="utf-8")
                logging.getLogger("cbcd").info("Measured %s in %.0f s.", name, time.monotonic() - began)
        finally:
            print(table(figures), end="")


if __name__ == "__main__":
    run_recipe(main)
