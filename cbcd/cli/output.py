"""Where a command's data goes: stdout or a file, in UTF-8 whatever the locale."""

import os
import sys
from pathlib import Path

from cbcd.core.errors import UsageError
from cbcd.core.files import write_atomically


def check_output(path: Path | None) -> None:
    """Refuse a file that can't be written before the work is done, not after."""
    if path is None or _is_stream(path):
        return
    if path.is_dir():
        raise UsageError(f"can't write {path}: it is a folder")
    if not os.access(folder := path.resolve().parent, os.W_OK):
        raise UsageError(f"can't write {path}: {folder} is missing or read-only")


def emit(text: str, path: Path | None = None) -> None:
    if path is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    elif _is_stream(path):
        path.write_bytes(text.encode())
    else:
        with write_atomically(path.resolve()) as file:
            file.write(text.encode())


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/null, must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()
