"""The SPB detector (Lee et al., figure 1): look codes up, vote, and compare along the aligned sequence."""

from collections.abc import Iterator, Sequence

import numpy as np

from cbcd.core.candidates import Candidate, Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.model import Arrays
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS, TICKS
from cbcd.detectors.spb.alignment import SEQUENCE, Aligner, Alignment, speed_grid
from cbcd.detectors.spb.codes import LAG, Coder, present
from cbcd.detectors.spb.features import block_features, shrink
from cbcd.detectors.spb.matching import KEY_BITS, as_postings, hamming_threshold, near_codes
from cbcd.detectors.spb.views import View, views_of
from cbcd.detectors.voting import vote

NAME = "spb"

_BIN_SECONDS = 0.5
"""Codes a few frames apart are alike, so votes are no sharper than this."""

_VOTING_SPACING, _ALIGNING_SPACING = 0.12, 0.023
"""Between the speeds tried. Votes need agree for a few seconds only; aligning must hold for a chunk."""

_HALVING_BITS = 2
"""A vote's weight halves with each this many bits of distance."""

_PEAKS_PER_REF = 3
"""For each view and speed: a still scene would otherwise fill the list with its many offsets."""


class SpbDetector:
    """A candidate's score runs to 100. Unrelated footage and other takes of a scene seldom pass 10."""

    def __init__(self, model: Arrays, settings: Settings) -> None:
        self._settings = spb = settings.spb
        self._coder = Coder(model, spb.feature, spb.bits)
        threshold = hamming_threshold(model[f"{spb.feature}_unrelated_{spb.bits}"], spb.false_positive_rate)
        self._aligner = Aligner(threshold, speed_grid(spb.speed_range, _ALIGNING_SPACING), spb.motion)

    def fingerprint(self, chunk: Chunk) -> Fingerprints:
        if not len(chunk.frames):
            return Fingerprints(chunk.start, chunk.seconds)
        words, _ = self._coder.encode(block_features(shrink(chunk.frames)))
        words = words[: max(round(chunk.seconds * FPS), 1)]
        steps = np.arange(0, len(words), self._settings.stride)
        steps = steps[present(words[steps])]
        return Fingerprints(
            chunk.start, chunk.seconds, {NAME: as_postings(words[steps, 0], steps)}, {SEQUENCE: words}
        )

    def search(self, chunk: Chunk, windows: Sequence[Window], collection: Collection) -> Findings:
        if not len(chunk.frames):
            return Findings(searchable=np.zeros(chunk.steps, bool))
        spb = self._settings
        views = list(views_of(chunk.frames, windows, mirror=spb.mirror, turns=spb.turns))
        words, responses = zip(*(self._coder.encode(view.features) for view in views), strict=True)
        aligned = [
            (ref, views[number], line)
            for ref, number, pivot in self._peaks(views, words, responses, collection)
            if (line := self._aligner.align(words[number], collection, ref, pivot))
        ]
        candidates = [
            Candidate(
                modality=NAME,
                ref=ref,
                offset=line.offset - line.speed * view.first / FPS,
                speed=line.speed,
                score=100 * line.score,
                frame_scores=_on_timeline(line.scores.clip(min=0), view.first, chunk.steps),
                geometry=view.geometry,
            )
            for ref, view, line in _distinct(aligned)[: spb.candidates]
        ]
        return Findings(candidates, _on_timeline(present(words[0]), 0, chunk.steps))

    def _peaks(
        self,
        views: Sequence[View],
        words: Sequence[np.ndarray],
        responses: Sequence[np.ndarray],
        collection: Collection,
    ) -> Iterator[tuple[int, int, tuple[int, int]]]:
        """Each hypothesis as a reference, a view, and a step of the view with its step of the reference."""
        spb = self._settings
        joined, firsts = np.concatenate(words), np.array([view.first for view in views])
        steps = np.concatenate([np.arange(len(view)) for view in words])
        asked = present(joined) & (steps % spb.query_stride == 0)
        steps, numbers = steps[asked], np.repeat(np.arange(len(words)), [len(view) for view in words])[asked]
        hits, distances = near_codes(
            collection.tables(NAME),
            joined[asked, 0],
            self._coder.weakest_bits(np.hstack(responses)[:, asked], among=KEY_BITS, count=spb.probe_bits),
            radius=int(spb.radius * spb.bits),
            keep=spb.neighbours,
            limit=spb.list_limit,
        )
        times = (steps + firsts[numbers])[hits.rows] / FPS
        weights = 0.5 ** (distances / _HALVING_BITS) / np.sqrt(np.bincount(hits.rows)[hits.rows])
        peaks = vote(
            hits.refs * len(words) + numbers[hits.rows],
            times,
            hits.ticks / TICKS,
            weights,
            bin_seconds=_BIN_SECONDS,
            top=spb.hypotheses,
            per_ref=_PEAKS_PER_REF,
            speeds=speed_grid(spb.speed_range, _VOTING_SPACING).tolist(),
        )
        for peak in peaks:
            middle = float(np.median(times[peak.members]))
            ref, number = divmod(peak.ref, len(words))
            yield (
                ref,
                number,
                (round(middle * FPS) - views[number].first, round((peak.speed * middle + peak.offset) * FPS)),
            )


def _distinct(aligned: list[tuple[int, View, Alignment]]) -> list[tuple[int, View, Alignment]]:
    """Best first, less those whose stretch a better line to the same reference mostly explains."""
    kept: list[tuple[int, View, Alignment]] = []
    taken: dict[int, set[int]] = {}
    for ref, view, line in sorted(aligned, key=lambda item: (-item[2].score, item[0])):
        steps = set(range(view.first + line.span.start, view.first + line.span.stop))
        if 2 * len(steps & taken.setdefault(ref, set())) < len(steps):
            taken[ref] |= steps
            kept.append((ref, view, line))
    return kept


def _on_timeline(values: np.ndarray, first: int, steps: int) -> np.ndarray:
    """Values for the codes of a view that starts at ``first``, moved to the moments they describe."""
    placed = np.zeros(steps, values.dtype)
    placed[first : first + len(values)] = values[(np.arange(len(values)) - LAG).clip(min=0)]
    return placed
