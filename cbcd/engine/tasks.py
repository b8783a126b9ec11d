"""What a worker process does with a stretch of a file."""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError, StoreError, UsageError
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.results import Match
from cbcd.core.timeline import QUERY_CHUNK, QUERY_OVERLAP, REF_CHUNK, REF_OVERLAP
from cbcd.engine.jobs import AddJob, Fingerprinted, IgnoredClip, Searched, SearchJob, Setup
from cbcd.engine.loading import current_snapshot, load_pipeline
from cbcd.engine.sources import content_hash
from cbcd.engine.spans import Split, Stretch, split
from cbcd.engine.worker import heartbeat
from cbcd.media.read import ChunkReader, MediaInfo, probe, read_chunks
from cbcd.store.catalogue import SegmentFile, Span
from cbcd.store.drafts import write_draft
from cbcd.store.memory import collect

if TYPE_CHECKING:
    from cbcd.engine.pipeline import Pipeline

_DRAFT_CHUNKS = 60
"""A long file that can't be split is written out every hour, so that memory stays flat."""

_ORDINARY_PIXEL_RATE = 1920 * 1080 * 30
_HIGHEST_FPS = 240
"""Headers claim thousands of frames a second when the rate varies."""


def fingerprint(job: AddJob, stretch: Stretch | None) -> Fingerprinted | Split:
    """Write drafts for a stretch; without one, for the whole file unless it should be split."""
    infos = _probe([job.path])
    if stretch is None and (parts := _split(infos)):
        return parts
    start, stop = stretch or Stretch()
    pipeline = load_pipeline(job.setup)
    try:
        sha256 = "" if start else content_hash(job.path, heartbeat)
    except OSError as error:
        raise MediaError(error.strerror or str(error)) from error
    reading = _reference_reading(pipeline, job.path, infos, Stretch(start, stop))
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
    pipeline, snapshot = load_pipeline(job.setup), current_snapshot(job.setup.folder)
    clips = _ignored(job.setup, job.ignore) if job.ignore else None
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
    ignored: list[Match] = []
    searchable = 0.0
    for chunk in reading:
        result = pipeline.search(chunk, collection)
        matches += result.matches
        searchable += result.searchable_seconds
        if clips and result.matches:
            ignored += pipeline.search(chunk, clips).matches
    elapsed, generation = time.perf_counter() - began, snapshot.catalogue.generation
    return Searched(
        start, reading.end, reading.damage, tuple(matches), searchable, elapsed, generation, tuple(ignored)
    )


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


@lru_cache(maxsize=1)
def _ignored(setup: Setup, clips: tuple[IgnoredClip, ...]) -> Collection:
    """The clips as a collection of their own, in this worker's memory."""
    pipeline, prints = load_pipeline(setup), {}
    for path, _ in clips:
        try:
            reading = _reference_reading(pipeline, path, _probe([path]), Stretch())
            prints[str(path)] = [pipeline.fingerprint(chunk) for chunk in reading]
        except MediaError as error:
            raise UsageError(f"can't ignore {path}: {error}") from error
    return collect(prints)


def _reference_reading(
    pipeline: "Pipeline", path: Path, infos: Sequence[MediaInfo], stretch: Stretch
) -> _Reading:
    reader = read_chunks(
        path,
        seconds=REF_CHUNK,
        overlap=REF_OVERLAP,
        start=stretch.start,
        stop=stretch.stop,
        picture=pipeline.needs_picture,
        sound=pipeline.needs_sound,
    )
    return _Reading([reader], infos, stretch.start)


def _without(collection: Collection, hidden: frozenset[str]) -> Collection:
    ids = collection.ids
    refs = [ref for name in hidden if (ref := bisect_left(ids, name)) < len(ids) and ids[ref] == name]
    return collection.without(refs) if refs else collection
