"""How hot loops are compiled: once, for one signature, under a lock, into numba's cache.

A kernel is compiled when its module is first imported, so that no later step has to wait that long. From then
on it is loaded when it is first called, since a command needs only some, and each takes milliseconds.
"""

import inspect
import logging
import re
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache, partial, update_wrapper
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

_loading = threading.RLock()
"""Taken before a folder's lock and numba's own, so that threads take those in one order."""

inline = numba.njit(inline="always", **_OPTIONS)
"""For a kernel's helpers. Keep them in the kernel's file: the cache notices changes to that file alone."""


def kernel(arguments: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile for space-separated argument types, such as ``"u1[:,:] f4[:]! i8"``.

    Arrays are C-contiguous, and read-only unless marked with ``!``. ``u4[:]*8`` is a tuple of eight.
    """
    signature = tuple(_type(*_ARGUMENT.findall(argument)[0]) for argument in arguments.split())

    return partial(_Kernel, signature)


class _Kernel:
    def __init__(self, signature: tuple[Any, ...], function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.py_func, self._signature, self._loaded = function, signature, False
        self._folder: Path | None = None
        try:
            self._compiled = numba.njit(cache=True, **_OPTIONS)(function)
        except RuntimeError:  # No cache folder is writable.
            self._compiled = numba.njit(**_OPTIONS)(function)
            self._load()
            return
        self._folder, source = Path(self._compiled.stats.cache_path), Path(inspect.getfile(function))
        # The mark only says when to load. It is numba that decides whether its cache is still good.
        versions = f"{sys.implementation.cache_tag}-{numba.__version__}"
        mark = self._folder / f"{source.stem}.{function.__name__}.{versions}.compiled"
        if not mark.exists() or mark.stat().st_mtime < source.stat().st_mtime:
            self._load()
            with suppress(OSError):
                mark.touch()

    def __call__(self, *arguments: Any) -> Any:
        if not self._loaded:
            self._load()
        return self._compiled(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when another kernel calls this one."""
        self._load()
        return numba.typeof(self._compiled)

    def _load(self) -> None:
        with _loading:
            if self._loaded:
                return
            # One lock object for a folder, since a kernel's helpers may be loaded while it holds that.
            lock = (
                FileLock(self._folder / "compile.lock", is_singleton=True) if self._folder else nullcontext()
            )
            with lock, event.install_listener("numba:compile", _Notice(kept=bool(self._folder))):
                self._compiled.compile(self._signature)
            self._compiled.disable_compile()
            self._loaded = True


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
