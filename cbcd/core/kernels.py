"""How hot loops are compiled: once, at import, for one signature, under a lock, into numba's cache."""

import logging
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.core import event

_ARGUMENT = re.compile(r"(\w+)(\[[:,]+\])?(!)?(?:\*(\d+))?")
# Everything in "fastmath" but the promise that no NaN or infinity occurs.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
}

inline = numba.njit(inline="always", **_OPTIONS)
"""For a kernel's helpers. Keep them in the kernel's file: the cache notices changes to that file alone."""


def kernel(arguments: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile for space-separated argument types, such as ``"u1[:,:] f4[:]! i8"``.

    Arrays are C-contiguous, and read-only unless marked with ``!``. ``u4[:]*8`` is a tuple of eight.
    """
    signature = tuple(_type(*_ARGUMENT.findall(argument)[0]) for argument in arguments.split())

    def compile_now(function: Callable[..., Any]) -> Callable[..., Any]:
        lock: AbstractContextManager[object]
        try:
            compiled = numba.njit(cache=True, **_OPTIONS)(function)
            lock = FileLock(Path(compiled.stats.cache_path) / "compile.lock")
        except RuntimeError:  # No cache folder is writable.
            compiled, lock = numba.njit(**_OPTIONS)(function), nullcontext()
        with lock, event.install_listener("numba:compile", _Notice(kept=isinstance(lock, FileLock))):
            compiled.compile(signature)
        compiled.disable_compile()
        return compiled

    return compile_now


def _type(code: str, axes: str, writable: str, times: str) -> Any:
    scalar = numba.from_dtype(np.dtype(code))
    one = numba.types.Array(scalar, axes.count(":"), "C", readonly=not writable) if axes else scalar
    return numba.types.UniTuple(one, int(times)) if times else one


@cache
def _say_compiling(kept: bool) -> None:
    outlook = "later runs start at once" if kept else "to keep them, set NUMBA_CACHE_DIR to a writable folder"
    logging.getLogger("cbcd").warning("Compiling kernels for this machine; %s.", outlook)


class _Notice(event.Listener):
    """Hears of real compilations, not of loads from the cache."""

    def __init__(self, kept: bool) -> None:
        self._kept = kept

    def on_start(self, _: event.Event) -> None:
        _say_compiling(self._kept)

    def on_end(self, _: event.Event) -> None:
        pass
