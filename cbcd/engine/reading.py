"""How a worker reads a stretch of a reference or a query, while it shows that it is alive."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError
from cbcd.core.timeline import QUERY_CHUNK, QUERY_OVERLAP, REF_CHUNK, REF_OVERLAP
from cbcd.engine.jobs import PathLike
from cbcd.engine.spans import SPAN, Split, Stretch, split
from cbcd.engine.worker import heartbeat
from cbcd.media.bookmarks import survey
from cbcd.media.read import ChunkReader, MediaInfo, probe, read_chunks

if TYPE_CHECKING:
    from cbcd.engine.pipeline import Pipeline

_ORDINARY_PIXEL_RATE = 1920 * 1080 * 30
_HIGHEST_FPS = 240
"""Headers claim thousands of frames a second when the rate varies."""


class Files:
    """One file, or one for the picture and one for the sound. Raises `MediaError` unless they open."""

    def __init__(self, *paths: PathLike | None) -> None:
        heartbeat()
        self._paths = [Path(path) for path in paths if path is not None]
        self._infos: list[MediaInfo] = []
        for path in self._paths:
            try:
                self._infos.append(probe(path))
            except MediaError as error:  # The caller names the first file only.
                raise MediaError(f"{path}: {error}" if self._infos else str(error)) from error

    def split(self) -> Split | None:
        """The stretches to read them in, if they are long and can be entered midway."""
        if all(info.seekable for info in self._infos):
            return split(max(info.seconds or 0 for info in self._infos))
        if len(self._paths) > 1:
            return None
        seconds, bookmarks = survey(self._paths[0], SPAN, heartbeat)
        return split(seconds, {start: pickle.dumps(bookmark) for start, bookmark in bookmarks.items()})

    def as_reference(self, pipeline: "Pipeline", stretch: Stretch) -> "Reading":
        return self._read(pipeline, stretch, REF_CHUNK, REF_OVERLAP, phases=1)

    def as_query(self, pipeline: "Pipeline", stretch: Stretch) -> "Reading":
        return self._read(pipeline, stretch, QUERY_CHUNK, QUERY_OVERLAP, pipeline.query_phases)

    def _read(
        self, pipeline: "Pipeline", stretch: Stretch, seconds: int, overlap: int, phases: int
    ) -> "Reading":
        readers = [
            read_chunks(
                path,
                seconds=seconds,
                overlap=overlap,
                start=stretch.start,
                stop=stretch.stop,
                picture=pipeline.needs_picture and number == 0,
                sound=pipeline.needs_sound and number == len(self._paths) - 1,
                phases=phases,
                bookmark=pickle.loads(stretch.bookmark) if stretch.bookmark else None,
            )
            for number, path in enumerate(self._paths)
        ]
        return Reading(readers, self._infos, stretch.start)


class Reading:
    """Chunks with the first reader's picture and the last one's sound, and a heartbeat before each."""

    def __init__(self, readers: Sequence[ChunkReader], infos: Sequence[MediaInfo], start: int) -> None:
        self._readers, self._start = readers, start
        pixel_rate = max(info.width * info.height * min(info.fps, _HIGHEST_FPS) for info in infos)
        self._patience = max(1.0, pixel_rate / _ORDINARY_PIXEL_RATE)
        self.end, self.damage = 0.0, ""

    def __iter__(self) -> Iterator[Chunk]:
        heartbeat(self._patience)
        readers = [iter(reader) for reader in self._readers]
        try:
            while chunk := _joined(*(next(reader, None) for reader in readers)):
                self.end = round(chunk.start + chunk.seconds, 3)
                yield chunk
                del chunk  # Two chunks at once would be most of a worker's memory.
                heartbeat(self._patience)
        except MediaError as error:
            if not self._start:  # Otherwise the stretches before this one are still of use.
                raise
            self.damage = str(error)
        self.damage = self.damage or next((reader.damage for reader in self._readers if reader.damage), "")


def _joined(picture: Chunk | None, sound: Chunk | None = None) -> Chunk | None:
    if picture is None or sound is None:
        return picture or sound
    return replace(picture, seconds=max(picture.seconds, sound.seconds), sounds=sound.sounds)
