"""The ``cbcd`` command. Exit status: 0 it ran; 1 some files failed, or an index is damaged; 2 wrong use."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from cbcd.cli.console import library_messages, say
from cbcd.cli.dedupe import dedupe
from cbcd.cli.evaluate import evaluate
from cbcd.cli.explain import explain
from cbcd.cli.index import index
from cbcd.cli.make_queries import make_queries
from cbcd.cli.query import query
from cbcd.cli.train import train
from cbcd.cli.upkeep import compact, list_videos, remove, verify
from cbcd.cli.watch import watch
from cbcd.core.errors import CbcdError, DamagedIndexError, UsageError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(index)
app.command()(query)
app.command()(explain)
app.command()(dedupe)
app.command()(watch)
app.command("list")(list_videos)
app.command()(remove)
app.command()(verify)
app.command()(compact)
app.command()(make_queries)
app.command()(evaluate)
app.command()(train)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"cbcd {version('cbcd')}")
        raise typer.Exit


@app.callback()
def _overview(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find which parts of a video are copied from a collection, and from where."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command line, by default the process's own, and exit."""
    try:
        with library_messages():
            app(arguments, prog_name="cbcd")
    except (CbcdError, OSError) as error:
        say(f"error: {error}")
        if isinstance(error, DamagedIndexError):
            say("`cbcd verify` names the videos that are affected, and says how to restore them.")
        sys.exit(2 if isinstance(error, UsageError) else 1)
