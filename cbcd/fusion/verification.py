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
from cbcd.core.geometry import distance
from cbcd.core.settings import Settings
from cbcd.core.settings.fusion import VerifySettings
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.consensus import Group
from cbcd.fusion.guessing import Guess, best_probe, guesses_for
from cbcd.fusion.pieces import Piece, code_piece, picture_pieces, sound_pieces
from cbcd.fusion.probing import Probe
from cbcd.fusion.repeats import trace_repeats
from cbcd.fusion.textures import QueryFrames, RefTextures
from cbcd.fusion.tracing import PictureTrace, explained, trace
from cbcd.fusion.viewport import FramesThrough, Viewport, agreeing_part, find_viewport

_MATCHING, _WORTH_RETRYING = 0.45, 3.0
"""With that many votes left on frames less similar than that, a group is followed a second time."""
_SOUND_SLACK, _PICTURE_SLACK = 0.05, 0.4
"""Seconds around a line that the sound is searched, when the sound found it and when the picture did."""
_CLEARLY = 0.01
_OTHER_GEOMETRY, _LESS_IN_VIEW = 0.5, 0.9
"""A trace that far from a probe, which shows under that share of what the probe does, can't beat it."""
_TRACES_PER_REF = 6
_SECOND_LOOKS, _SECOND_CREDIT = 3, 2
"""The groups of a chunk that are tried again through a viewport, as if with that many times their votes."""


@dataclass
class Verified:
    """What was found of one reference in one chunk."""

    pictures: list[PictureTrace] = field(default_factory=list)
    sounds: list[SoundTrace] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)

    @property
    def is_heard(self) -> bool:
        """Whether its sound is plainly there."""
        return any(piece.is_plain for piece in sound_pieces(self.sounds))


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
        self._chunk, self._compare_sound = chunk, compare_sound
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
            self._look_again([group for group in groups if group.total >= settings.verify.least_votes])
        for ref, found in self._found.items():
            for piece in found.pieces:
                self._listen(ref, piece.line, _PICTURE_SLACK, at=(piece.first + piece.last) / 2 / FPS)
            found.pieces += sound_pieces(found.sounds)
        return dict(self._found)

    def _look_at(self, groups: Sequence[Group], settings: VerifySettings) -> None:
        """A reference whose sound is plainly there is looked at however few its votes."""
        patience = settings.patience
        heard = {ref for ref, found in self._found.items() if found.is_heard}
        for group in groups:
            if group.ref in heard and "audio" in group.votes:
                heard.remove(group.ref)
                self._look(group)
            elif patience and group.total >= settings.least_votes:
                patience -= not self._look(group)
        for ref, found in self._found.items():
            if found.pictures:
                found.pictures, found.pieces = self._cut(self._frames, ref, found.pictures)

    def _cut(
        self, frames: QueryFrames, ref: int, traces: list[PictureTrace]
    ) -> tuple[list[PictureTrace], list[Piece]]:
        """The traces, with those of their repeats if no sound tells the time; and their pieces."""
        textures = self._textures(ref)
        pieces = picture_pieces(self._frames, traces, textures.seconds)
        if self._found[ref].is_heard or not (repeats := trace_repeats(frames, textures, pieces, traces)):
            return traces, pieces
        return traces + repeats, picture_pieces(self._frames, traces + repeats, textures.seconds)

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
        guesses = guesses_for(group, self._windows, heard=bool(heard))
        guesses = [guess._replace(scores=guess.scores * steps) for guess in guesses]
        best = best_probe(self._frames, self._textures(group.ref), guesses, group.total)
        if best and not self._is_beaten(found, best):
            traced = trace(self._frames, self._textures(group.ref), best, found.pictures, heard)
            found.pictures += filter(None, [traced])
        return best is not None

    def _is_open(self, group: Group) -> bool:
        """Whether no plain copy accounts for the group: any picture, or its own sound."""
        seen = (piece for found in self._found.values() for piece in found.pieces)
        pieces = [*seen, *sound_pieces(self._found[group.ref].sounds)]
        return not any(piece.is_plain for piece in _accounting_for(group, pieces))

    def _look_again(self, groups: Sequence[Group]) -> None:
        """Through the windows that the keypoints suggest; then, once a reference, through what has agreed."""
        done = set()
        for group in islice(filter(self._is_open, groups), _SECOND_LOOKS):
            if viewport := find_viewport(group.candidates, self._windows):
                self._look_through(viewport, group, guesses_for(group, self._windows, heard=False))
            pieces = _accounting_for(group, self._found[group.ref].pieces)
            best = max(pieces, key=lambda piece: piece.evidence["shared_change"], default=None)
            if best and best.trace and group.ref not in done and self._is_open(group):
                done.add(group.ref)
                if viewport := agreeing_part(best.trace, best.first, best.last):
                    guess = Guess(best.trace.geometry, best.line, group.frame_scores(normalised=True))
                    self._look_through(viewport, group, [guess])

    def _look_through(self, viewport: Viewport, group: Group, guesses: Sequence[Guess]) -> None:
        """The pieces of this trace stand beside those of the first look, and the calibration chooses."""
        frames, textures = FramesThrough(self._chunk, viewport), self._textures(group.ref)
        best = best_probe(frames, textures, guesses, _SECOND_CREDIT * group.total)
        if best and (traced := trace(frames, textures, best, [], [])):
            traces, pieces = self._cut(frames, group.ref, [traced])
            self._found[group.ref].pictures += traces
            self._found[group.ref].pieces += pieces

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
        rivals = [
            known
            for known in found.pictures
            if distance(known.geometry, tried.geometry) < _OTHER_GEOMETRY
            or known.mask.mean() > _LESS_IN_VIEW * tried.mask.mean()
        ]
        best = explained(rivals, tried.frames, whole=False)
        return bool(
            (best.max() + best.mean()) / 2 >= tried.similarity + _CLEARLY
            and best.min() > 0.6 * tried.similarity
        )


def _accounting_for(group: Group, pieces: Sequence[Piece]) -> list[Piece]:
    """Those that hold most of the group's votes."""
    scores = group.frame_scores(normalised=True)
    return [piece for piece in pieces if 2 * scores[piece.first : piece.last].sum() > scores.sum()]
