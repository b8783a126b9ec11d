"""`Index`, the front door of the library.

Importing this module loads no numerical library: decoding and matching happen in worker processes, and the
methods that need numpy import it when they are called.
"""

import logging
import os
import threading
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cbcd.core.errors import MediaError, UsageError
from cbcd.core.results import Copy, QueryResult
from cbcd.core.settings import Config, Settings
from cbcd.core.settings.fields import nearest
from cbcd.core.sharing import DedupeResult
from cbcd.core.work import Progress
from cbcd.engine import configuration
from cbcd.engine.announcing import Event
from cbcd.engine.configuration import Modalities
from cbcd.engine.explain import explain_query
from cbcd.engine.explain_records import Explanation
from cbcd.engine.ignoring import Ignore, list_clips
from cbcd.engine.jobs import PathLike, QueryFiles, Setup
from cbcd.engine.planning import AddSummary
from cbcd.engine.runner import Runner
from cbcd.engine.searching import judged, list_queries, search_queries
from cbcd.engine.supervisor import Limits
from cbcd.media.scan import Found, MediaFile, find_media
from cbcd.store.catalogue import Catalogue, Video
from cbcd.store.folder import IndexFolder

if TYPE_CHECKING:
    from cbcd.core.fingerprints import Collection
    from cbcd.store.health import Problem

_log = logging.getLogger("cbcd")


