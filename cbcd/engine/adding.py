"""Adding files: workers write drafts, and this coordinator commits them in batches."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from cbcd.core.errors import MediaError
from cbcd.core.work import Progress
from cbcd.engine.jobs import AddJob, Fingerprinted, Setup
from cbcd.engine.planning import AddSummary, Planner
from cbcd.engine.runner import Runner
from cbcd.engine.sources import stamp
from cbcd.engine.spans import run_in_spans
from cbcd.media.scan import Found
from cbcd.store.catalogue import Catalogue, SegmentFile, Unfinished, Video
from cbcd.store.editor import Editor

TASK = "cbcd.engine.tasks:fingerprint"

COMMIT_SECONDS = 10.0
"""A commit costs some milliseconds, so this loses little to commits and little to an interruption."""

_COMMIT_DRAFTS = 100
"""Each draft is an open file while it is merged, and some systems allow only 256."""

_SLACK = 16
"""Segments that may pile up while files are still coming; merging many at once rewrites less."""


def add_files(
    editor: Editor, setup: Setup, runner: Runner, found: Found, *, prune: bool, progress: Progress | None
) -> AddSummary:
    catalogue, summary = editor.catalogue, AddSummary(passed_over=found.passed_over)
    for path, cause in found.errors:
        summary.fail(path, cause)
    before = dict(catalogue.videos)
    videos = Planner(catalogue, summary).plan(found.files, prune=prune)
    if catalogue.videos != before:
        editor.commit()
    _Adding(editor, summary).run(videos, setup, runner, progress)
    editor.tidy()
    for ids in (summary.added, summary.updated):
        ids.sort()
    return summary


def drop_stale_work(catalogue: Catalogue) -> None:
    """Forget the half-added files that can't be resumed, since they have changed or are gone."""
    catalogue.unfinished = {
        path: work for path, work in catalogue.unfinished.items() if _untouched(path, work.stamp)
    }


class _Adding:
    def __init__(self, editor: Editor, summary: AddSummary) -> None:
        self._editor, self._catalogue, self._summary = editor, editor.catalogue, summary
        self._drafts: list[SegmentFile] = []
        self._uncommitted = False
        self._committed_at = time.monotonic()

    def run(self, videos: Sequence[Video], setup: Setup, runner: Runner, progress: Progress | None) -> None:
        works = [self._resumed(video) for video in videos]
        jobs = [AddJob(setup, Path(work.path), work.key) for work in works]
        stored = [{span.start for span in work.spans} for work in works]
        with closing(run_in_spans(runner, TASK, jobs, progress, stored.__getitem__)) as outcomes:
            for number, outcome, last in outcomes:
                path = jobs[number].path
                if isinstance(outcome, MediaError):
                    self._summary.fail(path, str(outcome))
                    continue
                works[number] = self._keep(works[number], outcome)
                if last and path not in self._summary.failed:
                    self._finish(videos[number], works[number])
                if (
                    len(self._drafts) >= _COMMIT_DRAFTS
                    or time.monotonic() >= self._committed_at + COMMIT_SECONDS
                ):
                    self._commit()
                    self._editor.tidy(slack=_SLACK)
        if self._uncommitted:
            self._commit()

    def _resumed(self, video: Video) -> Unfinished:
        work = self._catalogue.unfinished.get(video.path)
        if work is not None and work.stamp == video.stamp:
            return work
        return Unfinished(video.path, video.stamp, self._catalogue.new_key())

    def _keep(self, work: Unfinished, outcome: Fingerprinted) -> Unfinished:
        work = self._catalogue.unfinished[work.path] = work._replace(spans=(*work.spans, outcome.span))
        self._drafts += outcome.drafts
        self._uncommitted = True
        return work

    def _finish(self, video: Video, work: Unfinished) -> None:
        """List the video, in place of its old version. The next commit makes it searchable."""
        del self._catalogue.unfinished[work.path]
        if not _untouched(work.path, work.stamp):
            self._summary.fail(Path(work.path), "it changed while it was being read")
            return
        spans = sorted(work.spans)
        video = video._replace(
            sha256=spans[0].sha256,
            seconds=max(span.end for span in spans),
            damage=next((span.damage for span in spans if span.damage), ""),
            key=work.key,
            since=self._catalogue.generation + 1,
        )
        (self._summary.updated if video.id in self._catalogue.videos else self._summary.added).append(
            video.id
        )
        self._summary.seconds += video.seconds
        self._catalogue.videos[video.id] = video
        if video.damage:
            logging.getLogger("cbcd").warning("%s: indexed in part: %s", video.path, video.damage)
            self._summary.partial[video.id] = video.damage

    def _commit(self) -> None:
        self._editor.commit(self._drafts)
        self._drafts, self._uncommitted, self._committed_at = [], False, time.monotonic()


def _untouched(path: str, old_stamp: str) -> bool:
    try:
        return stamp(Path(path).stat()) == old_stamp
    except OSError:
        return False
