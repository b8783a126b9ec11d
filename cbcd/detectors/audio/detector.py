"""The audio detector (Uchida et al., section 4): hashes find offsets, and the detail bits confirm them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbcd.core.candidates import Candidate, Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection, Fingerprints, Postings
from cbcd.core.model import Arrays
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS, TICKS
from cbcd.detectors.audio.compare import Comparer
from cbcd.detectors.audio.detail import ROW_RATE, reference_rows, sequence_name
from cbcd.detectors.audio.evidence import best_run
from cbcd.detectors.audio.hashing import Hashes, Layout
from cbcd.detectors.audio.spectrum import FRAMES_PER_STEP, Spectrogram, analyse
from cbcd.detectors.audio.votes import Lead, find_leads
from cbcd.detectors.voting import frame_scores

_NAME = "audio"

_LEADS_PER_CANDIDATE = 2
"""A short copy under speech has few votes, so more leads are verified than are kept."""

_HOPELESS = 10.0
"""Nats under which a verified lead is dropped."""

_SAME_LINE = 0.06
"""Seconds within which a lead's votes belong to a line that is already known."""


class AudioDetector:
    def __init__(self, model: Arrays, settings: Settings) -> None:
        self._settings, self._verify = settings.audio, settings.verify.enabled
        self._layout, self._detail_bank = Layout.named(settings.audio.hash, model), model["detail_bank"]

    def fingerprint(self, chunk: Chunk) -> Fingerprints:
        """One table of postings for all tracks, and each track's detail bits."""
        if not (tracks := self._analyse(chunk)):
            return Fingerprints(chunk.start, chunk.seconds)
        frames, gap = round(chunk.seconds * TICKS), round(self._settings.posting_seconds * TICKS)
        levels = [track.levels(self._layout.bank, context=self._settings.context_seconds) for track in tracks]
        parts = [Hashes(each, self._layout).postings(frames=frames, gap=gap) for each in levels]
        postings = Postings(
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.ticks for part in parts]),
            np.concatenate([part.payload for part in parts]),
        )
        sequences = {
            sequence_name(number): reference_rows(track, self._detail_bank)[: round(chunk.seconds * ROW_RATE)]
            for number, track in enumerate(tracks)
        }
        return Fingerprints(chunk.start, chunk.seconds, {_NAME: postings}, sequences)

    def search(self, chunk: Chunk, windows: Sequence[Window], collection: Collection) -> Findings:
        """Verified candidates, the strongest evidence first; or plain votes when verification is off."""
        if not (tracks := self._analyse(chunk)):
            return Findings(searchable=np.zeros(chunk.steps, bool))
        searchable = np.any([track.live.reshape(-1, FRAMES_PER_STEP) for track in tracks], axis=(0, 2))
        comparer, most = Comparer(tracks, self._detail_bank, collection), self._settings.candidates
        top = most * _LEADS_PER_CANDIDATE if self._verify else most
        leads = find_leads(tracks, collection.tables(_NAME), self._layout, self._settings, top)
        candidates = [
            Candidate(
                _NAME,
                lead.ref,
                lead.offset,
                lead.speed,
                lead.score,
                frame_scores(lead.times, lead.weights, steps=chunk.steps),
            )
            for lead in (_verified(leads, comparer)[:most] if self._verify else leads)
        ]
        return Findings(candidates, searchable, comparer)

    def _analyse(self, chunk: Chunk) -> list[Spectrogram]:
        settings = self._settings
        return [
            analyse(
                sound,
                steps=chunk.steps,
                frame_seconds=settings.frame_seconds,
                skip_steady=settings.skip_steady,
            )
            for sound in (chunk.sounds if chunk.steps else ())
        ]


def _verified(leads: list[Lead], comparer: Comparer) -> list[Lead]:
    """The leads that the detail bits bear out, each line once and refined, the strongest evidence first."""
    kept: list[tuple[float, Lead]] = []
    for lead in leads:
        if any(_lies_on(lead, other) for _, other in kept) or not (trace := comparer.follow(lead)):
            continue
        refined = replace(lead, offset=trace.offset, speed=trace.speed)
        if (nats := best_run(trace.evidence)) >= _HOPELESS and not any(
            _lies_on(refined, other) for _, other in kept
        ):
            kept.append((nats, refined))
    return [lead for _, lead in sorted(kept, key=lambda each: -each[0])]


def _lies_on(lead: Lead, other: Lead) -> bool:
    if lead.ref != other.ref:
        return False
    apart = (lead.speed - other.speed) * lead.times + lead.offset - other.offset
    return bool(np.median(np.abs(apart)) < _SAME_LINE)
