"""Spreading supervised calls with joblib: over this machine's cores, or over a Dask cluster."""

import os
import threading
import warnings
from collections.abc import Generator, Sequence
from typing import Any

from cbcd.core.errors import CbcdError, MediaError, UsageError
from cbcd.core.work import check_jobs
from cbcd.engine.supervisor import Limits, start_workers, supervised

_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 60
_TASKS = "cbcd.engine.tasks"


class Runner:
    """Threads may share one; together they keep at most ``jobs`` local workers busy."""

    def __init__(self, jobs: int | None, scheduler: str | None, limits: Limits) -> None:
        check_jobs(jobs)
        self._jobs, self._scheduler, self._limits = jobs, scheduler, limits
        self._slots = threading.Semaphore(jobs or os.cpu_count() or 1)
        self._client: Any = None
        self._connecting = threading.Lock()

    def prepare(self, calls: int = 1) -> None:
        """Start local workers for that many calls, so that they load while this process does."""
        if self._scheduler is None:
            # Only joblib knows how many cores this process may use, and it is among what has yet to load.
            start_workers(min(calls, self._jobs or 2), _TASKS)

    def run(self, name: str, calls: Sequence[tuple[Any, ...]]) -> Generator[tuple[int, Any], None, None]:
        """``(number of the call, its value or MediaError)`` as each ends. Other errors are raised."""
        if not calls:
            return
        cancelled = threading.Event()
        outcomes = self._start(name, calls, cancelled)
        try:
            for number, outcome in outcomes:
                if isinstance(outcome, CbcdError) and not isinstance(outcome, MediaError):
                    raise outcome
                yield number, outcome
        except Exception as error:
            if self._scheduler is None or isinstance(error, CbcdError):
                raise
            self.close()
            raise CbcdError(f"the cluster at {self._scheduler} failed: {error}") from error
        finally:
            cancelled.set()
            with warnings.catch_warnings(action="ignore"):  # joblib remarks on results that nobody took.
                outcomes.close()

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None

    def _start(
        self, name: str, calls: Sequence[tuple[Any, ...]], cancelled: threading.Event
    ) -> Generator[tuple[int, Any], None, None]:
        if self._scheduler is None and (len(calls) == 1 or self._jobs == 1):
            return (self._local(number, name, call, cancelled) for number, call in enumerate(calls))

        self.prepare(len(calls))
        from joblib import Parallel, cpu_count, delayed, parallel_config

        if self._scheduler is None:
            backend = parallel_config("threading", n_jobs=min(len(calls), self._jobs or cpu_count()))
            tasks = (delayed(self._local)(number, name, call, cancelled) for number, call in enumerate(calls))
        else:
            backend = parallel_config("dask", n_jobs=-1, client=self._connect())
            tasks = (delayed(_remote)(number, name, call, self._limits) for number, call in enumerate(calls))
        with backend:
            return Parallel(return_as="generator_unordered", batch_size=1)(tasks)

    def _local(self, number: int, name: str, call: tuple[Any, ...], cancelled: threading.Event) -> Any:
        with self._slots:
            return number, supervised(name, call, self._limits, cancelled)

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError as error:
            raise UsageError("a scheduler needs Dask: pip install 'cbcd[cluster]'") from error
        with self._connecting:
            try:
                if self._client is None:
                    self._client = Client(self._scheduler, set_as_default=False, timeout=_CONNECT_SECONDS)
                self._client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
            except (OSError, ValueError) as error:
                raise UsageError(f"can't use the Dask scheduler at {self._scheduler}: {error}") from error
            return self._client


def _remote(number: int, name: str, call: tuple[Any, ...], limits: Limits) -> Any:
    """Runs in a thread of a Dask worker, which supervises a process of its own."""
    return number, supervised(name, call, limits)
