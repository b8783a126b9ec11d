"""What verification has found of one reference in one chunk, and whether a further trial could add to it."""

from dataclasses import dataclass, field

import numpy as np

from cbcd.core.candidates import SoundTrace
from cbcd.core.geometry import distance
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.pieces import Piece, picture_pieces, sound_pieces
from cbcd.fusion.probing import Probe
from cbcd.fusion.repeats import trace_repeats
from cbcd.fusion.textures import QueryFrames, RefTextures, visible
from cbcd.fusion.tracing import PictureTrace, explained

_CLEARLY = 0.01
_PLAINLY, _FAR_BETTER, _SAME_PART = 0.85, 0.1, 0.6
"""A trace outshines a probe if it is that similar, leads by that much, and shares so much of their areas."""
_WHOLE_FRAME, _CLEAN, _MOST_SCORES = 0.9, 0.93, 0.7
"""A trace leaves no room if it takes so much of the frame, that similar, under that share of the scores."""
_OTHER_GEOMETRY, _LESS_IN_VIEW = 0.5, 0.9
"""A trace that far from a probe, which shows under that share of what the probe does, can't beat it."""


@dataclass
class Verified:
    pictures: list[PictureTrace] = field(default_factory=list)
    sounds: list[SoundTrace] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)

    @property
    def is_heard(self) -> bool:
        """Whether its sound is plainly there."""
        return any(piece.is_plain for piece in sound_pieces(self.sounds))

    def cut(self, frames: QueryFrames, ref: RefTextures, traces: list[PictureTrace]) -> None:
        """Adds the pieces of some of its traces, unless a plain copy has most of their seconds already.

        If no sound tells the time, their repeats compete too.
        """
        pieces = picture_pieces(frames, traces, ref.seconds)
        if not self.is_heard and (repeats := trace_repeats(frames, ref, pieces, traces)):
            pieces = picture_pieces(frames, traces + repeats, ref.seconds)
            self.pictures += repeats
        plain = [piece for piece in self.pieces if piece.is_plain]
        self.pieces += [new for new in pieces if not any(_holds_most(old, new) for old in plain)]

    def knows(self, line: Line, scores: np.ndarray) -> bool:
        """Whether a trace already runs along this line, and matches where the frame scores are."""
        for known in self.pictures:
            weights = scores[known.frames].astype(float) ** 2 + 1e-12
            apart = np.abs(known.line.at(known.frames / FPS) - line.at(known.frames / FPS))
            if np.average((apart < 0.5) & (known.similarities > 0.6), weights=weights) > 0.8:
                return True
        return False

    def beats(self, tried: Probe) -> bool:
        """Whether the probe's frames already match this reference better."""
        rivals = [
            known
            for known in self.pictures
            if distance(known.geometry, tried.geometry) < _OTHER_GEOMETRY
            or known.mask.mean() > _LESS_IN_VIEW * tried.mask.mean()
        ]
        best = explained(rivals, tried.frames, whole=False)
        return bool(
            (best.max() + best.mean()) / 2 >= tried.similarity + _CLEARLY
            and best.min() > 0.6 * tried.similarity
        )

    def fills(self, scores: np.ndarray) -> bool:
        """Whether the frames with those scores show this reference cleanly, and nothing else."""
        whole = [known for known in self.pictures if _area(known.geometry).mean() > _WHOLE_FRAME]
        clean = explained(whole, np.arange(len(scores)), whole=True) > _CLEAN
        return bool(scores[clean].sum() > _MOST_SCORES * scores.sum())

    def outshines(self, tried: Probe) -> bool:
        """Whether the probe's frames, in that part of the query, plainly show this reference instead."""
        rivals = [known for known in self.pictures if _same_part(known.geometry, tried.geometry)]
        best = explained(rivals, tried.frames, whole=False).min()
        return bool(best > max(_PLAINLY, tried.similarity + _FAR_BETTER))


def _area(geometry: np.ndarray) -> np.ndarray:
    """A mask of the query's frame."""
    return visible(np.linalg.inv(geometry))


def _same_part(first: np.ndarray, second: np.ndarray) -> bool:
    one, other = _area(first), _area(second)
    return bool(np.vdot(one, other) > _SAME_PART * max(one.sum(), other.sum()))


def _holds_most(piece: Piece, other: Piece) -> bool:
    return 2 * (min(piece.last, other.last) - max(piece.first, other.first)) > other.last - other.first
