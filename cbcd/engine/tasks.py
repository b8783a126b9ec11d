"""What a worker process does with a stretch of a file."""

import time
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

from cbcd.core.errors import MediaError, StoreError, UsageError, cause_of
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.results import Match
from cbcd.engine.jobs import AddJob, Fingerprinted, IgnoredClip, Searched, SearchJob, Setup
from cbcd.engine.loading import current_snapshot, load_pipeline
from cbcd.engine.reading import Files
from cbcd.engine.sources import content_hash
from cbcd.engine.spans import Split, Stretch
from cbcd.engine.worker import heartbeat
from cbcd.store.catalogue import SegmentFile, Span
from cbcd.store.drafts import write_draft
from cbcd.store.memory import collect

_DRAFT_CHUNKS = 60
"""A long file that can't be split is written out every hour, so that memory stays flat."""


def fingerprint(job: AddJob, stretch: Stretch | None) -> Fingerprinted | Split:
    """Write drafts for a stretch; without one, for the whole file unless it should be split."""
    files = Files(job.path)
    if stretch is None and (parts := files.split()):
        return parts
    stretch = stretch or Stretch()
    pipeline = load_pipeline(job.setup)
    try:
        sha256 = "" if stretch.start else content_hash(job.path, heartbeat)
    except OSError as error:
        raise MediaError(cause_of(error)) from error
    reading = files.as_reference(pipeline, stretch)
    drafts, prints = [], []
    for chunk in reading:
        prints.append(pipeline.fingerprint(chunk))
        if len(prints) == _DRAFT_CHUNKS:
            drafts.append(_draft(job, prints))
            prints = []
    if prints:
        drafts.append(_draft(job, prints))
    return Fingerprinted(Span(stretch.start, reading.end, reading.damage, sha256), drafts)


def search(job: SearchJob, stretch: Stretch | None) -> Searched | Split:
    """Match a stretch against the index; without one, the whole query unless it should be split."""
    files = Files(job.query.picture_path, job.query.sound_path)
    if stretch is None and (parts := files.split()):
        return parts
    stretch = stretch or Stretch()
    pipeline, snapshot = load_pipeline(job.setup), current_snapshot(job.setup.folder)
    clips = _ignored(job.setup, job.ignore) if job.ignore else None
    began = time.perf_counter()
    collection = without_ids(snapshot.collection, job.query.hidden)
    reading = files.as_query(pipeline, stretch)
    matches: list[Match] = []
    ignored: list[Match] = []
    searchable = 0.0
    for chunk in reading:
        for gap in job.gaps:
            chunk = chunk.blanked(*gap.span, picture=gap.picture)
        result = pipeline.search(chunk, collection)
        matches += result.matches
        searchable += result.searchable_seconds
        if clips and result.matches:
            ignored += pipeline.search(chunk, clips).matches
        del chunk, result
    elapsed, generation = time.perf_counter() - began, snapshot.catalogue.generation
    return Searched(
        stretch.start,
        reading.end,
        reading.damage,
        tuple(matches),
        searchable,
        elapsed,
        generation,
        tuple(ignored),
    )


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
            reading = Files(path).as_reference(pipeline, Stretch())
            prints[str(path)] = [pipeline.fingerprint(chunk) for chunk in reading]
        except MediaError as error:
            raise UsageError(f"can't ignore {path}: {error}") from error
    return collect(prints)


def without_ids(collection: Collection, hidden: frozenset[str]) -> Collection:
    ids = collection.ids
    refs = [ref for name in hidden if (ref := bisect_left(ids, name)) < len(ids) and ids[ref] == name]
    return collection.without(refs) if refs else collection
