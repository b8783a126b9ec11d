"""The user's footage, and excerpts of it at the frame and sample rates that queries have."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbcd.core.errors import MediaError, UsageError
from cbcd.edits.effect import Size, size_of
from cbcd.edits.sound import change_speed
from cbcd.media.read import Clip, probe, read_chunks, read_clip, read_stills
from cbcd.media.scan import find_media
from cbcd.media.write import fit_length

FPS, SAMPLE_RATE = 25, 24_000
"""Of every query. A frame lasts a whole number of samples, so picture and sound are cut at the same time."""

SAMPLES_A_FRAME = SAMPLE_RATE // FPS
BATCH_BYTES = 2**27
"""Frames are decoded in batches of at most this size, however long or large the source is."""

END_MARGIN = 0.1
"""Seconds left unused at the end of a file, where one track often stops before the other."""

FLAT_DEVIATION, SILENT_RMS = 3.0, 1e-3
"""A frame is flat under this many grey levels, and sound is silent under -60 dB."""

FINDABLE_SECONDS, FINDABLE_SHARE = 2.0, 1 / 3
"""An excerpt has picture, or sound, if either this time or this share of it is not flat, or not silent."""

_PREVIEW_FPS, _PREVIEW_SIDE = 5, 32


@dataclass(frozen=True)
class Source:
    """A file of which ``seconds`` can be used."""

    path: Path
    id: str
    seconds: float
    has_picture: bool
    has_sound: bool

    def frame_size(self, side: int) -> Size:
        with _naming(self.path):
            return size_of(read_stills(self.path, [0], side=side)[0])

    def frames_at(self, speed: float) -> int:
        """How many query frames the whole file fills."""
        return int(self.seconds / speed * FPS)


@dataclass(frozen=True)
class Preview:
    """An excerpt's ``sound`` as recorded, and what there is to find. ``whole`` is false if the file ended."""

    sound: np.ndarray
    has_picture: bool
    has_sound: bool
    whole: bool


@dataclass(frozen=True)
class Excerpt:
    """``frames`` query frames of a source from ``start`` seconds, played at ``speed``."""

    source: Source
    start: float
    frames: int
    speed: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator, source: Source, frames: int, speed: float) -> "Excerpt":
        """At most that many frames. The start is on no frame or hop grid, which would flatter a detector."""
        frames = min(frames, source.frames_at(speed))
        return cls(source, round(rng.random() * (source.seconds - frames * speed / FPS), 3), frames, speed)

    @property
    def stop(self) -> float:
        return self.start + self.frames * self.speed / FPS

    def pictures(self, side: int) -> Iterator[np.ndarray]:
        """Exactly ``frames`` RGB frames. As in a player, the last one stays if the picture ends early."""
        batch, fps = max(1, BATCH_BYTES // (3 * side * side)), FPS / self.speed
        frame = np.zeros((side, side, 3), np.uint8)
        for first in range(0, self.frames, batch):
            count = min(batch, self.frames - first)
            decoded = iter(self._read(self.start + first / fps, count / fps, fps, side).frames)
            for _ in range(count):
                frame = next(decoded, frame)
                yield frame

    def preview(self) -> Preview:
        seconds = self.stop - self.start
        clip, block = (
            self._read(self.start, seconds, _PREVIEW_FPS, _PREVIEW_SIDE),
            SAMPLE_RATE // _PREVIEW_FPS,
        )
        shown = sum(frame.mean(axis=2).std() >= FLAT_DEVIATION for frame in clip.frames)
        heard = sum(
            clip.sound[at : at + block].std() >= SILENT_RMS for at in range(0, len(clip.sound), block)
        )
        enough = min(FINDABLE_SECONDS, FINDABLE_SHARE * seconds) * _PREVIEW_FPS
        whole = max(len(clip.frames), len(clip.sound) / block) > seconds * _PREVIEW_FPS - 1
        return Preview(clip.sound, bool(shown >= enough), bool(heard >= enough), whole)

    def sound(self, *, keep_pitch: bool = False) -> np.ndarray:
        """Exactly as long as the frames, and silent where the source is."""
        recorded = self.preview().sound if self.source.has_sound else np.empty(0, np.float32)
        played = change_speed(recorded, self.speed, sample_rate=SAMPLE_RATE, keep_pitch=keep_pitch)
        return fit_length(played, self.frames * SAMPLES_A_FRAME)

    def _read(self, start: float, seconds: float, fps: float, side: int) -> Clip:
        with _naming(self.source.path):
            return read_clip(
                self.source.path, start, start + seconds, fps=fps, side=side, sample_rate=SAMPLE_RATE
            )


def filler(
    rng: np.random.Generator, pool: Sequence[Source], frames: int, speed: float = 1.0
) -> list[Excerpt]:
    """Random excerpts that together last exactly that many frames."""
    excerpts = []
    while frames:
        excerpts.append(Excerpt.random(rng, pool[int(rng.integers(len(pool)))], frames, speed))
        frames -= excerpts[-1].frames
    return excerpts


def survey(paths: Sequence[Path]) -> tuple[list[Source], list[str]]:
    """The media under those paths, and a message for each file that can't be used."""
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
    found = find_media(paths)
    sources, failures = [], [f"{path}: {cause}" for path, cause in found.errors]
    for file in found.files:
        try:
            with _naming(file.path):
                info = probe(file.path)
            seconds = info.seconds - END_MARGIN if info.seconds else measure(file.path)
        except MediaError as error:
            failures.append(str(error))
            continue
        if seconds < END_MARGIN:
            failures.append(f"{file.path}: too short to take an excerpt from")
        else:
            sources.append(Source(file.path, file.id, seconds, info.has_picture, info.sound_tracks > 0))
    return sources, failures


def check_apart(references: Sequence[Source], unrelated: Sequence[Source]) -> None:
    """Refuse footage with which the truth would be wrong or ambiguous."""
    paths = {source.path.resolve() for source in references}
    for source in unrelated:
        if source.path.resolve() in paths:
            raise UsageError(f"{source.path} is a reference, so it can't also be other footage or speech")
    for name, count in Counter(source.id for source in references).items():
        if count > 1:
            raise UsageError(f"two references are called {name}; name a folder that holds both")


def measure(path: Path) -> float:
    """The usable seconds of a file whose header gives none, or too many."""
    with _naming(path):
        reader = read_chunks(path, seconds=10, overlap=0)
        for _ in reader:
            pass
    return reader.seconds - END_MARGIN


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except MediaError as error:
        raise MediaError(f"{path}: {error}") from error
