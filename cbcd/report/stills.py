"""The pictures on a page: frames and spectrograms from the files, or else the index's thumbnails."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from cbcd.core.errors import MediaError
from cbcd.core.fingerprints import Collection
from cbcd.core.timeline import SAMPLE_RATE
from cbcd.core.work import Progress
from cbcd.engine.index import Index
from cbcd.engine.runner import Runner
from cbcd.engine.sources import GONE, check_unchanged, is_gone
from cbcd.engine.supervisor import Limits
from cbcd.engine.worker import heartbeat
from cbcd.fusion import thumbnails
from cbcd.report.page import data_uri
from cbcd.store.catalogue import Video

_QUALITY, _THUMBNAIL_QUALITY = 70, 95
"""Of WebP. A thumbnail is shown much enlarged."""
_WIDE = 16 / 9
"""The shape of a spectrogram, and of a thumbnail, which is stored as a square whatever it shows."""
_WINDOW, _BANDS = 256, 48
_DECIBELS = 50
"""From a spectrogram's loudest point down to black."""


@dataclass(frozen=True)
class Source:
    """A file to take pictures from. ``video`` is its entry in the index, if it is a reference."""

    path: str
    seconds: float
    video: Video | None = None

    @classmethod
    def indexed(cls, video: Video) -> "Source":
        return cls(video.path, video.seconds, video)


class Shot(NamedTuple):
    """The frame at ``time``; or, with ``sound_seconds``, the spectrogram of that long from ``time`` on."""

    source: Source
    time: float
    sound_seconds: float = 0.0


@dataclass(frozen=True)
class Still:
    """``uri`` is empty if there is no picture. ``note`` says why it is not from the file itself."""

    uri: str = ""
    aspect: float = _WIDE
    note: str = ""


def take_stills(
    index: Index,
    shots: Iterable[Shot],
    *,
    side: int,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> dict[Shot, Still]:
    """Each shot, ``side`` pixels on its long side. Files are decoded in supervised workers, as always."""
    by_source = defaultdict(list)
    for shot in dict.fromkeys(shots):
        by_source[shot.source].append(shot)
    calls = [(source, wanted, side) for source, wanted in by_source.items()]
    stills: dict[Shot, Still] = {}
    for number, outcome in Runner(jobs, None, Limits()).run(f"{__name__}:{from_file.__name__}", calls):
        wanted = calls[number][1]
        taken = [Still(note=str(outcome))] * len(wanted) if isinstance(outcome, MediaError) else outcome
        stills.update(zip(wanted, taken, strict=True))
        if progress:
            progress(len(stills), sum(map(len, by_source.values())))

    lacking = [shot for shot, still in stills.items() if not still.uri and not shot.sound_seconds]
    if lacking:
        collection = index.collection()
        refs = {name: ref for ref, name in enumerate(collection.ids)}
        for shot in lacking:
            if shot.source.video and (ref := refs.get(shot.source.video.id)) is not None:
                stills[shot] = _thumbnail(collection, ref, shot.time, stills[shot].note)
    return stills


def from_file(source: Source, shots: list[Shot], side: int) -> list[Still]:
    """Runs in a worker. A reference is read only if it is still the file that was indexed."""
    if source.video:
        check_unchanged(source.video, heartbeat)
    elif is_gone(source.path):
        raise MediaError(GONE)
    return list(_decoded(Path(source.path), shots, side))


def _decoded(path: Path, shots: list[Shot], side: int) -> Iterator[Still]:
    from cbcd.media.read import read_stills  # Only workers load a decoder.

    for shot in shots:
        heartbeat()
        try:
            if shot.sound_seconds:
                pixels = _spectrogram(_sounds(path, shot.time, shot.sound_seconds), side)
            else:
                pixels = cv2.cvtColor(read_stills(path, [shot.time], side=side)[0], cv2.COLOR_RGB2BGR)
        except MediaError as error:
            yield Still(note=str(error))
        else:
            yield Still(_encoded(pixels), pixels.shape[1] / pixels.shape[0])


def _sounds(path: Path, time: float, seconds: float) -> np.ndarray:
    """``(tracks, samples)``, with silence past the end of a track."""
    from cbcd.media.read import read_chunks

    start, length = int(time), int(seconds) + 2
    chunks = list(
        read_chunks(path, seconds=length, overlap=0, start=start, stop=start + length, picture=False)
    )
    if not chunks or not chunks[0].sounds:
        raise MediaError("no sound can be decoded")
    first, count = round((time - start) * SAMPLE_RATE), max(round(seconds * SAMPLE_RATE), _WINDOW)
    return np.array([np.pad(sound, (0, first + count))[first : first + count] for sound in chunks[0].sounds])


def _spectrogram(sounds: np.ndarray, side: int) -> np.ndarray:
    """BGR, of all tracks together: time runs to the right, and pitch upwards on a square-root scale."""
    starts = np.linspace(0, sounds.shape[1] - _WINDOW, side // 2).astype(int)
    windows = sounds[:, starts[:, None] + np.arange(_WINDOW)] * np.hanning(_WINDOW)
    bins = np.rint(np.linspace(1, 0.1, _BANDS) ** 2 * (_WINDOW // 2)).astype(int)
    power = (np.abs(np.fft.rfft(windows)[..., bins]) ** 2).sum(0) * bins  # Most sound is weaker higher up.
    levels = 10 * np.log10(power.T / max(power.max(), 1e-6) + 1e-12) / _DECIBELS + 1
    grey = cv2.resize((255 * levels.clip(0, 1)).astype(np.uint8), (side, round(side / _WIDE)))
    return cv2.applyColorMap(grey, cv2.COLORMAP_MAGMA)


def _thumbnail(collection: Collection, ref: int, time: float, cause: str) -> Still:
    nearest = round(min(time, collection.durations[ref] - thumbnails.PERIOD) / thumbnails.PERIOD)
    number, place = divmod(max(nearest, 0), thumbnails.BLOCK)
    block = thumbnails.load_block(collection, ref, number)
    if not len(block):
        return Still(note=cause)
    return Still(
        _encoded(block[min(place, len(block) - 1)], _THUMBNAIL_QUALITY),
        note=f"{cause}, so this is what the index keeps",
    )


def _encoded(pixels: np.ndarray, quality: int = _QUALITY) -> str:
    return data_uri(
        cv2.imencode(".webp", pixels, [cv2.IMWRITE_WEBP_QUALITY, quality])[1].tobytes(), "image/webp"
    )
