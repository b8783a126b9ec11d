"""What every long piece of work takes: a number of jobs, and a callback for its progress."""

from collections.abc import Callable

from cbcd.core.errors import UsageError

Progress = Callable[[float, float], None]
"""Called with how much is done, and how much there is."""


def check_jobs(jobs: int | None) -> None:
    """None stands for one job on each core."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be at least 1, not {jobs}")
