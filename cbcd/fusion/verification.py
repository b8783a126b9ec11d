"""Trying each group of candidates against the stored pictures and sound, best first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice

import numpy as np

from cbcd.core.candidates import SoundComparer, SoundTrace
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection
from cbcd.core.geometry import MIRROR, WHOLE, distance, snapped
from cbcd.core.settings import Settings
from cbcd.core.settings.fusion import VerifySettings
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.consensus import Group
from cbcd.fusion.pieces import Piece, code_piece, picture_pieces, sound_pieces
from cbcd.fusion.probing import Probe, probe
from cbcd.fusion.textures import QueryFrames, RefTextures
from cbcd.fusion.tracing import PictureTrace, explained, trace
from cbcd.fusion.viewport import find_viewport

_SAME_GEOMETRY = 0.03
_MATCHING, _WORTH_RETRYING = 0.45, 3.0
"""With that many votes left on frames less similar than that, a group is followed a second time."""
_SOUND_SLACK, _PICTURE_SLACK = 0.05, 0.4
"""Seconds around a line that the sound is searched, when the sound found it and when the picture did."""
_CLEARLY = 0.01
_TRACES_PER_REF = 6
_CONVINCING = 0.85
"""A probe this similar ends the search for a better geometry."""
_SECOND_LOOKS, _SECOND_CREDIT = 3, 2
"""The groups of a chunk that are tried again through a viewport, as if with that many times their votes."""

_Guess = tuple[np.ndarray, Line, np.ndarray]
"""A geometry, a line, and the frame scores that go with them."""


@dataclass
class Verified:
    """What was found of one reference in one chunk."""

    pictures: list[PictureTrace] = field(default_factory=list)
    sounds: list[SoundTrace] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)


class Verifier:
    """For one chunk. It has no frames, or ``compare_sound`` is None, when that side is not to be used."""

    def __init__(
        self,
        chunk: Chunk,
        windows: Sequence[Window],
        compare_sound: SoundComparer | None,
        collection: Collection,
    ) -> None:
        self._frames, self._windows = QueryFrames(chunk.frames, chunk.between), windows
        self._compare_sound = compare_sound
        self._found: dict[int, Verified] = defaultdict(Verified)
        self._textures = cache(partial(RefTextures, collection))

    def verify(self, groups: Sequence[Group], settings: Settings) -> dict[int, Verified]:
        """The picture is tried until ``verify.patience`` groups have shown nothing."""
        for group in groups:
            if "audio" in group.votes:
                self._listen(group.ref, group.line, _SOUND_SLACK)
        if not settings.uses_thumbnails:
            for group in groups:
                self._found[group.ref].pieces += [
                    code_piece(c) for c in group.candidates if c.modality == "spb"
                ]
        elif len(self._frames):
            self._look_at(groups, settings.verify)
            doubtful = (g for g in groups if g.total >= settings.verify.least_votes and self._is_open(g))
            for group in islice(doubtful, _SECOND_LOOKS):
                self._look_again(group)
        for ref, found in self._found.items():
            for piece in found.pieces:
                self._listen(ref, piece.line, _PICTURE_SLACK, at=(piece.first + piece.last) / 2 / FPS)
            found.pieces += sound_pieces(found.sounds)
        return dict(self._found)

    def _look_at(self, groups: Sequence[Group], settings: VerifySettings) -> None:
        """A reference whose sound is plainly there is looked at however few its votes."""
        patience = settings.patience
        heard = {
            ref for ref, found in self._found.items() if any(p.is_plain for p in sound_pieces(found.sounds))
        }
        for group in groups:
            if group.ref in heard and "audio" in group.votes:
                heard.remove(group.ref)
                self._look(group)
            elif patience and group.total >= settings.least_votes:
                patience -= not self._look(group)
        for ref, found in self._found.items():
            if found.pictures:
                found.pieces = picture_pieces(self._frames, found.pictures, self._textures(ref).seconds)

    def _listen(self, ref: int, line: Line, slack: float, at: float | None = None) -> None:
        known = self._found[ref].sounds
        if at is not None and any(abs(s.speed * at + s.offset - line.at(at)) < slack for s in known):
            return
        if self._compare_sound and (heard := self._compare_sound(ref, line.offset, line.speed, slack=slack)):
            known.append(heard)

    def _look(self, group: Group) -> bool:
        """Whether the group was worth its trial: it showed a copy, or repeats one that is known."""
        found, scores = self._found[group.ref], group.frame_scores(normalised=True)
        if self._is_known(found, group.line, scores):
            return True
        if not self._follow(group, np.ones(len(scores), bool)):
            return False
        # A pan fits a little early or late under a shifted geometry, but only while it lasts.
        left = explained(found.pictures, np.arange(len(scores)), whole=False) < _MATCHING
        if group.total * scores[left].sum() > _WORTH_RETRYING * scores.sum():
            self._follow(group, left)
        return True

    def _follow(self, group: Group, steps: np.ndarray) -> bool:
        """Probes the group's geometries on those steps, and traces the best. False if none passes."""
        found = self._found[group.ref]
        if len(found.pictures) == _TRACES_PER_REF:
            return True
        heard = [piece.line for piece in sound_pieces(found.sounds)]
        best = self._best_probe(self._frames, group, self._guesses(group, bool(heard)), steps, group.total)
        if best and not self._is_beaten(found, best):
            traced = trace(self._frames, self._textures(group.ref), best, found.pictures, heard)
            found.pictures += filter(None, [traced])
        return best is not None

    def _is_open(self, group: Group) -> bool:
        """Whether no plain copy accounts for most of the group's votes: any picture, or its own sound."""
        seen = (piece for found in self._found.values() for piece in found.pieces)
        pieces = [*seen, *sound_pieces(self._found[group.ref].sounds)]
        scores = group.frame_scores(normalised=True)
        return not any(p.is_plain and 2 * scores[p.first : p.last].sum() > scores.sum() for p in pieces)

    def _look_again(self, group: Group) -> None:
        """The pieces of this trace stand beside those of the first look, and the calibration chooses."""
        if not (viewport := find_viewport(group.candidates, self._windows)):
            return
        found, textures = self._found[group.ref], self._textures(group.ref)
        frames, guesses = self._frames.through(viewport.mask), self._guesses(group, heard=False)
        best = self._best_probe(frames, group, guesses, np.ones(1, bool), _SECOND_CREDIT * group.total)
        if best and (traced := trace(frames, textures, best, [], [])):
            found.pictures.append(traced)
            found.pieces += picture_pieces(self._frames, [traced], textures.seconds)

    def _best_probe(
        self, frames: QueryFrames, group: Group, guesses: Sequence[_Guess], steps: np.ndarray, votes: float
    ) -> Probe | None:
        best: Probe | None = None
        for geometry, line, scores in guesses:
            tried = probe(frames, self._textures(group.ref), geometry, line, scores * steps, votes=votes)
            best = max(filter(None, (best, tried)), key=lambda p: p.similarity, default=None)
            if best and best.similarity > _CONVINCING:
                break
        return best

    def _guesses(self, group: Group, heard: bool) -> list[_Guess]:
        """Geometries to try: the detectors', and for copied sound also the whole frame and each window."""
        guesses = [
            (geometry, candidate.line, candidate.frame_scores)
            for candidate in group.candidates
            if candidate.geometry is not None
            for geometry in (snapped(candidate.geometry), candidate.geometry)
        ]
        if heard and "audio" in group.votes:
            scores = group.frame_scores(normalised=True)
            views = sorted(self._windows, key=lambda w: -scores[w.first : w.last].sum() * w.strength)[:3]
            plain = [WHOLE, *(window.geometry for window in views)]
            guesses += [(view @ flip, group.line, scores) for flip in (WHOLE, MIRROR) for view in plain]
        distinct: list[_Guess] = []
        for guess in guesses:
            if all(distance(guess[0], other[0]) > _SAME_GEOMETRY for other in distinct):
                distinct.append(guess)
        return distinct

    @staticmethod
    def _is_known(found: Verified, line: Line, scores: np.ndarray) -> bool:
        """Whether a trace already runs along this line, and matches where the votes are."""
        for known in found.pictures:
            weights = scores[known.frames].astype(float) ** 2 + 1e-12
            apart = np.abs(known.line.at(known.frames / FPS) - line.at(known.frames / FPS))
            if np.average((apart < 0.5) & (known.similarities > 0.6), weights=weights) > 0.8:
                return True
        return False

    @staticmethod
    def _is_beaten(found: Verified, tried: Probe) -> bool:
        """Whether the probe's frames already match this reference better."""
        best = explained(found.pictures, tried.frames, whole=False)
        return bool(
            (best.max() + best.mean()) / 2 >= tried.similarity + _CLEARLY
            and best.min() > 0.6 * tried.similarity
        )
