"""The one pipeline, a chunk at a time: every detector's fingerprints, or their candidates fused."""

from pathlib import Path
from typing import TYPE_CHECKING

from cbcd.core.chunk import Chunk
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.settings import Settings
from cbcd.core.timeline import PHASES
from cbcd.detectors import load_detector
from cbcd.fusion import thumbnails

if TYPE_CHECKING:
    from cbcd.engine.stages import ChunkResult


class Pipeline:
    """Holds no state between calls, so threads may share it."""

    def __init__(self, model: Path, settings: Settings) -> None:
        self._settings = settings
        self._detectors = {name: load_detector(name, model, settings) for name in settings.modalities}
        self.needs_sound = "audio" in self._detectors
        self.needs_picture = len(self._detectors) > self.needs_sound
        compares = settings.uses_thumbnails and settings.verify.enabled
        self.query_phases = PHASES if compares and settings.verify.all_frames else 1

    def fingerprint(self, chunk: Chunk) -> Fingerprints:
        parts = [detector.fingerprint(chunk) for detector in self._detectors.values()]
        sequences = {name: array for part in parts for name, array in part.sequences.items()}
        if self._settings.uses_thumbnails and len(chunk.frames):
            sequences[thumbnails.NAME] = thumbnails.pack(chunk)
        postings = {name: rows for part in parts for name, rows in part.postings.items()}
        return Fingerprints(chunk.start, chunk.seconds, postings, sequences)

    def search(self, chunk: Chunk, collection: Collection) -> "ChunkResult":
        from cbcd.engine.stages import search_chunk  # Indexing has no use for the kernels that this loads.

        return search_chunk(chunk, collection, self._detectors, self._settings)
