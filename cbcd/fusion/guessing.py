"""The geometries to try for a group of candidates, and the one that probes best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbcd.core.chunk import Window
from cbcd.core.geometry import MIRROR, WHOLE, distance, snapped
from cbcd.core.timeline import Line
from cbcd.fusion.consensus import Group
from cbcd.fusion.probing import Probe, probe
from cbcd.fusion.textures import QueryFrames, RefTextures

_SAME_GEOMETRY = 0.03
_CONVINCING = 0.85
"""A probe this similar ends the search for a better geometry."""


class Guess(NamedTuple):
    """``scores`` say which frames speak for it."""

    geometry: np.ndarray
    line: Line
    scores: np.ndarray


def guesses_for(group: Group, windows: Sequence[Window], *, heard: bool) -> list[Guess]:
    """The detectors' geometries, and for copied sound also the whole frame and each window."""
    guesses = [
        Guess(geometry, candidate.line, candidate.frame_scores)
        for candidate in group.candidates
        if candidate.geometry is not None
        for geometry in (snapped(candidate.geometry), candidate.geometry)
    ]
    if heard and "audio" in group.votes:
        scores = group.frame_scores(normalised=True)
        views = sorted(windows, key=lambda w: -scores[w.first : w.last].sum() * w.strength)[:3]
        plain = [WHOLE, *(window.geometry for window in views)]
        guesses += [Guess(view @ flip, group.line, scores) for flip in (WHOLE, MIRROR) for view in plain]
    distinct: list[Guess] = []
    for guess in guesses:
        if all(distance(guess.geometry, other.geometry) > _SAME_GEOMETRY for other in distinct):
            distinct.append(guess)
    return distinct


def best_probe(frames: QueryFrames, ref: RefTextures, guesses: Sequence[Guess], votes: float) -> Probe | None:
    best: Probe | None = None
    for guess in guesses:
        tried = probe(frames, ref, *guess, votes=votes)
        best = max(filter(None, (best, tried)), key=lambda p: p.similarity, default=None)
        if best and best.similarity > _CONVINCING:
            break
    return best
