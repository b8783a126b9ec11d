"""Calling a function in a worker process that may hang or crash.

Each worker serves one call at a time, so a failure is known to belong to that call. Workers are fresh
interpreters that never import the caller's main module. They are kept for the next call, with all that they
have loaded, until they have been idle for a while or this process ends.
"""

import atexit
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

from cbcd.core.errors import MediaError, UsageError
from cbcd.engine.worker import OutOfMemoryError

LOADING_PATIENCE = 30
"""Imports and compiling on a busy machine may take this many times the limit. No file can prolong them."""

_IDLE_SECONDS = 300
_POLL_SECONDS = 0.1

ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "OPENCV_FOR_THREADS_NUM": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
"""For a process that has yet to import the libraries. On a chunk's small arrays their threads mostly spin."""

_ENVIRONMENT = {
    **ONE_THREAD,
    # Let glibc reuse the large arrays of one chunk for the next, instead of faulting in fresh pages.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


@dataclass(frozen=True)
class Limits:
    """What one file may cost a worker.

    ``stall_seconds`` is the longest time for one chunk of up to 1080p at 30 fps; more pixels get more time.
    """

    stall_seconds: float = 180.0
    memory_mb: int = 4096

    def __post_init__(self) -> None:
        if not (self.stall_seconds > 0 and self.memory_mb > 0):
            raise UsageError("the limits on time and memory must be above 0")


class _Crashed(MediaError):
    pass


class Worker:
    """One process, which inherits the open files whose descriptors are in ``shared``.

    It imports ``modules`` at once, without waiting for a call that needs them.
    """

    def __init__(self, shared: tuple[int, ...] = (), modules: tuple[str, ...] = ()) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from cbcd.engine.worker import serve; serve{modules!r}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            pass_fds=shared,
            process_group=0,  # Ctrl-C is for the parent to handle.
        )
        self._calls = cast(IO[bytes], self._process.stdin)
        self._replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def call(self, name: str, arguments: tuple[Any, ...], limits: Limits, cancelled: threading.Event) -> Any:
        with suppress(BrokenPipeError):  # Its death is among the replies.
            pickle.dump(pickle.dumps((name, arguments, limits.memory_mb)), self._calls)
            self._calls.flush()
        # Polls are counted instead of reading a clock, which would run on while the machine sleeps.
        allowed, waited = limits.stall_seconds * LOADING_PATIENCE, 0.0
        while not cancelled.is_set():
            try:
                kind, value = self._replies.get(timeout=_POLL_SECONDS)
            except Empty:
                if (waited := waited + _POLL_SECONDS) > allowed:
                    raise MediaError(f"reading it made no progress for {allowed:.0f} s") from None
                continue
            if isinstance(value, OutOfMemoryError):
                raise _Crashed(str(value))
            if kind == "result":
                return value
            if kind == "gone":
                raise _Crashed(f"the process that read it crashed ({_cause(self._process.wait())})")
            if kind == "log":
                _log_once(*value)
            else:
                allowed, waited = limits.stall_seconds * value, 0.0
        raise MediaError("cancelled")

    def stop(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._calls.close()
        # A process that is stuck on a dead network mount can't even be killed.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stdout) as replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(replies))
        self._replies.put(("gone", None))


class _Pool:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start empty; also in a forked child, since the workers belong to its parent."""
        self._lock = threading.Lock()
        self._all: set[Worker] = set()
        self._idle: dict[Worker, threading.Timer] = {}

    def borrow(self) -> Worker:
        with self._lock:
            if self._idle:
                worker, timer = self._idle.popitem()
                timer.cancel()
            else:
                self._all.add(worker := Worker())
            return worker

    def fill(self, count: int, modules: tuple[str, ...]) -> None:
        with self._lock:
            self._all.update(new := [Worker(modules=modules) for _ in range(count - len(self._all))])
        for worker in new:
            self.give_back(worker)

    def give_back(self, worker: Worker) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self._retire, [worker])
        timer.daemon = True
        with self._lock:
            self._idle[worker] = timer
            timer.start()

    def discard(self, worker: Worker) -> None:
        self._all.discard(worker)
        worker.stop()

    def stop_idle(self) -> None:
        for worker in list(self._idle):
            self._retire(worker)

    def stop_all(self) -> None:
        for worker in list(self._all):
            self.discard(worker)

    def _retire(self, worker: Worker) -> None:
        with self._lock:
            timer = self._idle.pop(worker, None)
        if timer is not None:
            timer.cancel()
            self.discard(worker)


_pool = _Pool()
_logged: set[str] = set()
atexit.register(_pool.stop_all)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.forget)


def start_workers(count: int, *modules: str) -> None:
    """Have at least so many worker processes. New ones import ``modules`` while the caller goes on."""
    _pool.fill(count, modules)


def stop_workers() -> None:
    """End the idle worker processes now, which frees their memory. The next call starts new ones."""
    _pool.stop_idle()


def supervised(
    name: str, arguments: tuple[Any, ...], limits: Limits, cancelled: threading.Event | None = None
) -> Any:
    """The value of the function ``module:name`` in a worker, or the `CbcdError` that it ended in.

    A crash, or a lack of memory, gets a second try in a new process: an earlier file may be the cause.
    """
    outcome = _attempt(name, arguments, limits, cancelled or threading.Event())
    if isinstance(outcome, _Crashed):
        stop_workers()
        outcome = _attempt(name, arguments, limits, cancelled or threading.Event())
    return outcome


def _attempt(name: str, arguments: tuple[Any, ...], limits: Limits, cancelled: threading.Event) -> Any:
    if cancelled.is_set():
        return MediaError("cancelled")
    worker = _pool.borrow()
    try:
        outcome = worker.call(name, arguments, limits, cancelled)
    except MediaError as error:
        _pool.discard(worker)
        return error
    except BaseException:
        _pool.discard(worker)
        raise
    _pool.give_back(worker)
    return outcome


def _cause(status: int) -> str:
    return (signal.strsignal(-status) if status < 0 else None) or f"exit status {status}"


def _log_once(level: int, message: str) -> None:
    """Every worker would say the same, for instance that kernels are being compiled."""
    if message not in _logged:
        _logged.add(message)
        logging.getLogger("cbcd").log(level, "%s", message)
