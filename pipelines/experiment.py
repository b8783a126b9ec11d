"""Indexing and searching for a query set, with all work saved: a second run does only what has changed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cbcd import Index, QueryFiles, QueryResult, UsageError
from cbcd.cli.console import progress_bar
from cbcd.core.model import PACKAGED
from cbcd.core.settings import PROFILES, Config, Settings
from cbcd.evaluation.records import Run
from pipelines import saved
from pipelines.meter import Meter
from pipelines.queries import media_in

_SEARCH_CODE = ("core", "detectors", "engine", "fusion", "media", "store")
_VERDICT_SETTINGS = ("profile", *PROFILES)  # They judge the matches, and have no say in finding them.

_log = logging.getLogger("cbcd")


@dataclass(frozen=True)
class Workplace:
    """The folder for results and saved work, and the options of `Index`."""

    out: Path
    model: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None


class Experiment:
    """An index of exactly the files in a folder, and the saved searches of it."""

    def __init__(self, index: Index, place: Workplace) -> None:
        self.index, self._local = index, place.scheduler is None
        self.index_meter = Meter(index.path.with_name("cpu.json"))

    @property
    def reference_hours(self) -> float:
        return sum(video.seconds for video in self.index.videos()) / 3600

    def update(self, refs: Path) -> None:
        """Add what is new or changed in ``refs``, and forget what is no longer there or can't be read."""
        present = {file.path for file in media_in(refs)}
        with self.index_meter.measuring(local=self._local) as lengths, progress_bar("Indexing") as progress:
            summary = self.index.add(refs, progress=progress)
            lengths.append(summary.seconds)
        present -= summary.failed.keys()
        if gone := [video.id for video in self.index.videos() if Path(video.path) not in present]:
            self.index.remove(gone)
        if not self.index.videos():
            raise UsageError(f"no reference in {refs} can be read")

    def search(self, queries: Sequence[QueryFiles], config: Config = None) -> list[QueryResult]:
        """The matches of each query that can be read. Only those that are not saved yet are decoded."""
        folder = self._folder(config)
        files = {query.id: folder / f"{saved.query_key(query)}.json" for query in queries}
        results = {name: saved.load_result(file) for name, file in files.items() if file.exists()}
        pending = [query for query in queries if query.id not in results]
        _log.info("Queries saved earlier: %d; to search: %d", len(results), len(pending))
        with (
            self.search_meter(config).measuring(local=self._local) as lengths,
            progress_bar("Searching") as progress,
        ):
            for result in self.index.search(pending, config=config, progress=progress):
                results[result.query_id] = result
                lengths.append(result.seconds)
                # The cause of a failure may pass, so it gets another try.
                if result.status in ("ok", "blank"):
                    saved.save_result(files[result.query_id], result)
        for result in results.values():
            if result.status != "ok":
                _log.warning("%s (%s): %s", result.query_id, result.status, result.message)
        return [results[query.id] for query in queries if results[query.id].status != "failed"]

    def judge(
        self, name: str, results: Sequence[QueryResult], config: Config = None, profile: str | None = None
    ) -> Run:
        """The run that follows from saved matches under a profile."""
        settings = self.index.settings(config=config, profile=profile)
        judged = (self.index.decide(result, config=config, profile=profile) for result in results)
        return Run.of(name, judged, profile=settings.profile, threshold=settings.active_profile.threshold)

    def search_meter(self, config: Config = None) -> Meter:
        return Meter(self._folder(config) / "cpu.json")

    def _folder(self, config: Config) -> Path:
        settings = self.index.settings(config=config).as_config()
        finding = {name: value for name, value in settings.items() if name not in _VERDICT_SETTINGS}
        content = [(video.id, video.sha256, video.damage) for video in self.index.videos()]
        return self.index.path.with_name(f"matches-{saved.key(finding, content)}")


@contextmanager
def experiment(refs: Path, config: Config, place: Workplace) -> Iterator[Experiment]:
    """Index ``refs``. Other code, another model or other fingerprint settings get a folder of their own."""
    settings = Settings().with_config(config)
    name = saved.key(
        str(refs.absolute()),
        sorted(settings.modalities),
        settings.as_config(stored_only=True),
        saved.content_key((place.model or PACKAGED).glob("*.npz")),
        saved.code_key(*_SEARCH_CODE),
    )
    path = place.out / "saved" / name / "index"
    with Index(path, config=config, model=place.model, jobs=place.jobs, scheduler=place.scheduler) as index:
        ready = Experiment(index, place)
        ready.update(refs)
        yield ready
