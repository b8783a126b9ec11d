"""Indexing and querying with bigrams (Uchida et al., sections 2.2, 2.3 and 2.5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.candidates import Candidate, Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection, Fingerprints, Postings
from cbcd.core.geometry import WHOLE, box
from cbcd.core.model import Arrays
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS, TICKS
from cbcd.detectors import sift
from cbcd.detectors.global_ import dense
from cbcd.detectors.keyframes import keyframes, query_keyframes, refreshes, shows_something, stop_limit
from cbcd.detectors.postings import lookup
from cbcd.detectors.sorting import lexical_order
from cbcd.detectors.vocabulary import Vocabulary
from cbcd.detectors.voting import frame_scores, shortlist, vote

NAME = "global"
_NEIGHBOUR_WEIGHT = 0.5
_RANK_DECAY = 0.2
"""How fast a bigram's weight falls with the ranks of its words."""
_WEIGHT_STEPS = 100
"""Divided by a weight, it makes a whole number that is fine enough to sort by."""
_NEARBY = dense.NEIGHBOURS @ (np.uint64(1) << np.arange(len(dense.WINDOWS), dtype=np.uint64))
"""For each window, a bit for each that it may match."""


@dataclass(frozen=True)
class _Words:
    """The windows in use from one view: frame and window numbers, and ``(n, assignments)`` words of each."""

    frames: np.ndarray
    windows: np.ndarray
    outer: np.ndarray
    inner: np.ndarray


