"""Indexing keypoints, and voting and re-ranking their matches (Uchida et al., sections 3.3 to 3.6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.candidates import Candidate, Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection, Fingerprints, Postings
from cbcd.core.geometry import project
from cbcd.core.model import Arrays
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS, TICKS
from cbcd.detectors import sift
from cbcd.detectors.keyframes import (
    keyframes,
    query_keyframes,
    query_rate,
    refreshes,
    shows_something,
    stop_limit,
)
from cbcd.detectors.local import ransac, usift, weighing
from cbcd.detectors.local.choosing import QueryChoice
from cbcd.detectors.local.product import PARTS, ProductQuantiser
from cbcd.detectors.local.scanning import nearest_postings
from cbcd.detectors.local.tracking import track
from cbcd.detectors.vocabulary import Vocabulary
from cbcd.detectors.voting import Peak, frame_scores, shortlist, vote

NAME = "local"
_SCALE_STEPS = 24
"""A stored scale is minus its base-2 logarithm, in this many steps to 1."""
_BURST_POWER = {"K": 1.0, "sqrt K": 0.5, "1": 0.0}
_MOST_MATCHES = 400
"""RANSAC fits to this many of a peak's matches, the nearest; more only repeat the answer."""
_LEAST_INLIERS = 3
_PEAKS_PER_REF = 8
_BETWEEN = np.array([1, 2]) / 3
"""The shares of the step from one query keyframe to the next at which coarse keypoints are taken."""
_SUPPORT_GAIN, _MOST_SUPPORT = 2, 3
"""A vote grows by that share for each match that agrees with it in its frames, up to that many."""


@dataclass(frozen=True)
class _Matches:
    """Matched keypoints. ``groups`` number the pairs of reference and orientation; points are x, y, scale,
    the query's with that orientation undone. ``votes`` find the peaks, and ``worth`` scores them."""

    groups: np.ndarray
    tracks: np.ndarray
    query_times: np.ndarray
    ref_times: np.ndarray
    query_points: np.ndarray
    ref_points: np.ndarray
    worth: np.ndarray
    votes: np.ndarray


