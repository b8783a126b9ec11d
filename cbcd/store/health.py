"""Finding damage in an index, and mending what can be mended without the videos."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cbcd.core.errors import DamagedIndexError
from cbcd.store.catalogue import Catalogue
from cbcd.store.editor import edit, locked, write_durably
from cbcd.store.folder import IndexFolder, check_file, read_catalogue

_FROM_OTHER_COPY = "`cbcd verify --repair` restores it from the other copy of the catalogue."
_FROM_MODEL = "`cbcd verify --repair` copies it again; add `--model DIR` if the index has a model of its own."
_FROM_SOURCES = "`cbcd verify --repair` indexes these videos again from their files."
_FROM_ELSEWHERE = (
    "`cbcd index` on their files restores them, wherever they lie now; `cbcd remove` forgets them."
)
_FROM_NOTHING = "Restore the index from a backup, or index the videos into a new folder."


@dataclass(frozen=True)
class Problem:
    """What is wrong with ``file``, the ids of the videos that can't be found reliably, and what to do."""

    file: Path
    cause: str
    videos: tuple[str, ...]
    remedy: str


def verify(folder: IndexFolder, progress: Callable[[float, float], None] | None = None) -> list[Problem]:
    """Read every byte of the index. It may be in use, or read-only."""
    folder.require()
    causes: dict[Path, str] = {}  # Files never change, so none is read twice if a commit intervenes.
    while True:
        edition = folder.edition()
        problems = list(_problems(folder, causes, progress))
        if not problems or folder.edition() == edition:
            return problems


def repair(folder: IndexFolder, model: Path) -> None:
    """Restore the catalogue and the model, drop damaged segments, and mark their videos as lost."""
    folder.require()
    with locked(folder):
        try:
            folder.read()
        except DamagedIndexError:
            read_catalogue(folder.spare_file)
            write_durably(folder.catalogue_file, folder.spare_file.read_bytes())
    with edit(folder) as editor:
        catalogue = editor.catalogue
        folder.model.mkdir(exist_ok=True)
        for part, crc in catalogue.model.items():
            if _cause(folder.part_file(part), crc):
                with suppress(FileNotFoundError):
                    if zlib.crc32(content := (model / folder.part_file(part).name).read_bytes()) == crc:
                        write_durably(folder.part_file(part), content)
        damaged = [file for file in catalogue.segments if _cause(folder.segments / file.name, file.crc)]
        lost = {key for file in damaged for key in file.owners}
        for video in catalogue.videos.values():
            if video.key in lost:
                catalogue.videos[video.id] = video._replace(key=catalogue.new_key(), since=0)
        catalogue.unfinished = {
            path: item for path, item in catalogue.unfinished.items() if item.key not in lost
        }
        editor.commit()


def _problems(
    folder: IndexFolder, causes: dict[Path, str], progress: Callable[[float, float], None] | None
) -> Iterator[Problem]:
    copies: list[Catalogue] = []
    broken: dict[Path, str] = {}
    for path in (folder.catalogue_file, folder.spare_file):
        try:
            copies.append(read_catalogue(path))
        except DamagedIndexError as error:
            broken[path] = str(error)
    ids = tuple(sorted(copies[0].videos)) if copies else ()
    for path, cause in broken.items():
        affected = ids if path == folder.catalogue_file else ()
        yield Problem(path, cause, affected, _FROM_OTHER_COPY if copies else _FROM_NOTHING)
    if not copies:
        return

    catalogue = copies[0]
    for part, crc in catalogue.model.items():
        if cause := _cause(folder.part_file(part), crc):
            yield Problem(folder.part_file(part), cause, ids, _FROM_MODEL)
    done, total = 0, sum(file.size for file in catalogue.segments)
    for file in catalogue.segments:
        path = folder.segments / file.name
        if path not in causes:
            causes[path] = _cause(path, file.crc)
        if causes[path]:
            held = tuple(video_id for video_id in ids if catalogue.videos[video_id].key in file.owners)
            yield Problem(path, causes[path], held, _FROM_SOURCES)
        done += file.size
        if progress:
            progress(done, total)
    if lost := tuple(video_id for video_id in ids if not catalogue.videos[video_id].since):
        yield Problem(folder.segments, "fingerprints were lost to earlier damage", lost, _FROM_ELSEWHERE)


def _cause(path: Path, crc: int) -> str:
    try:
        check_file(path, crc)
    except DamagedIndexError as error:
        return str(error)
    return ""
