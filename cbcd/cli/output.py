"""Where a command's data goes: stdout or a file, in UTF-8 whatever the locale."""

import os
import sys
from pathlib import Path

from cbcd.core.errors import UsageError
from cbcd.core.files import is_stream, write_output


def check_outputs(*paths: Path | None) -> None:
    """Refuse a file that can't be written before the work is done, not after."""
    files = [path for path in paths if path is not None and not is_stream(path)]
    for path in files:
        if path.is_dir():
            raise UsageError(f"can't write {path}: it is a folder")
        if not os.access(folder := path.resolve().parent, os.W_OK):
            raise UsageError(f"can't write {path}: {folder} is missing or read-only")
    if len({path.resolve() for path in files}) < len(files):
        raise UsageError(f"--output and --report both name {files[0]}")


def emit(text: str, path: Path | None = None) -> None:
    if path is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        write_output(path, text.encode())
