"""Other places where a reference shows what a short piece does: a replay, a loop, a slide shown again.

Votes seldom name them all, and the one they name may be the wrong one.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cbcd.core.timeline import FPS, Line
from cbcd.fusion.fitting import FAR, Fitter
from cbcd.fusion.lines import ELSEWHERE, Similarities
from cbcd.fusion.pieces import Piece
from cbcd.fusion.probing import Probe
from cbcd.fusion.textures import QueryFrames, RefTextures
from cbcd.fusion.thumbnails import PERIOD, STRIDE
from cbcd.fusion.tracing import PictureTrace, is_traced, trace_along

_LONGEST, _LEAST_SIMILARITY = 12 * FPS, 0.6
"""Repeats are not sought for a piece that is longer, or less similar."""
_MOST_PLACES = 2
_LEAST_SHARE, _MOST_MISFIT = 0.75, 2.5
"""A repeat has that share of the piece's similarity, and at most that many times its misfit."""


def trace_repeats(
    frames: QueryFrames, ref: RefTextures, pieces: Sequence[Piece], known: Sequence[PictureTrace]
) -> list[PictureTrace]:
    """New traces, each under the geometry of the piece that it repeats."""
    traces = list(known)
    for piece in pieces:
        own, steps = piece.trace, np.arange(piece.first, piece.last)
        if own and len(steps) <= _LONGEST and piece.evidence["similarity"] > _LEAST_SIMILARITY:
            fitter, found = Fitter(frames, ref, steps), Probe(own.geometry, own.mask, own.line, steps, 0)
            matrix = fitter.compare(found, FAR)
            for line in other_places(matrix, own.line, (piece.evidence["earlier"], piece.evidence["later"])):
                if not is_traced(traces, moved := fitter.nudged(found, line), steps):
                    traces += filter(None, [trace_along(frames, ref, moved, matrix)])
    return traces[len(known) :]


def other_places(matrix: Similarities, line: Line, leeway: tuple[float, float]) -> Iterator[Line]:
    """The best lines beyond the leeway that fit nearly as well, or better.

    Only the frames that meet a thumbnail count: in fast action, those between them fit nothing.
    """
    count, times = matrix.values.shape[1], matrix.frames / FPS
    columns = line.at(times) / PERIOD - matrix.first
    steps = np.append(np.arange(count * STRIDE) - round(columns.mean() * STRIDE), 0)
    shifts, columns = steps / FPS, columns + steps[:, None] / STRIDE
    nearest = np.rint(columns).astype(int)
    meets = np.abs(columns - nearest) <= 0.51 * line.speed / STRIDE
    values = matrix.values[np.arange(len(times)), nearest.clip(0, count - 1)]
    fits = (values * (meets & (nearest >= 0) & (nearest < count))).sum(1) / meets.sum(1).clip(1)
    good = fits > max(_LEAST_SHARE * fits[-1], 1.02 - _MOST_MISFIT * (1.02 - fits[-1]))
    good &= (shifts <= -leeway[0] - ELSEWHERE) | (shifts >= leeway[1] + ELSEWHERE)
    for _ in range(_MOST_PLACES):
        if good.any():
            shift = float(shifts[good][fits[good].argmax()])
            good &= np.abs(shifts - shift) >= ELSEWHERE
            yield Line(line.offset + shift, line.speed)