class GlobalDetector:
    def __init__(self, arrays: Arrays, settings: Settings) -> None:
        self._outer, self._inner = Vocabulary.load(arrays, "outer"), Vocabulary.load(arrays, "inner")
        self._settings, self._speeds, self._staggered = settings.global_, settings.speeds, settings.staggered
        self._orientations = [sift.NAMED[name] for name in settings.orientations]

    def fingerprint(self, chunk: Chunk) -> Fingerprints:
        numbers = keyframes(chunk, self._settings.ref_fps)
        words = self._words(chunk, numbers, WHOLE, self._settings.ref_words, self._settings.ref_skips)
        keys = self._keys(words, 0)
        ticks = np.repeat(words.frames * (TICKS // FPS), keys.shape[1]).astype(np.uint32)
        payload = np.repeat(words.windows, keys.shape[1]).astype(np.uint8)[:, None]
        return Fingerprints(chunk.start, chunk.seconds, {NAME: Postings(keys.ravel(), ticks, payload)})

    def search(self, chunk: Chunk, windows: Sequence[Window], collection: Collection) -> Findings:
        settings = self._settings
        numbers = query_keyframes(chunk, settings.query_fps, settings.ref_fps, staggered=self._staggered)
        candidates = []
        for view in [Window(0, len(chunk.frames), WHOLE), *windows]:
            inside = [number for number in numbers if view.first <= number < view.last]
            words = self._words(chunk, inside, view.geometry, settings.query_words, settings.query_skips)
            candidates += self._candidates(words, view, chunk.steps, collection)
        return Findings(shortlist(candidates, settings.candidates), shows_something(chunk))

    def _words(
        self, chunk: Chunk, numbers: Sequence[int], geometry: np.ndarray, count: int, skips: str
    ) -> _Words:
        descriptors = np.zeros((2, len(numbers), len(dense.WINDOWS), sift.LENGTH), np.uint8)
        for row, number in enumerate(numbers):
            descriptors[:, row] = dense.describe(chunk.frames[number], geometry)
        frames = np.array(numbers, np.int64)
        used = np.logical_and(*descriptors.max(3))
        if skips != "never":
            # A window that hardly moved would get the same words, so it is not even quantised.
            used &= _changed(descriptors.transpose(1, 2, 0, 3), frames)
        words = np.full((2, *used.shape, count), -1, np.int32)
        words[0, used] = self._outer.nearest(descriptors[0, used], count)
        words[1, used] = self._inner.nearest(descriptors[1, used], count)
        if skips != "never":
            used = _not_bursty(words[..., 0], used, frames, either=skips == "either")
        rows, windows = np.nonzero(used)
        return _Words(frames[rows], windows, words[0, used], words[1, used])

    def _keys(self, words: _Words, orientation: int) -> np.ndarray:
        """uint32 ``(n, bigrams)``, as the reference would have them if shown in that orientation."""
        outer, inner = (sift.undo_words(part, orientation) for part in (words.outer, words.inner))
        if not self._settings.bigrams:
            return outer.astype(np.uint32)
        pairs = outer.astype(np.uint32)[:, :, None] * len(self._inner.words) + inner[:, None].astype(
            np.uint32
        )
        return pairs.reshape(len(outer), outer.shape[1] ** 2)

    def _candidates(self, words: _Words, view: Window, steps: int, collection: Collection) -> list[Candidate]:
        settings, turns = self._settings, len(self._orientations)
        keys = np.stack([self._keys(words, orientation) for orientation in self._orientations])
        limit = stop_limit(collection.durations.sum(), per_hour=10, least=1000) * settings.ref_words**2
        origins = dense.ORIGINS[self._orientations][:, words.windows].ravel()
        nearby = np.repeat(_NEARBY[origins], keys.shape[2])
        hits = lookup(collection.tables(NAME), keys.ravel(), limit=limit, width=1, tags=nearby)
        asker, bigram = np.divmod(hits.rows, keys.shape[2])
        own, theirs = origins[asker], hits.payload[:, 0] % len(dense.WINDOWS)
        ranks = np.sum(np.divmod(np.arange(keys.shape[2]), settings.query_words), axis=0)
        weights = np.where(own == theirs, 1, _NEIGHBOUR_WEIGHT) / (1 + _RANK_DECAY * ranks)[bigram]

        # A window matches a reference frame once, however many of its bigrams do; the best one stands.
        poorness = np.rint(_WEIGHT_STEPS / weights) * len(dense.WINDOWS) + theirs
        rows = lexical_order(poorness, hits.ticks // (TICKS // FPS), asker, hits.refs)
        pair = hits.refs[rows].astype(np.int64) * len(origins) + asker[rows]
        new_pair = np.diff(pair, prepend=-1) != 0
        kept = np.flatnonzero(new_pair | (np.diff(hits.ticks[rows], prepend=-1) != 0))
        rows, which = rows[kept], new_pair[kept].cumsum()
        repeats = np.bincount(which)[which]
        weights = weights[rows] / np.sqrt(repeats) if settings.weighted else np.ones(len(rows))

        turn, feature = np.divmod(asker[rows], max(len(words.frames), 1))
        times = words.frames[feature] / FPS
        peaks = vote(
            hits.refs[rows] * turns + turn,
            times,
            hits.ticks[rows] / TICKS,
            weights,
            bin_seconds=1 / settings.ref_fps,
            top=settings.candidates,
            per_ref=3,
            speeds=self._speeds,
        )
        candidates = []
        for peak in peaks:
            ref, shown = divmod(peak.ref, turns)
            members = rows[peak.members]
            x, y = (dense.CENTRES[own[members]] - dense.CENTRES[theirs[members]]).mean(0)
            geometry = view.geometry @ sift.ORIENTATIONS[self._orientations[shown]] @ box(x, y, 1 + x, 1 + y)
            scores = frame_scores(
                times[peak.members], weights[peak.members], steps=steps, spread=FPS // settings.query_fps
            )
            candidates.append(Candidate(NAME, ref, peak.offset, peak.speed, peak.score, scores, geometry))
        return candidates


_UNCHANGED = (0.08 * sift.SCALE) ** 2
"""The squared distance under which a window's two descriptors count as the same."""


def _changed(descriptors: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Which of ``(frame, window, 2, 128)`` differ from that window's last good frame."""
    changed = np.ones(descriptors.shape[:2], bool)
    last = np.zeros(descriptors.shape[1:], np.float32)
    for row, (current, afresh) in enumerate(zip(descriptors, refreshes(frames), strict=True)):
        if not afresh:
            difference = (current - last).reshape(len(last), -1)
            changed[row] = np.vecdot(difference, difference) > _UNCHANGED
        last[changed[row]] = current[changed[row]]
    return changed


def _not_bursty(words: np.ndarray, used: np.ndarray, frames: np.ndarray, *, either: bool) -> np.ndarray:
    """Section 2.5: drops a window while its ``(2, frame, window)`` words repeat its last good frame's."""
    used, last = used.copy(), np.full((2, used.shape[1]), -1)
    for row, afresh in enumerate(refreshes(frames)):
        same = words[:, row] == last
        if not afresh:
            used[row] &= ~(same.any(0) if either else same.all(0))
        last[:, used[row]] = words[:, row, used[row]]
    return used
