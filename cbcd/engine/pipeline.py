"""The one pipeline, a chunk at a time: every detector's fingerprints, or their candidates fused."""

from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

import numpy as np

from cbcd.core.candidates import Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.results import Match
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS
from cbcd.detectors import load_detector
from cbcd.fusion import thumbnails

_CROWDED = 6
"""With this many references found in a chunk, others may have been crowded out of the candidates."""


@dataclass
class Workings:
    """Every stage's output for one chunk, and the seconds that it took."""

    windows: list[Window] = field(default_factory=list)
    findings: dict[str, Findings] = field(default_factory=dict)
    groups: list = field(default_factory=list)
    verified: dict = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ChunkResult:
    matches: list[Match]
    searchable_seconds: float


class Pipeline:
    """Holds no state between calls, so threads may share it."""

    def __init__(self, model: Path, settings: Settings) -> None:
        self._settings = settings
        self._detectors = {name: load_detector(name, model, settings) for name in settings.modalities}
        self.needs_sound = "audio" in self._detectors
        self.needs_picture = len(self._detectors) > self.needs_sound

    def fingerprint(self, chunk: Chunk) -> Fingerprints:
        parts = [detector.fingerprint(chunk) for detector in self._detectors.values()]
        sequences = {name: array for part in parts for name, array in part.sequences.items()}
        if self.needs_picture and len(chunk.frames):
            sequences[thumbnails.NAME] = thumbnails.pack(chunk)
        postings = {name: rows for part in parts for name, rows in part.postings.items()}
        return Fingerprints(chunk.start, chunk.seconds, postings, sequences)

    def search(self, chunk: Chunk, collection: Collection, workings: Workings | None = None) -> ChunkResult:
        from cbcd.detectors.windows import find_windows
        from cbcd.fusion.consensus import agree
        from cbcd.fusion.matches import localise, to_match, votes_for
        from cbcd.fusion.verification import Verifier

        work, settings = workings or Workings(), self._settings
        frames = chunk.frames if self.needs_picture else chunk.frames[:0]
        clock = perf_counter()

        def lap(name: str) -> None:
            nonlocal clock
            work.seconds[name], clock = perf_counter() - clock, perf_counter()

        work.windows = find_windows(frames, settings.windows.most)
        lap("windows")
        for name, detector in self._detectors.items():
            work.findings[name] = detector.search(chunk, work.windows, collection)
            lap(name)
        work.groups = agree(
            {name: found.candidates for name, found in work.findings.items()}, settings.fusion
        )
        if settings.verify.enabled:
            comparer = work.findings["audio"].compare_sound if self.needs_sound else None
            work.verified = Verifier(frames, work.windows, comparer, collection).verify(
                work.groups, settings.verify
            )
            pieces = [
                (ref, piece, votes_for(piece, [group for group in work.groups if group.ref == ref]))
                for ref, found in work.verified.items()
                for piece in found.pieces
            ]
        else:
            pieces = [(group.ref, localise(group, settings.fusion), group.votes) for group in work.groups]
        lap("fusion")
        matches = [to_match(piece, votes, ref, collection, chunk) for ref, piece, votes in pieces]
        return ChunkResult([match for match in matches if match.query_end > match.query_start], chunk.seconds)
