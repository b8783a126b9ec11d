"""Fingerprints of videos that don't exist, recombined from those of real ones.

A minute is thirty slices of real footage, drawn at random and each turned backwards, with their postings,
sequences and thumbnails in step. Postings are crossed with others: that keeps the skewed frequencies of words
and hash bits, but makes new descriptors, bigrams and hashes, as new footage would.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.fingerprints import Collection, Fingerprints, Postings, read_rows
from cbcd.core.model import load_part
from cbcd.core.settings import MODALITIES
from cbcd.core.timeline import FPS, REF_CHUNK, TICKS
from cbcd.detectors.audio.detail import ROW_RATE, sequence_name
from cbcd.detectors.local.product import PARTS
from cbcd.detectors.postings import lookup
from cbcd.detectors.spb.alignment import SEQUENCE
from cbcd.detectors.vocabulary import Vocabulary
from cbcd.fusion import thumbnails
from cbcd.store.catalogue import SegmentFile, Video
from cbcd.store.editor import edit
from cbcd.store.folder import IndexFolder, checksum
from cbcd.store.merge import merge_segments
from cbcd.store.segment import Segment
from cbcd.store.writer import write_segment

VIDEO_SECONDS = 2 * REF_CHUNK
"""400 hours are then 12,000 videos, as in TRECVID 2010."""

FIRST_KEY = 1_000_000
"""Clear of the keys of the real videos that share an index with these."""

_SLICE = 2
_SLICE_TICKS = _SLICE * TICKS
_RATES = {SEQUENCE: FPS, sequence_name(0): ROW_RATE}
_STORYBOARDS = 2000
"""Distinct orders of slices. Packing thumbnails afresh for every minute would take most of the time."""

_VIDEOS_AT_ONCE = 150


class Material:
    """The fingerprints of a real collection, cut into slices."""

    def __init__(self, collection: Collection, model: Path) -> None:
        counts = (collection.durations // _SLICE).astype(int)
        self._slices = int(counts.sum())
        self._inner_words = len(Vocabulary.load(load_part(model, "global"), "inner").words)
        self._postings = {name: _Sliced(collection, name, counts) for name in MODALITIES}
        self._sequences = {name: _sequence(collection, name, rate, counts) for name, rate in _RATES.items()}
        self._pictures = np.concatenate([_pictures(collection, *item) for item in enumerate(counts)])
        self._storyboard = cache(self._draw_storyboard)

    def video(self, number: int) -> list[Fingerprints]:
        """The chunks of a made-up video, which depend on its number alone."""
        rng, chunks = np.random.default_rng([1, number]), []
        for start in range(0, VIDEO_SECONDS, REF_CHUNK):
            slices, sequences = self._storyboard(int(rng.integers(_STORYBOARDS)))
            postings = {name: self._crossed(name, slices, rng) for name in self._postings}
            chunks.append(Fingerprints(start, REF_CHUNK, postings, sequences))
        return chunks

    def _draw_storyboard(self, number: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        slices = np.random.default_rng([0, number]).integers(self._slices, size=REF_CHUNK // _SLICE)
        sequences = {name: np.concatenate(rows[slices, ::-1]) for name, rows in self._sequences.items()}
        frames = np.concatenate(self._pictures[slices, ::-1]).repeat(thumbnails.STRIDE, axis=0)
        return slices, {**sequences, thumbnails.NAME: thumbnails.pack(Chunk(0, REF_CHUNK, frames))}

    def _crossed(self, name: str, slices: np.ndarray, rng: np.random.Generator) -> Postings:
        source = self._postings[name]
        rows, ticks = source.draw(slices)
        keys, payload = source.keys[rows], source.payload.take(rows, axis=0)
        if name == "local":  # Codes mean the same only within a cell.
            donors = source.payload.take(source.with_same_key(rows, rng), axis=0)
            np.copyto(
                payload[:, :PARTS],
                donors[:, :PARTS],
                where=rng.integers(2, size=(len(rows), PARTS), dtype=bool),
            )
        elif name == "global":  # Half of the bigrams get the inner word of another window of their minute.
            inner = keys % self._inner_words
            keys = np.where(rng.random(len(rows)) < 0.5, keys - inner + rng.permutation(inner), keys)
        else:  # A hash gets one bit of another.
            bits = np.uint32(1) << rng.integers(source.key_bits, size=len(rows), dtype=np.uint32)
            keys ^= (keys ^ rng.permutation(keys)) & bits
        return Postings(keys, ticks, payload)


class _Sliced:
    """The postings of one name, in the order of their slices. ``counts`` has each reference's slices."""

    def __init__(self, collection: Collection, name: str, counts: np.ndarray) -> None:
        tables = collection.tables(name)
        distinct = np.unique(np.concatenate([table.keys for table in tables]))
        hits = lookup(tables, distinct, limit=2**31)
        whole = np.flatnonzero(hits.ticks // _SLICE_TICKS < counts[hits.refs])
        slices = ((np.cumsum(counts) - counts)[hits.refs] + hits.ticks // _SLICE_TICKS)[whole]
        rows = whole[np.argsort(slices, kind="stable")]
        self.keys, self.payload = distinct[hits.rows[rows]], hits.payload[rows]
        self.key_bits = int(distinct[-1]).bit_length()
        self._ticks = _SLICE_TICKS - 1 - hits.ticks[rows] % _SLICE_TICKS
        self._sizes = np.bincount(slices, minlength=counts.sum())
        self._firsts = np.cumsum(self._sizes) - self._sizes
        self._by_key = np.argsort(self.keys, kind="stable")
        self._list_firsts = np.searchsorted(self.keys[self._by_key], self.keys)
        self._list_sizes = np.searchsorted(self.keys[self._by_key], self.keys, "right") - self._list_firsts

    def draw(self, slices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these slices, and their ticks when the slices are laid end to end."""
        sizes = self._sizes[slices]
        rows = np.arange(sizes.sum()) + np.repeat(self._firsts[slices] - (np.cumsum(sizes) - sizes), sizes)
        ticks = self._ticks[rows] + np.repeat(np.arange(len(slices)) * _SLICE_TICKS, sizes)
        return rows, ticks.astype(np.uint32)

    def with_same_key(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        places = (rng.random(len(rows)) * self._list_sizes[rows]).astype(int)
        return self._by_key[self._list_firsts[rows] + places]


def write_distractors(path: Path, material: Material, numbers: range) -> None:
    """One segment with the videos of those numbers, written in parts so that memory stays bounded."""
    with TemporaryDirectory(dir=path.parent) as folder, path.open("wb") as merged:
        parts = []
        for first in range(0, len(numbers), _VIDEOS_AT_ONCE):
            part, some = Path(folder, str(first)), numbers[first : first + _VIDEOS_AT_ONCE]
            with part.open("wb") as file:
                write_segment(file, [(FIRST_KEY + n, chunk) for n in some for chunk in material.video(n)])
            parts.append(Segment.open(part, part.stat().st_size))
        merge_segments(merged, parts, {FIRST_KEY + number for number in numbers})


def plant_distractors(index: Path, segments: Sequence[Path]) -> None:
    """Link those segments into an index, and list their videos. That reads them into the page cache."""
    with edit(IndexFolder(index)) as editor:
        catalogue = editor.catalogue
        for path in segments:
            size = path.stat().st_size
            owners = dict.fromkeys(Segment.open(path, size).owners.tolist(), float(VIDEO_SECONDS))
            for key in owners:
                name, since = f"synthetic/{key}.mp4", catalogue.generation + 1
                place = (str(index.parent / name), str(index.parent), index.anchor)
                catalogue.videos[name] = Video(
                    name, *place, key, str(key), f"{key:064x}", VIDEO_SECONDS, "", key, since
                )
            link = editor.folder.segments / str(min(owners))
            link.hardlink_to(path)
            with link.open("rb") as file:
                catalogue.segments.append(SegmentFile(link.name, size, checksum(file), owners))
            catalogue.last_key = max(catalogue.last_key, *owners)
        editor.commit()
        editor.tidy()


def _sequence(collection: Collection, name: str, rate: int, counts: np.ndarray) -> np.ndarray:
    """``(slices, rows, ...)``, with zeros for a reference that lacks the sequence."""
    lengths = counts * _SLICE * rate
    parts = [read_rows(collection, name, ref, 0, length, rate=rate) for ref, length in enumerate(lengths)]
    like = next(part for part in parts if part is not None)
    rows = [
        np.zeros((length, *like.shape[1:]), like.dtype) if part is None else part
        for part, length in zip(parts, lengths, strict=True)
    ]
    return np.concatenate(rows).reshape(-1, _SLICE * rate, *like.shape[1:])


def _pictures(collection: Collection, ref: int, slices: int) -> np.ndarray:
    """The thumbnails of one reference as ``(slices, pictures, SIDE, SIDE)``."""
    pictures = np.zeros(
        (slices, round(_SLICE / thumbnails.PERIOD), thumbnails.SIDE, thumbnails.SIDE), np.uint8
    )
    flat = pictures.reshape(-1, thumbnails.SIDE, thumbnails.SIDE)
    for number, first in enumerate(range(0, len(flat), thumbnails.BLOCK)):
        block = thumbnails.load_block(collection, ref, number)[: len(flat) - first]
        flat[first : first + len(block)] = block
    return pictures
