"""The inside of a worker process: calls come in on stdin, and replies go out on stdout, all pickled."""

import gc
import logging
import os
import pickle
import pkgutil
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import Any, BinaryIO

from cbcd.core.errors import CbcdError, MediaError

_parent: BinaryIO | None = None


class OutOfMemoryError(MediaError):
    """The worker is at its limit, perhaps because of earlier files."""


def heartbeat(patience: float = 1.0) -> None:
    """Tell the supervisor that the work advances; the next step may take ``patience`` times the limit."""
    _send("alive", patience)


def serve(*modules: str) -> None:
    """``modules`` are imported while the first call has yet to come."""
    global _parent
    _parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not end up among the replies.
    log = logging.getLogger("cbcd")
    log.setLevel(logging.INFO)
    log.addHandler(_Forward())
    # Importing numba makes a great many objects that live for ever; searching them for cycles is waste.
    gc.set_threshold(50_000)
    # numba imports these if it can, for linear algebra and C calls that no kernel uses: a fifth of the start.
    sys.modules["scipy"] = sys.modules["cffi"] = None  # type: ignore[assignment]

    calls: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    for module in modules:
        pkgutil.resolve_name(module)
    while True:
        _send("result", _answer(calls.get()))


def _answer(call: bytes) -> Any:
    """The function's value, or the `CbcdError` that it ended in."""
    name, arguments, memory_mb = pickle.loads(call)
    try:
        _cap_memory(memory_mb)
        return pkgutil.resolve_name(name)(*arguments)
    except CbcdError as error:
        return error.with_traceback(None)
    except MemoryError:
        return OutOfMemoryError(f"it needs more than the limit of {memory_mb} MB of memory")
    except Exception as error:  # One odd file must not end a batch, whatever it sets off.
        place = traceback.extract_tb(error.__traceback__)[-1]
        return MediaError(f"unexpected {type(error).__name__} at {place.filename}:{place.lineno}: {error}")


def _listen(calls: "SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent ends, however it ends, and then this process goes too."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _cap_memory(megabytes: int) -> None:
    """Limit what the process may allocate. Mapped segments don't count. Only Linux enforces it."""
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        wanted = megabytes << 20
        soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _send(kind: str, value: Any) -> None:
    if _parent is not None:
        try:
            _parent.write(pickle.dumps((kind, value)))
            _parent.flush()
        except BrokenPipeError:
            os._exit(0)


class _Forward(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send("log", (record.levelno, record.getMessage()))
