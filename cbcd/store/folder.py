"""The folder of an index: where its files lie, and reading its catalogue. Readers take no lock."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

from cbcd.core.errors import DamagedIndexError, UsageError
from cbcd.store.catalogue import Catalogue, decode

T = TypeVar("T")

_BLOCK = 2**20


@dataclass(frozen=True)
class IndexFolder:
    path: Path

    @property
    def catalogue_file(self) -> Path:
        return self.path / "catalogue.sqlite"

    @property
    def spare_file(self) -> Path:
        """A second copy of the catalogue, from which a damaged one is restored."""
        return self.path / "spare.sqlite"

    @property
    def lock_file(self) -> Path:
        return self.path / "writer.lock"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def segments(self) -> Path:
        """Made after the first commit, so with it a missing catalogue means damage."""
        return self.path / "segments"

    @property
    def drafts(self) -> Path:
        """Where workers put segments until they are committed. The first thing made in a new index."""
        return self.path / ".drafts"

    def part_file(self, part: str) -> Path:
        return self.model / f"{part}.npz"

    def exists(self) -> bool:
        return self.catalogue_file.exists() or (self.segments.exists() and self.model.exists())

    def require(self) -> None:
        if not self.exists():
            raise UsageError(f"there is no index at {self.path}; `cbcd index` makes one")

    def read(self) -> Catalogue:
        """The last committed state."""
        self.require()
        return read_catalogue(self.catalogue_file)

    def edition(self) -> bytes:
        """A cheap value that changes with each commit: the catalogue's header, which holds its seal."""
        try:
            with self.catalogue_file.open("rb") as file:
                return file.read(100)
        except (FileNotFoundError, NotADirectoryError):
            return b""

    def with_files(self, use: Callable[[Catalogue], T]) -> T:
        """Call ``use``, which opens segments; again if a commit took one away in the meantime."""
        while True:
            edition = self.edition()
            try:
                return use(self.read())
            except FileNotFoundError as error:
                if self.edition() == edition:
                    raise DamagedIndexError(f"{error.filename} is missing") from error


def read_catalogue(path: Path) -> Catalogue:
    try:
        return decode(path.read_bytes(), path)
    except FileNotFoundError as error:
        raise DamagedIndexError(f"{path} is missing") from error


def checksum(file: BinaryIO) -> int:
    """The CRC-32 of the rest of a file."""
    crc = 0
    while block := file.read(_BLOCK):
        crc = zlib.crc32(block, crc)
    return crc


def check_file(path: Path, crc: int) -> None:
    """Read the whole file. Raises `DamagedIndexError` unless it is as it was committed."""
    try:
        with path.open("rb") as file:
            if checksum(file) != crc:
                raise DamagedIndexError(f"{path} is damaged: it fails its checksum")
    except FileNotFoundError as error:
        raise DamagedIndexError(f"{path} is missing") from error
    except OSError as error:
        raise DamagedIndexError(f"{path} can't be read: {error.strerror}") from error
