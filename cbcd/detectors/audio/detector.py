"""The audio detector (Uchida et al., section 4): hashes find offsets, and the detail bits confirm them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbcd.core.candidates import Candidate, Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection, Fingerprints, Postings
from cbcd.core.model import Arrays
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS, TICKS
from cbcd.detectors.audio.compare import Comparer
from cbcd.detectors.audio.detail import ROW_RATE, reference_rows, sequence_name
from cbcd.detectors.audio.evidence import HOPELESS
from cbcd.detectors.audio.hashing import Hashes, Layout
from cbcd.detectors.audio.spectrum import FRAMES_PER_STEP, Spectrogram, analyse
from cbcd.detectors.audio.votes import Lead, find_leads
from cbcd.detectors.runs import best_run
from cbcd.detectors.voting import frame_scores

_NAME = "audio"

_PATIENCE = 12
"""Verification stops after this many leads that showed nothing. A short copy under speech has few votes."""

_ECHO = 0.2
"""A lead with less than this share of a known copy's votes, in its seconds and reference, echoes it."""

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
        comparer = Comparer(tracks, self._detail_bank, collection)
        leads = find_leads(tracks, collection.tables(_NAME), self._layout, self._settings)
        if self._verify:
            leads = _confirm(leads, comparer)
        candidates = []
        for lead in leads[: self._settings.candidates]:
            scores = frame_scores(lead.times, lead.votes, steps=chunk.steps)
            candidates.append(Candidate(_NAME, lead.ref, lead.offset, lead.speed, lead.score, scores))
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


@dataclass(frozen=True)
class _Confirmed:
    """A lead on its refined line, with the nats and the query seconds of its best run."""

    lead: Lead
    nats: float
    start: float
    stop: float

    def explains(self, other: Lead) -> bool:
        """Whether another lead lies on this line, or is a faint echo of it, as repetitive music gives."""
        if other.ref != self.lead.ref:
            return False
        inside = self.start <= other.times.min() and other.times.max() <= self.stop
        faint = other.score < _ECHO * self.lead.score
        return (inside and faint) or bool(np.median(self._apart(other, other.times)) < _SAME_LINE)

    def repeats(self, other: "_Confirmed") -> bool:
        """Whether this line matches only because it runs along the other, or across it."""
        middle = np.array((self.start + self.stop) / 2)
        inside = other.lead.ref == self.lead.ref and other.start <= middle <= other.stop
        return bool(inside and self._apart(other.lead, middle) < _SAME_LINE)

    def _apart(self, other: Lead, times: np.ndarray) -> np.ndarray:
        return np.abs((other.speed - self.lead.speed) * times + other.offset - self.lead.offset)


def _confirm(leads: list[Lead], comparer: Comparer) -> list[Lead]:
    """The leads that the detail bits bear out, each line once and refined, the strongest evidence first."""
    kept: list[_Confirmed] = []
    failures = 0
    for lead in leads:
        if failures == _PATIENCE:
            break
        if any(known.explains(lead) for known in kept) or not (trace := comparer.follow(lead)):
            continue
        nats, first, last = best_run(trace.evidence)
        if nats < HOPELESS:
            failures += 1
        else:
            refined = replace(lead, offset=trace.offset, speed=trace.speed)
            kept.append(_Confirmed(refined, nats, first / FPS, last / FPS))
    kept.sort(key=lambda known: -known.nats)
    return [known.lead for rank, known in enumerate(kept) if not any(map(known.repeats, kept[:rank]))]
