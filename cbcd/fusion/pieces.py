"""Cutting the traces of one reference into copied pieces, with boundaries to a tenth of a second."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.candidates import Candidate, SoundTrace
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.changes import correlation, inner_change
from cbcd.fusion.picture_evidence import picture_evidence
from cbcd.fusion.segments import best_runs, without_detours
from cbcd.fusion.textures import QueryFrames, paired
from cbcd.fusion.thumbnails import STRIDE
from cbcd.fusion.tracing import PictureTrace

_PICTURE_COST = 2.5
"""What starting a piece costs, in the units of `picture_gains`: a clear second gains about ten."""
_JUMP_COST = 8.0
"""What a jump to another line must gain, where the line before it still fits."""
_FLOORS = (0.3, 0.5)
_WORST_GAIN = -0.25
_OTHER_SPEED_COST = 0.12
"""A slow zoom or pan fits at other speeds too, so of two traces that fit alike, the one at speed 1 wins."""
_CROPPED, _ELSEWHERE, _APART, _AS_GOOD = 0.7, 1.5, 0.8, (0.94, 0.85)
"""A rival trace with that share of the gain widens a piece's leeway: the reference repeats itself. The second
is for a crop, since one of a slow zoom or pan fits other moments under other geometries; and for a rival that
many seconds and that share of the piece away, whose thumbnails show other frames of the same shot."""
_LESS_CHANGE = 0.2
"""One that agrees that much less in its change shows another moment of the scene."""
_FLAT_GAIN = 0.01
"""Black on both sides extends a piece, but can't make one."""
_LEAST_CUT, _SURE_CUT, _USUAL_JUMP = (0.1, 0.35), 0.75, 0.3
"""Falls in similarity from frame to frame. Where a video ends anyway, a cut must be clearer to count."""
_PLAIN = {"change": 0.7, "worst_part": 0.9, "nats": 40, "code_score": 20}
_SOUND_COST = 8.0
"""In nats."""


@dataclass(frozen=True)
class Piece:
    """Steps ``first`` to ``last`` (exclusive) of a chunk lie on ``line``. Sound has no geometry."""

    first: int
    last: int
    line: Line
    evidence: dict[str, float]
    geometry: np.ndarray | None = None
    trace: PictureTrace | None = None

    @property
    def is_plain(self) -> bool:
        """Whether it is a copy at a glance, before any calibration."""
        return any(self.evidence.get(name, 0) > least for name, least in _PLAIN.items())


def picture_gains(trace: PictureTrace, steps: int) -> np.ndarray:
    """Frame scores: for each step, how far its pair's likeness is above a floor, on a log scale.

    The floor rises with the copy's quality, so that a lookalike beside a clean copy is not taken for it.
    """
    level = np.sort(trace.similarities)[-3:].mean()
    floor = float(np.clip(0.6 * level, *_FLOORS))
    gains = np.maximum(np.log((1.03 - floor) / (1.03 - trace.similarities)), _WORST_GAIN)
    gains -= _OTHER_SPEED_COST * (trace.line.speed != 1) * gains.clip(0)
    gains = np.where(trace.both_flat, _FLAT_GAIN, gains)
    at = np.arange(steps)
    nearest = np.searchsorted((trace.frames[1:] + trace.frames[:-1]) / 2, at)
    return np.where(np.abs(trace.frames[nearest] - at) <= STRIDE / trace.line.speed, gains[nearest], -1.0)


def picture_pieces(frames: QueryFrames, traces: Sequence[PictureTrace], ref_seconds: float) -> list[Piece]:
    """Each step goes to the trace that explains it best, if any does."""
    pieces = []
    gains = np.array([picture_gains(trace, len(frames)) for trace in traces])
    for which, first, last in without_detours(best_runs(gains, _PICTURE_COST), gains, _JUMP_COST):
        trace = traces[which]
        pairs = trace.pairs_in(first, last)
        if evidence := picture_evidence(trace, pairs):
            shifts = _rival_shifts(traces, gains[:, first:last].sum(1), which, first, last)
            evidence["earlier"] = max(evidence["earlier"], -min(shifts))
            evidence["later"] = max(evidence["later"], max(shifts))
            first, last, ends = _boundaries(frames, trace, pairs, ref_seconds)
            pieces.append(Piece(first, last, trace.line, evidence | ends, trace.geometry, trace))
    return pieces


