"""Trying each group of candidates against the stored pictures and sound, best first."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from cbcd.core.candidates import SoundComparer
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection
from cbcd.core.settings import Settings
from cbcd.core.settings.fusion import VerifySettings
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.consensus import Group
from cbcd.fusion.guessing import best_probe, guesses_for
from cbcd.fusion.pieces import code_piece, sound_pieces
from cbcd.fusion.retrying import Retrier
from cbcd.fusion.textures import QueryFrames, RefTextures
from cbcd.fusion.tracing import explained, trace
from cbcd.fusion.verified import Verified

_MATCHING, _WORTH_RETRYING = 0.45, 3.0
"""With that many votes left on frames less similar than that, a group is followed a second time."""
_SOUND_SLACK, _PICTURE_SLACK = 0.05, 0.4
"""Seconds around a line that the sound is searched, when the sound found it and when the picture did."""
_TRACES_PER_REF = 6
_STRAY_VOTES, _FEW_VOTES = 2.0, 5.0
"""With more, a group is probed where another reference fills the frame, and traced where one fits far better:
it may hold a poorer copy."""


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
            if voted := [group for group in groups if group.total >= settings.verify.least_votes]:
                retrier = Retrier(self._frames, self._windows, self._textures, self._found)
                retrier.look_again(voted)
                retrier.sweep(groups)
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
                found.cut(self._frames, self._textures(ref), found.pictures)

    def _listen(self, ref: int, line: Line, slack: float, at: float | None = None) -> None:
        known = self._found[ref].sounds
        if at is not None and any(abs(s.speed * at + s.offset - line.at(at)) < slack for s in known):
            return
        if self._compare_sound and (heard := self._compare_sound(ref, line.offset, line.speed, slack=slack)):
            known.append(heard)

    def _look(self, group: Group) -> bool:
        """Whether the group was worth its trial: it showed a copy, or repeats one that is known."""
        found, scores = self._found[group.ref], group.frame_scores(normalised=True)
        if found.knows(group.line, scores):
            return True
        if group.total < _STRAY_VOTES and any(other.fills(scores) for other in self._found.values()):
            return False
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
        if best and group.total < _FEW_VOTES and any(v.outshines(best) for v in self._found.values()):
            return False
        if best and not found.beats(best):
            traced = trace(self._frames, self._textures(group.ref), best, found.pictures, heard)
            found.pictures += filter(None, [traced])
        return best is not None
