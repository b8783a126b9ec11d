"""What the recipes share on the command line."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from cbcd import CbcdError
from cbcd.cli.console import library_messages
from cbcd.report.words import printable
from pipelines.experiment import Workplace


def run_recipe(main: Callable[[], None]) -> None:
    """Show the library's messages, and end an expected failure with its cause alone."""
    try:
        with library_messages():
            main()
    except (CbcdError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")


def search_parser(description: str | None) -> argparse.ArgumentParser:
    """Options that say where and how to search."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("out"), help="where results and saved work go")
    parser.add_argument("--config", type=Path, help="a TOML file of settings")
    parser.add_argument("--model", type=Path, help="a trained model's folder; default: the packaged one")
    parser.add_argument("--jobs", type=int, help="worker processes; default: one for each core")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler")
    return parser


def query_set_parser(description: str | None) -> argparse.ArgumentParser:
    """The same, with the three parts of a query set."""
    parser = search_parser(description)
    parser.add_argument("--refs", type=Path, required=True, help="the folder of references")
    parser.add_argument("--queries", type=Path, required=True, help="a folder, or a CSV of paired files")
    parser.add_argument("--truth", type=Path, required=True, help="the truth CSV")
    return parser


def workplace(arguments: argparse.Namespace) -> Workplace:
    return Workplace(arguments.out, arguments.model, arguments.jobs, arguments.scheduler)