def _rival_shifts(
    traces: Sequence[PictureTrace], gains: np.ndarray, which: int, first: int, last: int
) -> list[float]:
    """The seconds from a piece's line to each line that looks, and changes, about as much like the query."""
    own, shifts = traces[which], [0.0]
    for other, gain in zip(traces, gains, strict=True):
        shift = float(other.line.at(first / FPS) - own.line.at(first / FPS))
        doubtful = own.mask.mean() < _CROPPED or abs(shift) > max(_ELSEWHERE, _APART * (last - first) / FPS)
        if other is not own and gain >= _AS_GOOD[bool(doubtful)] * gains[which]:
            ours, theirs = (_shared_change(trace, first, last) for trace in (own, other))
            shifts += [shift] * (theirs > ours - _LESS_CHANGE)
    return shifts


def _shared_change(trace: PictureTrace, first: int, last: int) -> float:
    if not len(pairs := trace.pairs_in(first, last)):
        return 0.0
    return correlation(*(inner_change(side[pairs] * trace.mask) for side in (trace.query, trace.ref)))


def sound_pieces(traces: Sequence[SoundTrace]) -> list[Piece]:
    if not traces:
        return []
    pieces = []
    for which, first, last in best_runs(np.array([trace.evidence for trace in traces]), _SOUND_COST):
        trace = traces[which]
        heard = trace.agreement[first:last][np.isfinite(trace.agreement[first:last])]
        evidence = {
            "nats": float(trace.evidence[first:last].sum()),
            "agreement": float(heard.mean()),
            "sound_seconds": len(heard) / FPS,
        }
        pieces.append(Piece(first, last, Line(trace.offset, trace.speed), evidence))
    return pieces


def code_piece(candidate: Candidate) -> Piece:
    """SPB has compared its codes along the line already; without thumbnails, that stands."""
    steps = np.flatnonzero(candidate.frame_scores)
    first, last = (int(steps[0]), int(steps[-1]) + 1) if len(steps) else (0, 0)
    return Piece(
        first,
        last,
        candidate.line,
        {"code_score": candidate.score},
        candidate.geometry,
    )


def _boundaries(
    frames: QueryFrames, trace: PictureTrace, pairs: np.ndarray, ref_seconds: float
) -> tuple[int, int, dict[str, float]]:
    """A copy begins and ends at a cut in the query, or where either video does; a lookalike fades away.

    Returns the first and last (exclusive) step, and evidence of how many ends are of which kind.
    """
    line, reach = trace.line, int(np.ceil(STRIDE / trace.line.speed)) + 1
    earliest = max(0, round(-line.offset / line.speed * FPS))
    latest = min(len(frames), round((ref_seconds - line.offset) / line.speed * FPS))
    first, last = int(trace.frames[pairs[0]]), int(trace.frames[pairs[-1]])
    before = np.arange(first + 1, max(first - reach, earliest - 2, -1), -1)
    after = np.arange(last - 1, min(last + reach + 1, latest + 2, len(frames)))
    ends = first - reach < earliest, last + reach >= latest - 1
    (start, stop), cuts = zip(
        *(_cut(frames, trace, *side) for side in zip((before, after), ends, strict=True)), strict=True
    )
    evidence = {
        "cut_ends": float(sum(cuts)),
        "cut_first": float(cuts[0]),
        "loose_ends": float(sum(not (cut or end) for cut, end in zip(cuts, ends, strict=True))),
    }
    return min(max(start, earliest), first), max(min(stop + 1, latest), first + 1), evidence


def _cut(frames: QueryFrames, trace: PictureTrace, outwards: np.ndarray, at_end: bool) -> tuple[int, bool]:
    """Going outwards from a copy, the last frame that belongs to it, and whether a cut follows that."""
    textures = frames.textures(trace.geometry, outwards)
    jumps = 1 - paired(textures[1:], textures[:-1], trace.trusted)
    usual = np.median(np.sort(jumps)[:-1]) if len(jumps) > 1 else _USUAL_JUMP
    if len(jumps) and jumps.max() > min(_SURE_CUT, _LEAST_CUT[at_end] + 1.5 * usual):
        return int(outwards[jumps.argmax()]), True
    return int(outwards[-1 if at_end else len(outwards) // 2]), False
