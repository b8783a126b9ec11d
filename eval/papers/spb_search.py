"""The whole SPB detector, by its own scores: copies missed before the first false alarm, for each setting."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.fingerprints import Fingerprints
from cbcd.core.model import PACKAGED
from cbcd.core.settings import Settings
from cbcd.core.timeline import (
    FPS,
    FRAME_SIDE,
    QUERY_CHUNK,
    QUERY_OVERLAP,
    REF_CHUNK,
    REF_OVERLAP,
    SAMPLE_RATE,
)
from cbcd.detectors import load_detector
from cbcd.edits.picture import edit_picture
from cbcd.media.read import probe, read_chunks, read_clip
from cbcd.store.memory import collect
from eval.footage import clips
from eval.papers.spb_distortions import EDITS, SOURCE_FPS, resample, to_grey
from eval.tables import markdown_table

VARIANTS: dict[str, dict[str, Any]] = {
    "Default: both features, 32 bits, motion": {},
    "CGO": {"feature": "cgo"},
    "BML": {"feature": "bml"},
    "16 bits": {"bits": 16},
    "No motion words": {"motion": False},
}


_COPIES = 3
"""Of each reference, for each edit."""

_COPY_SECONDS = (3, 15)


@dataclass(frozen=True)
class _Query:
    """A chunk that copies seconds ``start`` to ``stop`` of ``ref``, or nothing if that is empty."""

    chunk: Chunk
    edit: str = ""
    ref: str = ""
    start: float = 0
    stop: float = 0


def run(footage: Path, out: Path) -> str:
    references = clips(footage, "reference", "reserved")
    detectors = {
        name: load_detector("spb", PACKAGED, Settings().with_config({"spb": changes}))
        for name, changes in VARIANTS.items()
    }
    prints: dict[str, dict[str, list[Fingerprints]]] = {name: {} for name in detectors}
    for path in references:
        for chunk in read_chunks(path, seconds=REF_CHUNK, overlap=REF_OVERLAP, sound=False):
            for name, detector in detectors.items():
                prints[name].setdefault(path.name, []).append(detector.fingerprint(chunk))
    collections = {name: collect(videos) for name, videos in prints.items()}

    hits: dict[str, dict[str, list[float]]] = {name: {edit: [] for edit in EDITS} for name in detectors}
    worst = dict.fromkeys(detectors, 0.0)
    for query in _queries(references, clips(footage, "other", "reserved")):
        for name, collection in collections.items():
            best = 0.0
            for found in detectors[name].search(query.chunk, [], collection).candidates:
                if collection.ids[found.ref] != query.ref:
                    worst[name] = max(worst[name], found.score)
                elif query.start <= found.speed * query.chunk.seconds / 2 + found.offset <= query.stop:
                    best = max(best, found.score)
            if query.ref:
                hits[name][query.edit].append(best)
    table = markdown_table(
        ["Setting", *EDITS, "First false alarm"],
        [
            [
                name,
                *(f"{np.mean(np.array(s) <= worst[name]):.1%}" for s in row.values()),
                f"{worst[name]:.1f}",
            ]
            for name, row in hits.items()
        ],
    )
    return f"{_COPIES * len(references)} copies for each edit, of {len(references)} references.\n\n{table}"


def _queries(references: list[Path], others: list[Path]) -> Iterator[_Query]:
    rng = np.random.default_rng(0)
    for path in references:
        seconds = probe(path).seconds or 0
        for length in rng.uniform(*_COPY_SECONDS, _COPIES).clip(max=seconds):
            start = rng.uniform(0, seconds - length)
            clip = read_clip(
                path, start, start + length, fps=SOURCE_FPS, side=FRAME_SIDE, sample_rate=SAMPLE_RATE
            )
            for edit, names in EDITS.items():
                edited = edit_picture(to_grey(clip.frames), *names, rng=rng, fps=SOURCE_FPS).frames
                chunk = Chunk(0, length, resample(edited, SOURCE_FPS, FPS))
                yield _Query(chunk, edit, path.name, start, start + length)
    for path in others:
        yield from map(_Query, read_chunks(path, seconds=QUERY_CHUNK, overlap=QUERY_OVERLAP, sound=False))
