"""What a worker process does with a stretch of a file. It keeps its pipeline and the index open."""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError, StoreError
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.results import Match
from cbcd.core.timeline import QUERY_CHUNK, QUERY_OVERLAP, REF_CHUNK, REF_OVERLAP
from cbcd.engine.jobs import AddJob, Fingerprinted, Searched, SearchJob, Setup
from cbcd.engine.sources import content_hash
from cbcd.engine.spans import Split, Stretch, split
from cbcd.engine.supervisor import LOADING_PATIENCE
from cbcd.engine.worker import heartbeat
from cbcd.media.read import ChunkReader, MediaInfo, probe, read_chunks
from cbcd.store.catalogue import SegmentFile, Span
from cbcd.store.drafts import write_draft
from cbcd.store.folder import IndexFolder, check_file
from cbcd.store.snapshot import Snapshot, open_snapshot

if TYPE_CHECKING:
    from cbcd.engine.pipeline import Pipeline

_DRAFT_CHUNKS = 60
"""A long file that can't be split is written out every hour, so that memory stays flat."""

_ORDINARY_PIXEL_RATE = 1920 * 1080 * 30
_HIGHEST_FPS = 240
"""Headers claim thousands of frames a second when the rate varies."""

_snapshot: Snapshot | None = None


def fingerprint(job: AddJob, stretch: Stretch | None) -> Fingerprinted | Split:
    """Write drafts for a stretch; without one, for the whole file unless it should be split."""
    infos = _probe([job.path])
    if stretch is None and (parts := _split(infos)):
        return parts
    start, stop = stretch or Stretch()
    pipeline = _pipeline(job.setup)
    try:
        sha256 = "" if start else content_hash(job.path, heartbeat)
    except OSError as error:
        raise MediaError(error.strerror or str(error)) from error
    reader = read_chunks(
        job.path,
        seconds=REF_CHUNK,
        overlap=REF_OVERLAP,
        start=start,
        stop=stop,
        picture=pipeline.needs_picture,
        sound=pipeline.needs_sound,
    )
    reading = _Reading([reader], infos, start)
    drafts, prints = [], []
    for chunk in reading:
        prints.append(pipeline.fingerprint(chunk))
        if len(prints) == _DRAFT_CHUNKS:
            drafts.append(_draft(job, prints))
            prints = []
    if prints:
        drafts.append(_draft(job, prints))
    return Fingerprinted(Span(start, reading.end, reading.damage, sha256), drafts)


def search(job: SearchJob, stretch: Stretch | None) -> Searched | Split:
    """Match a stretch against the index; without one, the whole query unless it should be split."""
    paths = [Path(path) for path in (job.query.picture_path, job.query.sound_path) if path is not None]
    infos = _probe(paths)
    if stretch is None and (parts := _split(infos)):
        return parts
    start, stop = stretch or Stretch()
    pipeline, snapshot = _pipeline(job.setup), _current_snapshot(job.setup.folder)
    began = time.perf_counter()
    collection = _without(snapshot.collection, job.query.hidden)
    readers = [
        read_chunks(
            path,
            seconds=QUERY_CHUNK,
            overlap=QUERY_OVERLAP,
            start=start,
            stop=stop,
            picture=pipeline.needs_picture and number == 0,
            sound=pipeline.needs_sound and number == len(paths) - 1,
        )
        for number, path in enumerate(paths)
    ]
    reading = _Reading(readers, infos, start)
    matches: list[Match] = []
    searchable = 0.0
    for chunk in reading:
        result = pipeline.search(chunk, collection)
        matches += result.matches
        searchable += result.searchable_seconds
    elapsed, generation = time.perf_counter() - began, snapshot.catalogue.generation
    return Searched(start, reading.end, reading.damage, tuple(matches), searchable, elapsed, generation)


class _Reading:
    """Chunks with the first reader's picture and the last one's sound, and a heartbeat before each."""

    def __init__(self, readers: Sequence[ChunkReader], infos: Sequence[MediaInfo], start: int) -> None:
        self._readers, self._start = readers, start
        pixel_rate = max(info.width * info.height * min(info.fps, _HIGHEST_FPS) for info in infos)
        self._patience = max(1.0, pixel_rate / _ORDINARY_PIXEL_RATE)
        self.end, self.damage = 0.0, ""

    def __iter__(self) -> Iterator[Chunk]:
        heartbeat(self._patience)
        try:
            for parts in zip_longest(*self._readers):
                chunk = _joined(parts[0], parts[-1])
                self.end = round(chunk.start + chunk.seconds, 3)
                yield chunk
                heartbeat(self._patience)
        except MediaError as error:
            if not self._start:  # Otherwise the stretches before this one are still of use.
                raise
            self.damage = str(error)
        self.damage = self.damage or next((reader.damage for reader in self._readers if reader.damage), "")


def _joined(picture: Chunk | None, sound: Chunk | None) -> Chunk:
    if picture is None or sound is None:
        return next(chunk for chunk in (picture, sound) if chunk is not None)
    return Chunk(picture.start, max(picture.seconds, sound.seconds), picture.frames, sound.sounds)


def _probe(paths: Sequence[Path]) -> list[MediaInfo]:
    heartbeat()
    infos = []
    for path in paths:
        try:
            infos.append(probe(path))
        except MediaError as error:  # The caller names the first file only.
            raise MediaError(f"{path}: {error}" if infos else str(error)) from error
    return infos


def _split(infos: Sequence[MediaInfo]) -> Split | None:
    return split(max(info.seconds or 0 for info in infos)) if all(info.seekable for info in infos) else None


def _draft(job: AddJob, prints: Sequence[Fingerprints]) -> SegmentFile:
    try:
        return write_draft(job.setup.folder, job.key, prints)
    except OSError as error:
        raise StoreError(f"can't write to {job.setup.folder.path}: {error.strerror}") from error


@lru_cache(maxsize=2)
def _pipeline(setup: Setup) -> "Pipeline":
    heartbeat(LOADING_PATIENCE)
    # Only now, since a worker that merely splits a file should not keep the others waiting.
    from cbcd.engine.pipeline import Pipeline

    for part, crc in setup.model:
        if part in setup.settings.modalities:
            check_file(setup.folder.part_file(part), crc)
    return Pipeline(setup.folder.model, setup.settings)


def _current_snapshot(folder: IndexFolder) -> Snapshot:
    global _snapshot
    if _snapshot is None or _snapshot.folder != folder or not _snapshot.is_current():
        _snapshot = None
        try:
            _snapshot = open_snapshot(folder)
        except OSError as error:
            raise StoreError(f"can't open {folder.path}: {error}") from error
    return _snapshot


def _without(collection: Collection, hidden: frozenset[str]) -> Collection:
    ids = collection.ids
    refs = [ref for name in hidden if (ref := bisect_left(ids, name)) < len(ids) and ids[ref] == name]
    return collection.without(refs) if refs else collection
