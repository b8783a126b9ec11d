"""The stages that search one query chunk: windows, detectors, consensus, verification, localisation."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from cbcd.core.candidates import Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection
from cbcd.core.results import Match
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS
from cbcd.detectors import Detector
from cbcd.detectors.windows import find_windows
from cbcd.engine.worker import heartbeat
from cbcd.fusion.consensus import Group, agree
from cbcd.fusion.matches import localise, to_match, votes_for
from cbcd.fusion.verification import Verifier
from cbcd.fusion.verified import Verified

_CROWDED = 5
"""With this many references found in a chunk, others may have been crowded out of the candidates."""


@dataclass
class ChunkResult:
    """A chunk's matches, with what each stage made on the way and the seconds that it took."""

    matches: list[Match] = field(default_factory=list)
    searchable_seconds: float = 0.0
    windows: list[Window] = field(default_factory=list)
    findings: dict[str, Findings] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    verified: dict[int, Verified] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0) + perf_counter() - start


def search_chunk(
    chunk: Chunk, collection: Collection, detectors: Mapping[str, Detector], settings: Settings
) -> ChunkResult:
    """Searches again without the references found, for as long as it finds many."""
    result = ChunkResult()
    with result.timing("windows"):
        result.windows = find_windows(chunk.frames, settings.windows.most)
    hidden: list[int] = []
    while True:
        rest = collection.without(hidden) if hidden else collection
        found = _search_once(chunk, rest, detectors, settings, result)
        if len(found) < _CROWDED:
            break
        hidden += found
        heartbeat()  # An intro of a thousand episodes takes longer than a chunk may.
    marks = [found.searchable for found in result.findings.values() if found.searchable is not None]
    steps = np.count_nonzero(np.any(marks, axis=0)[: round(chunk.seconds * FPS)]) if marks else 0
    result.searchable_seconds = min(steps / FPS, chunk.seconds)
    return result


def _search_once(
    chunk: Chunk,
    collection: Collection,
    detectors: Mapping[str, Detector],
    settings: Settings,
    result: ChunkResult,
) -> list[int]:
    """Adds to the result, and returns the references that are plainly in the chunk."""
    findings = {}
    for name, detector in detectors.items():
        with result.timing(name):
            findings[name] = detector.search(chunk, result.windows, collection)
    result.findings = result.findings or findings
    with result.timing("fusion"):
        groups = agree({name: found.candidates for name, found in findings.items()}, settings.fusion)
        result.groups += groups
        verified: dict[int, Verified] = {}
        if settings.verify.enabled:
            comparer = findings["audio"].compare_sound if "audio" in findings else None
            verified = Verifier(chunk, result.windows, comparer, collection).verify(groups, settings)
            pieces = [
                (ref, piece, votes_for(piece, [group for group in groups if group.ref == ref]))
                for ref, found in verified.items()
                for piece in found.pieces
            ]
        else:
            pieces = [(group.ref, localise(group, settings.fusion), group.votes) for group in groups]
        matches = (to_match(piece, votes, ref, collection, chunk) for ref, piece, votes in pieces)
        fresh = [match for match in matches if match.query_end > match.query_start]
        again = {match.ref_id for match in fresh}
        result.matches = [match for match in result.matches if match.ref_id not in again] + fresh
        result.verified |= {ref: v for ref, v in verified.items() if v.pieces or ref not in result.verified}
    return [ref for ref, found in verified.items() if any(piece.is_plain for piece in found.pieces)]
