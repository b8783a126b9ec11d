"""Writing a file so that readers see the old one or the new one, whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of ``path`` when the block ends without an error."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, content: bytes) -> None:
    """Write to a path that a user named: through a link, into a device or a pipe, or else atomically."""
    if is_stream(path):
        path.write_bytes(content)
    else:
        with write_atomically(path.resolve()) as file:
            file.write(content)


def is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/null, must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()
