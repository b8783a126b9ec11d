"""The catalogue: one SQLite file that says what an index holds.

It is never changed in place. Each commit writes a new file, sealed with a checksum of all its bytes, so
readers need no lock and no journal, damage to any byte shows, and nothing lingers of a removed video.
"""

import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cbcd.core.errors import DamagedIndexError, StoreError

FORMAT = 1

# Fields of SQLite's header: user_version holds the format, and application_id the seal.
_VERSION, _SEAL = slice(60, 64), slice(68, 72)

_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
PRAGMA secure_delete = ON;
CREATE TABLE state (generation INTEGER, last_key INTEGER, config TEXT, model TEXT);
CREATE TABLE videos (
    id BLOB, path BLOB, folder BLOB, mount BLOB, size INTEGER, stamp TEXT, sha256 TEXT,
    seconds REAL, damage BLOB, key INTEGER, since INTEGER);
CREATE TABLE unfinished (path BLOB, stamp TEXT, key INTEGER, spans TEXT);
CREATE TABLE segments (name TEXT, size INTEGER, crc INTEGER, owners TEXT);
"""


class Video(NamedTuple):
    """An indexed file.

    ``folder`` is the folder that was named, and ``mount`` the mount point under which the file lay.
    ``stamp`` changes when the file is touched. ``damage`` says why only a part of it could be read.
    ``key`` marks its chunks in the segments. ``since`` is the generation that made it searchable, or 0
    once its fingerprints have been lost to damage.
    """

    id: str
    path: str
    folder: str
    mount: str
    size: int
    stamp: str
    sha256: str = ""
    seconds: float = 0.0
    damage: str = ""
    key: int = 0
    since: int = 0

    @property
    def status(self) -> str:
        """One of ok, partial and lost."""
        if not self.since:
            return "lost"
        return "partial" if self.damage else "ok"


class Span(NamedTuple):
    """A fingerprinted stretch of a file. The one that starts at 0 carries the file's hash."""

    start: int
    end: float
    damage: str = ""
    sha256: str = ""


class Unfinished(NamedTuple):
    """A file of which some spans are stored. No search sees it."""

    path: str
    stamp: str
    key: int
    spans: tuple[Span, ...] = ()


class SegmentFile(NamedTuple):
    """``owners`` has the seconds that the segment holds for each key."""

    name: str
    size: int
    crc: int
    owners: dict[int, float]


@dataclass
class Catalogue:
    """``config`` has the modalities and stored settings, and ``model`` the CRC-32 of each model part.

    ``videos`` are by id, ``unfinished`` by path. Each commit raises ``generation``.
    """

    config: dict[str, Any]
    model: dict[str, int]
    generation: int = 0
    last_key: int = 0
    videos: dict[str, Video] = field(default_factory=dict)
    unfinished: dict[str, Unfinished] = field(default_factory=dict)
    segments: list[SegmentFile] = field(default_factory=list)

    def new_key(self) -> int:
        self.last_key += 1
        return self.last_key

    def live_keys(self) -> set[int]:
        """The keys whose chunks must be kept."""
        return {video.key for video in self.videos.values()} | {item.key for item in self.unfinished.values()}


def encode(catalogue: Catalogue) -> bytes:
    """The bytes of the sealed SQLite file."""
    config, model = json.dumps(catalogue.config), json.dumps(catalogue.model)
    tables: dict[str, list[tuple[Any, ...]]] = {
        "state": [(catalogue.generation, catalogue.last_key, config, model)],
        "videos": [(*map(_blob, v[:4]), *v[4:8], _blob(v.damage), *v[9:]) for v in catalogue.videos.values()],
        "unfinished": [
            (_blob(u.path), u.stamp, u.key, json.dumps(u.spans)) for u in catalogue.unfinished.values()
        ],
        "segments": [(*s[:3], json.dumps(list(s.owners.items()))) for s in catalogue.segments],
    }
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA)
        for table, rows in tables.items():
            if rows:
                database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
        database.commit()
        content = bytearray(database.serialize())
    content[_SEAL] = _seal(content)
    return bytes(content)


def decode(content: bytes, path: Path) -> Catalogue:
    """Read what `encode` wrote. ``path`` names the file in errors."""
    version = int.from_bytes(content[_VERSION])
    if version > FORMAT and not _only_version_differs(content):
        raise StoreError(f"{path} has format {version}, and this cbcd reads format {FORMAT}; upgrade cbcd")
    if content[_SEAL] != _seal(content):
        raise DamagedIndexError(f"{path} is damaged: it fails its checksum")
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.deserialize(content)
            return _read_tables(database)
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise DamagedIndexError(f"{path} is damaged: {error}") from error


def _read_tables(database: sqlite3.Connection) -> Catalogue:
    generation, last_key, config, model = database.execute("SELECT * FROM state").fetchone()
    catalogue = Catalogue(json.loads(config), json.loads(model), generation, last_key)
    for row in database.execute("SELECT * FROM videos"):
        video = Video._make((*map(_text, row[:4]), *row[4:8], _text(row[8]), *row[9:]))
        catalogue.videos[video.id] = video
    for path, stamp, key, spans in database.execute("SELECT * FROM unfinished"):
        done = tuple(map(Span._make, json.loads(spans)))
        catalogue.unfinished[_text(path)] = Unfinished(_text(path), stamp, key, done)
    for name, size, crc, owners in database.execute("SELECT * FROM segments"):
        catalogue.segments.append(SegmentFile(name, size, crc, dict(json.loads(owners))))
    if not all(name.isalnum() for name in (*catalogue.model, *(s.name for s in catalogue.segments))):
        raise ValueError("it names a file outside the index")
    return catalogue


def _seal(content: bytes | bytearray) -> bytes:
    """The CRC-32 of all bytes but its own."""
    view = memoryview(content)
    return zlib.crc32(view[_SEAL.stop :], zlib.crc32(view[: _SEAL.start])).to_bytes(4)


def _only_version_differs(content: bytes) -> bool:
    """Whether this is a catalogue of our format with a flipped byte in its version number."""
    mended = bytearray(content)
    mended[_VERSION] = FORMAT.to_bytes(4)
    return content[_SEAL] == _seal(mended)


def _blob(text: str) -> bytes:
    """Names are stored as blobs, since they need not be valid UTF-8."""
    return text.encode("utf-8", "surrogateescape")


def _text(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogateescape")
