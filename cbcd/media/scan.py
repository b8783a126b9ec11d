"""Finding the media files among the paths that a user names. It needs no decoder."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cbcd.core.errors import cause_of

_VIDEO = (
    "264 265 3g2 3gp asf avi dav divx dv f4v flv gif gxf h264 h265 hevc ivf m1v m2t m2ts m2v m4v mjpeg mjpg "
    "mkv mov mp4 mpeg mpg mts mxf nut ogm ogv qt rm rmvb vob webm wmv wtv y4m"
)
_SOUND = "aac ac3 aif aifc aiff amr ape caf dts eac3 flac m4a m4b mka mp2 mp3 oga ogg opus w64 wav wma wv"
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_VIDEO} {_SOUND}".split())
"""These are always tried, so that a damaged one is reported. So is ``.ts``, unless it is text."""

_SIGNATURE = re.compile(
    rb"""
      ....ftyp(?!avif|heic|heix|mif1|crx\ ) | ....(?:moov|mdat|moof|styp) | \0\0\0\x08(?:wide|free)
    | \x1a\x45\xdf\xa3 | RIFF....(?:AVI\ |WAVE) | RF64 | FORM....AIF | FLV\x01 | OggS | fLaC | ID3[\x02-\x04]
    | GIF8[79]a | caff | \.RMF | \.snd | \#!AMR | YUV4MPEG2 | DKIF | \x30\x26\xb2\x75 | \x06\x0e\x2b\x34
    | \0\0\x01[\xb3\xba] | \x1f\x07\0[\x3f\xbf] | \xff[\xf1\xf3\xf9\xfa\xfb]
    | .{0,191}(?:G.{187}){5} | .{0,191}(?:G.{191}){5}
    """,
    re.VERBOSE | re.DOTALL,
)
_HEAD_BYTES = 1200


@dataclass(frozen=True)
class MediaFile:
    """A file to read. ``id`` is its path within ``folder``, the folder that was named, or else its name."""

    path: Path
    id: str
    folder: Path | None


@dataclass
class Found:
    """The media files, the number of other files, and each path that could not be read with the cause."""

    files: list[MediaFile] = field(default_factory=list)
    passed_over: int = 0
    errors: list[tuple[Path, str]] = field(default_factory=list)


def find_media(paths: Iterable[str | os.PathLike[str]]) -> Found:
    """List the named files, and the media in the named folders by name. No path is listed twice."""
    found = Found()
    visited: set[tuple[int, int]] = set()
    for path in (Path(os.path.abspath(path)) for path in paths):  # noqa: PTH100 (links keep their names)
        try:
            path.stat()
        except OSError as error:
            found.errors.append((path, cause_of(error)))
            continue
        if path.is_dir():
            _walk(path, visited, found)
        else:
            found.files.append(MediaFile(path, path.name, None))
    first: dict[Path, MediaFile] = {}
    for file in found.files:
        first.setdefault(file.path, file)
    found.files = list(first.values())
    return found


def _walk(root: Path, visited: set[tuple[int, int]], found: Found) -> None:
    """Add what is under ``root``. Linked folders come last, so that a folder is known by its own name."""
    files = []
    folders = [root]
    linked: list[Path] = []
    while folders or linked:
        folder = folders.pop() if folders else linked.pop(0)
        try:
            status = folder.stat()
            if (status.st_dev, status.st_ino) in visited:
                continue
            visited.add((status.st_dev, status.st_ino))
            entries = sorted(folder.iterdir())
        except OSError as error:
            found.errors.append((folder, cause_of(error)))
            continue
        for path in entries:
            try:
                if path.is_dir():
                    (linked if path.is_symlink() else folders).append(path)
                elif _is_media(path):
                    files.append(MediaFile(path, path.relative_to(root).as_posix(), root))
                else:
                    found.passed_over += 1
            except OSError as error:
                found.errors.append((path, cause_of(error)))
    found.files += sorted(files, key=lambda file: file.id)


def _is_media(path: Path) -> bool:
    if path.name.startswith("._"):  # macOS keeps a file's attributes under this name on foreign disks.
        return False
    if path.suffix.lower() in MEDIA_SUFFIXES:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if path.suffix.lower() == ".ts" and (not head or b"\0" in head):
        return True
    return _SIGNATURE.match(head) is not None
