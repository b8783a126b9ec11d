"""What is known of a media file without decoding it: its identity, its name, and whether it is gone."""

import hashlib
import os
from collections.abc import Callable, Container, Iterator
from itertools import count
from pathlib import Path

from cbcd.core.errors import MediaError, cause_of
from cbcd.media.scan import MediaFile
from cbcd.store.catalogue import Video

GONE = "the file is gone"

_BLOCK = 2**22


def stamp(status: os.stat_result) -> str:
    """Changes whenever the content may have. The change time catches a copy that keeps the old date."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def content_hash(path: Path, advance: Callable[[], None] = lambda: None) -> str:
    """SHA-256 of the whole file. ``advance`` is called after each block."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
            advance()
    return digest.hexdigest()


def holds(path: Path, video: Video, advance: Callable[[], None] = lambda: None) -> bool:
    """Whether the file has the content that was indexed. It is read only if it was touched."""
    status = path.stat()
    return stamp(status) == video.stamp or (
        status.st_size == video.size and content_hash(path, advance) == video.sha256
    )


def check_unchanged(video: Video, advance: Callable[[], None] = lambda: None) -> None:
    """Raises `MediaError` unless the video's file is still the one that was indexed."""
    try:
        if not holds(Path(video.path), video, advance):
            raise MediaError("the file has changed since it was indexed")
    except OSError as error:
        raise MediaError(GONE if is_gone(video.path) else cause_of(error)) from error


def possible_ids(file: MediaFile) -> Iterator[str]:
    """The file's own id, then with more and more of its folders in front. It never runs out."""
    parts = file.path.parts[1:]
    for length in range(len(Path(file.id).parts), len(parts) + 1):
        yield "/".join(parts[-length:])
    for number in count(2):
        yield f"{number}/{'/'.join(parts)}"


def free_id(file: MediaFile, taken: Container[str]) -> str:
    return next(name for name in possible_ids(file) if name not in taken)


def mount_point(folder: Path) -> str:
    real = folder.resolve()
    return str(next(place for place in (real, *real.parents) if os.path.ismount(place)))


def is_gone(path: str) -> bool:
    """Only a clear "no such file" counts; a refusal or a disk error does not."""
    try:
        Path(path).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def seems_unmounted(video: Video) -> bool:
    """Whether the folder that was named is missing or empty, or the video's disk is no longer mounted."""
    try:
        with os.scandir(video.folder) as entries:
            return next(entries, None) is None or not os.path.ismount(video.mount)
    except OSError:
        return True
