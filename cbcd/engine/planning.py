"""Comparing the files that a user names with those that an index holds: new, changed, moved or gone."""

import logging
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path

from cbcd.core.errors import cause_of
from cbcd.engine.sources import (
    content_hash,
    free_id,
    holds,
    is_gone,
    mount_point,
    possible_ids,
    seems_unmounted,
    stamp,
)
from cbcd.media.scan import MediaFile
from cbcd.store.catalogue import Catalogue, Video

_log = logging.getLogger("cbcd")


@dataclass
class AddSummary:
    """What one `Index.add` did, as lists of ids. ``partial`` and ``failed`` give each file's cause.

    ``updated`` files had changed. ``seconds`` is the footage that was added or updated.
    """

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)
    partial: dict[str, str] = field(default_factory=dict)
    failed: dict[Path, str] = field(default_factory=dict)
    passed_over: int = 0
    seconds: float = 0.0

    def fail(self, path: Path, cause: str) -> None:
        if path not in self.failed:
            _log.warning("%s: %s", path, cause)
            self.failed[path] = cause


class Planner:
    """Notes moves and pruning in ``catalogue``, and all outcomes that need no decoding in ``summary``."""

    def __init__(self, catalogue: Catalogue, summary: AddSummary) -> None:
        self._videos, self._summary = catalogue.videos, summary
        self._by_path = {video.path: video for video in catalogue.videos.values()}
        self._by_size: dict[int, list[Video]] = defaultdict(list)
        self._by_stamp: dict[str, list[Video]] = defaultdict(list)
        for video in catalogue.videos.values():
            self._by_size[video.size].append(video)
            if video.since:
                self._by_stamp[video.stamp].append(video)
        self._mount_point, self._gone = cache(mount_point), cache(self._gone_by_hash)

    def plan(self, files: Sequence[MediaFile], *, prune: bool) -> list[Video]:
        """The files to fingerprint, as videos that have their id and place but no content yet."""
        todo: list[Video] = []
        new: list[tuple[MediaFile, Video]] = []
        moved: list[tuple[MediaFile, Video]] = []
        for file in files:
            try:
                seen = self._describe(file)
                if known := self._by_path.get(seen.path):
                    if known.since and holds(file.path, known):
                        self._videos[known.id] = known._replace(stamp=seen.stamp, mount=seen.mount)
                        self._summary.unchanged.append(known.id)
                    else:
                        todo.append(seen._replace(id=known.id))
                elif known := self._through_link(seen):
                    self._summary.unchanged.append(known.id)
                elif known := self._former_self(seen):
                    del self._videos[known.id]
                    known = known._replace(path=seen.path, folder=seen.folder, mount=seen.mount)
                    moved.append((file, known._replace(stamp=seen.stamp)))
                else:
                    new.append((file, seen))
            except OSError as error:
                self._summary.fail(file.path, cause_of(error))
        if prune:
            self._prune()
        todo += self._settle(moved)
        taken = set(self._videos)
        for file, video in new:
            todo.append(video._replace(id=_clash_free_id(file, taken)))
            taken.add(todo[-1].id)
        return todo

    def _describe(self, file: MediaFile) -> Video:
        status, mount = file.path.stat(), self._mount_point(file.path.parent)
        folder = str(file.folder or file.path.parent)
        return Video(file.id, str(file.path), folder, mount, status.st_size, stamp(status))

    def _through_link(self, seen: Video) -> Video | None:
        """The indexed video that is this very file, reached through another name of its folder."""
        path = Path(seen.path)
        for known in self._by_stamp[seen.stamp]:
            old = Path(known.path)
            if old.name == path.name and old.parent.resolve() == path.parent.resolve():
                return known
        return None

    def _former_self(self, seen: Video) -> Video | None:
        """A video with this content whose file is gone; of several, one with the same id."""
        if not (gone := self._gone(seen.size)):
            return None
        twins = [known for known in gone.get(content_hash(Path(seen.path)), ()) if known.id in self._videos]
        return min(twins, key=lambda known: (known.id != seen.id, known.id), default=None)

    def _gone_by_hash(self, size: int) -> dict[str, list[Video]]:
        gone = defaultdict(list)
        for known in self._by_size[size]:
            if is_gone(known.path):
                gone[known.sha256].append(known)
        return gone

    def _settle(self, moved: Sequence[tuple[MediaFile, Video]]) -> list[Video]:
        """List moved videos again, under their old id if it still fits. Returns those that are lost."""
        lost = []
        for file, video in sorted(moved, key=lambda pair: not _id_fits(*pair)):
            if not _id_fits(file, video) or video.id in self._videos:
                video = video._replace(id=_clash_free_id(file, self._videos))
            self._videos[video.id] = video
            if video.since:
                self._summary.moved.append(video.id)
            else:
                lost.append(video)
        return lost

    def _prune(self) -> None:
        spared: dict[str, int] = defaultdict(int)
        for video in [video for video in self._videos.values() if is_gone(video.path)]:
            if seems_unmounted(video):
                spared[video.folder] += 1
            else:
                del self._videos[video.id]
                self._summary.pruned.append(video.id)
        for folder, number in spared.items():
            _log.warning("%s may just be unmounted, so its missing videos are kept: %d", folder, number)


def _id_fits(file: MediaFile, video: Video) -> bool:
    return video.id in islice(possible_ids(file), len(file.path.parts))


def _clash_free_id(file: MediaFile, taken: Container[str]) -> str:
    if (video_id := free_id(file, taken)) != file.id:
        _log.warning("%s belongs to another file, so %s gets the id %s", file.id, file.path, video_id)
    return video_id
