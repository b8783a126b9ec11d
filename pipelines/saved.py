"""Saved work, under names that change with everything that the work depends on."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cbcd
from cbcd.core.files import write_output
from cbcd.core.results import Match, QueryResult
from cbcd.engine.sources import content_hash, stamp


def key(*values: Any) -> str:
    """A file name for plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def content_key(files: Iterable[Path]) -> str:
    return key([(file.name, content_hash(file)) for file in sorted(files)])


def code_key(*packages: str) -> str:
    """Changes with any edit to these packages of cbcd, released or not."""
    root = Path(cbcd.__file__).parent
    return content_key(file for package in packages for file in (root / package).rglob("*.py"))


def file_key(path: str | os.PathLike[str]) -> str:
    """Changes when the file may have, without reading it."""
    return key(str(Path(path).resolve()), stamp(Path(path).stat()))


def query_key(query: cbcd.QueryFiles) -> str:
    files = [file_key(path) for path in (query.picture_path, query.sound_path) if path]
    return key(query.id, files, sorted(query.hidden))


def save_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_output(path, text.encode())


def save_result(path: Path, result: QueryResult) -> None:
    """Keep the matches with their evidence, but no verdict: that depends on the profile."""
    save_text(path, json.dumps(asdict(replace(result, copies=[], rejected=[]))))


def load_result(path: Path) -> QueryResult:
    fields = json.loads(path.read_bytes())
    matches = [Match(**match | {"region": tuple(match["region"])}) for match in fields["matches"]]
    return QueryResult(**fields | {"matches": matches})
