"""Further tries for the groups that no plain copy accounts for.

Their pieces stand beside those of the first look, and the calibration chooses.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from cbcd.core.chunk import Window
from cbcd.fusion.consensus import Group
from cbcd.fusion.guessing import Guess, best_probe, guesses_for
from cbcd.fusion.pieces import Piece, sound_pieces
from cbcd.fusion.sweeping import Sweeper
from cbcd.fusion.textures import QueryFrames, RefTextures
from cbcd.fusion.tracing import trace
from cbcd.fusion.verified import Verified
from cbcd.fusion.viewport import FramesThrough, agreeing_part, find_viewport

_SECOND_LOOKS, _SECOND_CREDIT = 2, 2
"""The groups of a chunk that are tried again through a viewport, as if with that many times their votes."""
_MOST_SWEPT, _SWEEP_FINDS, _LEAST_SWEPT, _SWEEP_VOTES = 24, 2, 0.22, 3.0
"""References that are swept; the best of them that are probed, if that similar, as if with those votes."""
_WELL_VOTED = 4
"""Beyond so many references, the geometry of the votes is chance."""


@dataclass(frozen=True)
class Retrier:
    """Adds to what is ``found`` in one chunk, which has an entry for any reference that is asked for."""

    frames: QueryFrames
    windows: Sequence[Window]
    textures: Callable[[int], RefTextures]
    found: Mapping[int, Verified]

    def look_again(self, groups: Sequence[Group]) -> None:
        """Through the windows that the keypoints suggest; then, once a reference, through what has agreed."""
        done = set()
        for group in islice(filter(self._is_open, groups), _SECOND_LOOKS):
            credit = _SECOND_CREDIT * group.total
            if viewport := find_viewport(group.candidates, self.windows):
                guesses = guesses_for(group, self.windows, heard=False)
                self._try(FramesThrough(self.frames, viewport), group.ref, guesses, credit)
            pieces = _accounting_for(group, self.found[group.ref].pieces)
            best = max(pieces, key=lambda piece: piece.evidence["shared_change"], default=None)
            if best and best.trace and group.ref not in done and self._is_open(group):
                done.add(group.ref)
                if viewport := agreeing_part(best.trace, best.first, best.last):
                    guess = Guess(best.trace.geometry, best.line, group.frame_scores(normalised=True))
                    self._try(FramesThrough(self.frames, viewport), group.ref, [guess], credit)

    def sweep(self, groups: Sequence[Group]) -> None:
        """Each reference's best open group, whatever its votes."""
        sweeper, best = Sweeper(self.frames, self.windows), dict[int, Group]()
        for group in filter(self._is_open, groups):
            best.setdefault(group.ref, group)
        swept = [
            (*result, ref)
            for rank, (ref, group) in enumerate(islice(best.items(), _MOST_SWEPT))
            if (result := sweeper.sweep(group, self.textures(ref), as_voted=rank < _WELL_VOTED))
        ]
        for fit, guess, ref in sorted(swept, key=lambda result: -result[0])[:_SWEEP_FINDS]:
            if fit > _LEAST_SWEPT and not self.found[ref].knows(guess.line, guess.scores):
                self._try(self.frames, ref, [guess], _SWEEP_VOTES)

    def _is_open(self, group: Group) -> bool:
        """Whether no plain copy accounts for the group: any picture, or its own sound."""
        seen = (piece for found in self.found.values() for piece in found.pieces)
        pieces = [*seen, *sound_pieces(self.found[group.ref].sounds)]
        return not _accounting_for(group, [piece for piece in pieces if piece.is_plain])

    def _try(self, frames: QueryFrames, ref: int, guesses: Sequence[Guess], votes: float) -> None:
        best = best_probe(frames, self.textures(ref), guesses, votes)
        if best and (traced := trace(frames, self.textures(ref), best, [], [])):
            self.found[ref].pictures.append(traced)
            self.found[ref].cut(frames, self.textures(ref), [traced])


def _accounting_for(group: Group, pieces: Sequence[Piece]) -> list[Piece]:
    """Those that hold most of the group's votes."""
    scores = group.frame_scores(normalised=True)
    return [piece for piece in pieces if 2 * scores[piece.first : piece.last].sum() > scores.sum()]