class Index:
    """The index in the folder ``path``. Only `add` creates it. Threads may share one.

    ``config`` and ``modalities`` apply to every call, and a call's own go on top. ``model`` is the folder of
    a trained model for a new index. ``jobs`` worker processes do the work, by default one for each core, or
    else the Dask cluster at the address ``scheduler``.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        config: Config = None,
        modalities: Modalities = None,
        model: PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.path = Path(path).absolute()
        self._folder = IndexFolder(self.path)
        self._config = configuration.overrides(config, None, modalities)
        self._first_settings = configuration.layered([self._config])
        self._given_model = None if model is None else Path(model).absolute()
        self._limits = limits or Limits()
        self._runner = Runner(jobs, scheduler, self._limits)
        self._last_read: tuple[bytes, Catalogue] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave the cluster, if there is one. Local workers are shared by all indexes, and end when idle."""
        self._runner.close()

    def add(
        self, paths: PathLike | Iterable[PathLike], *, prune: bool = False, progress: Progress | None = None
    ) -> AddSummary:
        """Index files and folders, skipping what is unchanged. A bad file is noted, and the rest go on.

        ``prune`` forgets the videos whose files are gone, unless their folder seems to be unmounted.
        """
        self._runner.prepare()
        from cbcd.store.editor import create

        found = find_media([paths] if isinstance(paths, str | os.PathLike) else paths)
        if not self._folder.exists():
            if found.errors and not found.files:  # A mistyped path should not leave an empty index behind.
                summary = AddSummary(passed_over=found.passed_over)
                for path, cause in found.errors:
                    summary.fail(path, cause)
                return summary
            parts = configuration.model_files(self._given_model, self._first_settings)
            create(self._folder, configuration.kept_config(self._first_settings), parts)
        return self._add(found, prune, progress)

    def query(
        self,
        path: PathLike | QueryFiles,
        *,
        config: Config = None,
        profile: str | None = None,
        modalities: Modalities = None,
        ignore: Ignore = (),
    ) -> list[Copy]:
        """The copies in one file. Raises `MediaError` if it can't be read, and warns if only a part can."""
        setup = self._setup(self.settings(config=config, profile=profile, modalities=modalities))
        _, result = self._search_one(setup, path, ignore)
        if result.status != "ok":
            _log.warning("%s is %s: %s", result.path, result.status, result.message)
        return result.copies

    def search(
        self,
        paths: PathLike | QueryFiles | Iterable[PathLike | QueryFiles],
        *,
        config: Config = None,
        profile: str | None = None,
        modalities: Modalities = None,
        ignore: Ignore = (),
        progress: Progress | None = None,
    ) -> Generator[QueryResult, None, None]:
        """A result for each file, named or in a folder, in order. A bad file has the status "failed".

        ``ignore`` names clips, such as an intro or a licensed song, whose stretches are not reported.
        """
        setup = self._setup(self.settings(config=config, profile=profile, modalities=modalities))
        named = [paths] if isinstance(paths, str | os.PathLike | QueryFiles) else paths
        queries, errors, passed_over = list_queries(named)
        if passed_over:
            _log.info("Files passed over, since they are not media: %d", passed_over)
        return search_queries(setup, self._runner, queries, errors, progress, list_clips(ignore))

    def dedupe(
        self,
        *,
        config: Config = None,
        profile: str | None = None,
        modalities: Modalities = None,
        ignore: Ignore = (),
        progress: Progress | None = None,
    ) -> DedupeResult:
        """What the indexed videos share with each other, in groups. Their files are read, never changed."""
        from cbcd.engine.deduping import dedupe

        setup = self._setup(self.settings(config=config, profile=profile, modalities=modalities))
        return dedupe(setup, self._runner, self.videos(), list_clips(ignore), progress)

    def watch(
        self,
        source: str,
        *,
        config: Config = None,
        profile: str | None = None,
        modalities: Modalities = None,
        stop: threading.Event | None = None,
    ) -> Generator[Event, None, None]:
        """The starts and ends of the copies in a stream: ``-``, or an http(s), HLS, RTSP or UDP address.

        It searches in this process until the stream ends or ``stop`` is set, then ends the running copies.
        After that it raises `MediaError` if the stream was lost.
        """
        from cbcd.engine.watching import watch

        setup = self._setup(self.settings(config=config, profile=profile, modalities=modalities))
        return watch(setup, source, self._limits, stop or threading.Event())

    def explain(
        self,
        path: PathLike | QueryFiles,
        *,
        ref: str | None = None,
        at: float | None = None,
        config: Config = None,
        profile: str | None = None,
    ) -> Explanation:
        """What each stage made of one file, and how far the reference with the id ``ref`` got.

        Of a long file it shows the few chunks that tell most, or else the one that holds second ``at``.
        """
        setup = self._setup(self.settings(config=config, profile=profile))
        return explain_query(setup, self._runner, *self._search_one(setup, path), ref, at)

    def decide(
        self, result: QueryResult, *, config: Config = None, profile: str | None = None
    ) -> QueryResult:
        """Judge the ``matches`` of a result again under other settings. Nothing is decoded."""
        return judged(self._setup(self.settings(config=config, profile=profile)), result)

    def settings(
        self, *, config: Config = None, profile: str | None = None, modalities: Modalities = None
    ) -> Settings:
        """The settings that a search with these arguments uses."""
        configs = [self._config, configuration.overrides(config, profile, modalities)]
        return configuration.search_settings(self._catalogue(), configs)

    @property
    def model(self) -> Path:
        """The folder of the index's own copy of the model."""
        return self._folder.model

    def videos(self) -> list[Video]:
        """What is indexed, in the order of the ids."""
        return sorted(self._catalogue().videos.values())

    def collection(self) -> "Collection":
        """The stored fingerprints as they are now, mapped into this process."""
        from cbcd.store.snapshot import open_snapshot

        return open_snapshot(self._folder).collection

    def remove(self, ids: str | Iterable[str]) -> None:
        """Forget these videos, or none if an id is unknown. `compact` then erases their fingerprints."""
        from cbcd.store.editor import edit

        with edit(self._folder) as editor:
            videos = editor.catalogue.videos
            unwanted = {ids} if isinstance(ids, str) else set(ids)
            if unknown := sorted(unwanted - videos.keys()):
                hint = f"; the nearest is {nearest(unknown[0], videos)}" if videos else ""
                raise UsageError(f"nothing was removed: no video has the id {unknown[0]}{hint}")
            for video_id in unwanted:
                editor.catalogue.unfinished.pop(videos.pop(video_id).path, None)
            editor.commit()

    def compact(self) -> None:
        """Erase what is left of removed videos, and merge the rest into as few segments as fit."""
        from cbcd.engine.adding import drop_stale_work
        from cbcd.store.editor import edit

        with edit(self._folder) as editor:
            drop_stale_work(editor.catalogue)
            editor.commit()
            editor.compact()

    def verify(self, *, progress: Progress | None = None) -> "list[Problem]":
        """Check every byte against its checksum. An empty list means that the index is sound."""
        from cbcd.store.health import verify

        return verify(self._folder, progress)

    def repair(self, *, progress: Progress | None = None) -> None:
        """Mend what `verify` finds, as far as the model and the videos' files are still at hand."""
        from cbcd.core.model import PACKAGED
        from cbcd.store.health import repair

        repair(self._folder, self._given_model or PACKAGED)
        lost = [video for video in self.videos() if not video.since]
        files = [MediaFile(Path(video.path), video.id, Path(video.folder)) for video in lost]
        self._add(Found(files), False, progress)

    def _search_one(
        self, setup: Setup, path: PathLike | QueryFiles, ignore: Ignore = ()
    ) -> tuple[QueryFiles, QueryResult]:
        if not isinstance(path, QueryFiles) and Path(path).is_dir():
            raise UsageError(f"{path} is a folder; name one file")
        queries, errors, _ = list_queries([path])
        (result,) = search_queries(setup, self._runner, queries, errors, None, list_clips(ignore))
        if result.status == "failed":
            raise MediaError(f"{result.path}: {result.message}")
        return queries[0], result

    def _add(self, found: Found, prune: bool, progress: Progress | None) -> AddSummary:
        from cbcd.engine.adding import add_files
        from cbcd.store.editor import edit

        setup = self._setup(configuration.adding_settings(self._catalogue(), self._config, self._given_model))
        with edit(self._folder) as editor:
            return add_files(editor, setup, self._runner, found, prune=prune, progress=progress)

    def _setup(self, settings: Settings) -> Setup:
        return Setup(self._folder, tuple(self._catalogue().model.items()), settings)

    def _catalogue(self) -> Catalogue:
        """The last committed state, which is read again only after a commit. It must not be changed."""
        edition, last = self._folder.edition(), self._last_read
        if last is None or last[0] != edition:
            last = self._last_read = edition, self._folder.read()
        return last[1]