class LocalDetector:
    def __init__(self, arrays: Arrays, settings: Settings) -> None:
        self._vocabulary = Vocabulary.load(arrays, "coarse")
        self._quantiser = ProductQuantiser(self._vocabulary.words, arrays["pointers"], arrays["codebooks"])
        self._settings, self._speeds, self._staggered = settings.local, settings.speeds, settings.staggered
        self._orientations = [sift.NAMED[name] for name in settings.orientations]

    def fingerprint(self, chunk: Chunk) -> Fingerprints:
        numbers = keyframes(chunk, self._settings.ref_fps)
        most, first_octave = self._settings.ref_points, 0 if self._settings.ref_fine else 1
        keypoints, _ = self._tracked(
            usift.extract(chunk.frames, numbers, most=most, first_octave=first_octave), numbers.step
        )
        cells = self._vocabulary.nearest(keypoints.descriptors)[:, 0]
        place = np.column_stack(
            [keypoints.points[:, :2] * 255, np.log2(keypoints.points[:, 2]) * -_SCALE_STEPS]
        )
        payload = np.column_stack(
            [
                self._quantiser.encode(keypoints.descriptors, cells),
                place.round().clip(0, 255).astype(np.uint8),
            ]
        )
        ticks = (keypoints.frames * (TICKS // FPS)).astype(np.uint32)
        return Fingerprints(
            chunk.start, chunk.seconds, {NAME: Postings(cells.astype(np.uint32), ticks, payload)}
        )

    def search(self, chunk: Chunk, windows: Sequence[Window], collection: Collection) -> Findings:
        settings, fps = self._settings, query_rate(chunk, self._settings.query_fps)
        keypoints = self._query_keypoints(chunk, windows, fps)
        matches = self._match(*self._tracked(keypoints, FPS // fps), collection)
        peaks = vote(
            matches.groups,
            matches.query_times,
            matches.ref_times,
            matches.votes,
            bin_seconds=1 / settings.ref_fps,
            top=settings.hypotheses,
            per_ref=_PEAKS_PER_REF,
            speeds=self._speeds,
        )
        reranked = (self._rerank(peak, matches, chunk.steps, fps) for peak in peaks)
        return Findings(shortlist(list(filter(None, reranked)), settings.candidates), shows_something(chunk))

    def _query_keypoints(self, chunk: Chunk, windows: Sequence[Window], fps: int) -> usift.Keypoints:
        settings, frames = self._settings, chunk.frames
        numbers = query_keyframes(chunk, fps, settings.ref_fps, staggered=self._staggered)
        choice = QueryChoice(frames, windows, settings.favour_motion, set(numbers[refreshes(numbers)]))
        keypoints = usift.extract(frames, numbers.tolist(), most=settings.query_points, priority=choice)
        between = numbers[:, None] + np.rint(_BETWEEN * (FPS // fps)).astype(int)
        midway = np.setdiff1d(between[between < len(frames)], numbers).tolist()
        if most := settings.midway_points:
            keypoints += usift.extract(frames, midway, most=most, first_octave=1, priority=choice)
        return keypoints

    def _tracked(self, keypoints: usift.Keypoints, step: int) -> tuple[usift.Keypoints, np.ndarray]:
        tracks, new = track(keypoints, step)
        return (keypoints[new], tracks[new]) if self._settings.skip_repeats else (keypoints, tracks)

    def _match(self, keypoints: usift.Keypoints, tracks: np.ndarray, collection: Collection) -> _Matches:
        settings, count = self._settings, len(tracks)
        cells = self._vocabulary.nearest(keypoints.descriptors, settings.probes)
        hits, distances = nearest_postings(
            self._quantiser,
            collection.tables(NAME),
            np.concatenate([keypoints.descriptors.take(sift.UNDO[o], axis=1) for o in self._orientations]),
            np.concatenate([sift.undo_words(cells, o) for o in self._orientations]),
            distance=settings.distance,
            most=settings.neighbours,
            limit=stop_limit(collection.durations.sum(), per_hour=40, least=8000),
            width=PARTS + 3,
        )
        turn, keypoint = np.divmod(hits.rows, max(count, 1))
        undone = [
            project(np.linalg.inv(sift.ORIENTATIONS[o]), keypoints.points[:, :2]) for o in self._orientations
        ]
        place = hits.payload[:, PARTS:]
        groups, frames = hits.refs * len(self._orientations) + turn, keypoints.frames[keypoint]
        query = np.column_stack([np.concatenate(undone)[hits.rows], keypoints.points[keypoint, 2]])
        ref = np.column_stack([place[:, :2] / 255, np.exp2(place[:, 2] / -_SCALE_STEPS)])
        worth = votes = np.ones(len(distances))
        if settings.weighted:
            near = weighing.nearness(distances)
            worth = weighing.distinctiveness(hits.rows, hits.refs, near)
            pairs = np.column_stack([hits.ticks // (TICKS // FPS), frames, groups])
            support = weighing.support(pairs, query, ref, worth).clip(0, _MOST_SUPPORT)
            votes = near * (1 + _SUPPORT_GAIN * support) / np.sqrt(np.bincount(hits.rows)[hits.rows])
        return _Matches(groups, tracks[keypoint], frames / FPS, hits.ticks / TICKS, query, ref, worth, votes)

    def _rerank(self, peak: Peak, matches: _Matches, steps: int, fps: int) -> Candidate | None:
        rows = peak.members
        if len(rows) < _LEAST_INLIERS:
            return None
        ties = (*matches.ref_points[rows].T, matches.ref_times[rows], matches.query_times[rows])
        rows = rows[np.lexsort((*ties, matches.tracks[rows], -matches.votes[rows]))]
        query, ref, weights = matches.query_points[rows], matches.ref_points[rows], matches.worth[rows]
        geometry, inliers = ransac.fit(query, ref, weights, most=_MOST_MATCHES)
        rows = rows[inliers]
        tracks, first, which, repeats = np.unique(
            matches.tracks[rows], return_index=True, return_inverse=True, return_counts=True
        )
        if len(tracks) < _LEAST_INLIERS:
            return None
        worth = matches.worth[rows[first]] * repeats ** _BURST_POWER[self._settings.burstiness]
        ref_number, turn = divmod(peak.ref, len(self._orientations))
        orientation, times = sift.ORIENTATIONS[self._orientations[turn]], matches.query_times[rows]
        scores = frame_scores(times, (worth / repeats)[which], steps=steps, spread=FPS // fps)
        seen_at = project(orientation, matches.query_points[rows, :2])
        points = np.column_stack([times, seen_at, matches.ref_times[rows], matches.ref_points[rows, :2]])
        return Candidate(
            NAME,
            ref_number,
            peak.offset,
            peak.speed,
            float(worth.sum()),
            scores,
            orientation @ geometry,
            points,
        )
