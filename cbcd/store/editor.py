"""Changing an index. There is one editor at a time, and renaming the catalogue is its only commit point."""

import logging
import os
import shutil
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cbcd.core.errors import StoreError, UsageError
from cbcd.core.files import write_atomically
from cbcd.store.catalogue import Catalogue, SegmentFile, encode
from cbcd.store.drafts import write_merged
from cbcd.store.folder import IndexFolder
from cbcd.store.tiers import due_for_merging, packed

_HALF_WRITTEN = ".*.tmp"
"""What `write_atomically` leaves behind when it is killed."""


class Editor:
    """Change ``catalogue``, then `commit`. After an error, the editor must not be used again."""

    def __init__(self, folder: IndexFolder, catalogue: Catalogue) -> None:
        self.folder, self.catalogue = folder, catalogue

    def commit(self, drafts: Sequence[SegmentFile] = ()) -> None:
        """Make the catalogue's changes and these drafts durable and visible, all or none."""
        catalogue, live = self.catalogue, self.catalogue.live_keys()
        if drafts:
            catalogue.segments.append(write_merged(self.folder, self.folder.drafts, drafts, live))
        catalogue.segments = [file for file in catalogue.segments if not live.isdisjoint(file.owners)]
        catalogue.generation += 1
        _sync_folder(self.folder.segments)
        _publish(self.folder, catalogue)
        for draft in drafts:
            (self.folder.drafts / draft.name).unlink()
        _sweep_segments(self.folder, catalogue)

    def tidy(self, *, slack: int = 0) -> None:
        """Merge the segments that are due."""
        while group := due_for_merging(self.catalogue.segments, slack=slack):
            self._merge(group)

    def compact(self) -> None:
        """Merge into as few segments as fit, and erase all that is left of removed videos."""
        live = self.catalogue.live_keys()
        for group in packed(self.catalogue.segments, live):
            if len(group) > 1 or not live.issuperset(group[0].owners):
                self._merge(group)

    def _merge(self, group: Sequence[SegmentFile]) -> None:
        merged = write_merged(self.folder, self.folder.segments, group, self.catalogue.live_keys())
        self.catalogue.segments = [*(file for file in self.catalogue.segments if file not in group), merged]
        self.commit()


@contextmanager
def edit(folder: IndexFolder) -> Iterator[Editor]:
    """Become the editor of an existing index, and clear away what an interrupted one left."""
    folder.require()
    with locked(folder):
        catalogue = folder.read()
        folder.drafts.mkdir(exist_ok=True)
        folder.segments.mkdir(exist_ok=True)
        # A spare that ran ahead names segments that are about to be swept.
        content = folder.catalogue_file.read_bytes()
        if not folder.spare_file.exists() or folder.spare_file.read_bytes() != content:
            write_durably(folder.spare_file, content)
        _sweep_segments(folder, catalogue)
        _sweep_drafts(folder)
        yield Editor(folder, catalogue)
        _sweep_drafts(folder)


def create(folder: IndexFolder, config: Mapping[str, Any], parts: Mapping[str, bytes]) -> None:
    """Make an empty index with these model files, unless another process has just made one."""
    _refuse_foreign(folder)
    with _writing(folder):
        folder.drafts.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if folder.exists():
            return
        if folder.model.exists():
            shutil.rmtree(folder.model)
        folder.model.mkdir()
        for part, content in parts.items():
            write_durably(folder.part_file(part), content)
        _publish(folder, Catalogue(dict(config), {part: zlib.crc32(data) for part, data in parts.items()}))
        folder.segments.mkdir()
        _sync_folder(folder.path.parent)


@contextmanager
def locked(folder: IndexFolder) -> Iterator[None]:
    """Hold the writer's lock. The system releases it if the process dies."""
    lock = FileLock(folder.lock_file)
    with _writing(folder):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            logging.getLogger("cbcd").warning("Waiting for another writer of %s to finish.", folder.path)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def write_durably(path: Path, content: bytes) -> None:
    with write_atomically(path) as file:
        file.write(content)
    _sync_folder(path.parent)


@contextmanager
def _writing(folder: IndexFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"can't write to {folder.path}: {error.strerror or error}") from error


def _publish(folder: IndexFolder, catalogue: Catalogue) -> None:
    """The spare goes first, so that it never lacks anything that was committed."""
    content = encode(catalogue)
    write_durably(folder.spare_file, content)
    write_durably(folder.catalogue_file, content)


def _refuse_foreign(folder: IndexFolder) -> None:
    """A new index needs a new or empty folder, or one in which the making of an index was interrupted."""
    if not folder.path.exists():
        return
    if not folder.path.is_dir():
        raise UsageError(f"{folder.path} is a file; an index is a folder, and is named first")
    ours = {folder.drafts, folder.lock_file, folder.model, folder.segments}
    ours |= {folder.spare_file, folder.catalogue_file}
    found = {path for path in folder.path.iterdir() if path.name not in ("lost+found", ".DS_Store")}
    if found and not (folder.drafts.exists() and all(p in ours or p.match(_HALF_WRITTEN) for p in found)):
        raise UsageError(f"{folder.path} holds other files and is no index; name a new or empty folder")


def _sweep_segments(folder: IndexFolder, catalogue: Catalogue) -> None:
    named = {file.name for file in catalogue.segments}
    for path in folder.segments.iterdir():
        if path.name not in named:
            # Some systems keep a file that a reader has open; the next commit tries again.
            with suppress(OSError):
                path.unlink()


def _sweep_drafts(folder: IndexFolder) -> None:
    for path in (*folder.drafts.iterdir(), *folder.path.glob(_HALF_WRITTEN)):
        path.unlink(missing_ok=True)


def _sync_folder(path: Path) -> None:
    """Make the names in a folder survive a power cut. Windows has no call for it."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
