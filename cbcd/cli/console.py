"""Messages and progress bars, on stderr. Nothing that a user named is ever read as markup."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cbcd.report.words import printable


def say(message: str) -> None:
    """Print one line on stderr, above any progress bar."""
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """A ``progress(done, total)`` callback that draws a bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress as columns
    from rich.console import Console

    with columns.Progress(
        columns.TextColumn("{task.description}", markup=False),
        columns.BarColumn(),
        columns.TaskProgressColumn(),
        columns.TimeElapsedColumn(),
        columns.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
    ) as bar:
        task = bar.add_task(printable(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def library_messages() -> Iterator[None]:
    """Show what the library logs."""
    log, handler = logging.getLogger("cbcd"), _Messages()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
