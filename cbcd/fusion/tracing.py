"""Following a candidate through the pictures: its exact geometry and line, and a score for every frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cbcd.core.geometry import distance
from cbcd.core.timeline import FPS, PHASES, Line
from cbcd.fusion.alignment import trust
from cbcd.fusion.fitting import DRIFT, NEAR, Fitter, thumbs_near
from cbcd.fusion.lines import FLOOR, Certainty, Similarities, frames_at, pairs_on
from cbcd.fusion.motion import relayered, steadied
from cbcd.fusion.probing import Probe
from cbcd.fusion.textures import LEAST_VISIBLE, QueryFrames, RefTextures, is_flat, paired, similarity, visible
from cbcd.fusion.thumbnails import PERIOD, STRIDE

_MOST_FRAMES = 120
"""Frames that choose the line. A long copy is sampled more thinly."""
_SAME_LINE, _SAME_GEOMETRY = 0.1, 0.02
_HOPELESS, _EXACT = 0.33, 0.85
"""A line less similar than the first is given up, unless its probe reached the second: motion may be fast."""
_GOOD = 0.6
"""Pairs over this share of the best similarity are in the copy."""
_REACH, _RELATED = 5, 0.3
"""So may those be that are that many pairs from one, and that similar: fast motion, a frame off."""
_NEIGHBOURS = ((1 / PHASES, 0.93, 0.03), (2 / PHASES, 0.8, 0.05), (1, 0.8, 0.05))
"""How far beside its frame a pair looks, under which share of the best similarity, and the gain it needs."""
_LOOK_EVERY = 5
_FAST = 0.1
"""If nearly all frames fall that far short of the probe, motion is fast, and only exact pairs look alike."""
_LEAST_LIKELY, _LIKELY_SHARE, _LEAST_GAIN = FLOOR + 0.05, 0.55, 0.02
"""A likely frame is that similar, and that share of the probe; and beats the known traces by that much."""
_SHAKY_PAIRS, _SHAKY_SIMILARITY, _SHAKE = 4, 0.55, 0.3
"""A camera shakes if so many pairs, that similar, were steadied by shifts that vary by that many pixels."""


@dataclass(frozen=True)
class PictureTrace:
    """The query against the reference along one line. Each thumbnail on it is paired with its frame.

    ``mask`` is the part of the reference that is compared, and ``trusted`` that less any overlays; the
    ``whole_similarities`` are under the first, and the ``similarities`` under the second. ``shifts`` steadied
    the query.
    """

    geometry: np.ndarray
    mask: np.ndarray
    line: Line
    certainty: Certainty
    frames: np.ndarray
    query: np.ndarray
    ref: np.ndarray
    shifts: np.ndarray
    trusted: np.ndarray
    similarities: np.ndarray
    whole_similarities: np.ndarray

    def pairs_in(self, first: int, last: int) -> np.ndarray:
        return np.flatnonzero((self.frames >= first) & (self.frames < last))

    @property
    def shakes(self) -> bool:
        shifts = self.shifts[self.similarities > _SHAKY_SIMILARITY]
        return len(shifts) >= _SHAKY_PAIRS and bool(np.hypot(*shifts.std(0)) > _SHAKE)

    @property
    def both_flat(self) -> np.ndarray:
        return is_flat(self.ref) & is_flat(self.query)


def explained(traces: Sequence[PictureTrace], frames: np.ndarray, *, whole: bool) -> np.ndarray:
    """For each frame, the best similarity that any of the traces has beside it."""
    best = np.zeros(len(frames))
    for known in traces:
        values = known.whole_similarities if whole else known.similarities
        best = np.maximum(best, (values * (np.abs(frames[:, None] - known.frames) < STRIDE)).max(1))
    return best


def trace(
    frames: QueryFrames,
    ref: RefTextures,
    found: Probe,
    known: Sequence[PictureTrace],
    anchors: Sequence[Line],
) -> PictureTrace | None:
    """Fits the probe to frames that the ``known`` traces don't explain as well; None if it adds nothing."""
    fitter = Fitter(frames, ref, _likely_frames(frames, ref, found, known))
    probed, found = found, fitter.near(found)
    if not is_traced(known, found, fitter.likely) and (slid := fitter.slid(found)):
        fitter = Fitter(frames, ref, _likely_frames(frames, ref, slid, known))
        found = fitter.realigned(slid, slid.line)
    if is_traced(known, found, fitter.likely):
        return None
    if probed.similarity < _EXACT and fitter.similarity(found) < _HOPELESS:
        return None
    found, matrix = fitter.settled(found, anchors, probed)
    traced = trace_along(frames, ref, found, matrix)
    if traced and traced.shakes:
        # While the scene moves, a frame that the hand has shifted fits a moment a little early or late.
        line = fitter.nudged(replace(found, content=traced.trusted), found.line, shaky=True).line
        if line != found.line:
            return trace_along(frames, ref, replace(found, line=line), matrix)
    return traced


def trace_along(
    frames: QueryFrames, ref: RefTextures, found: Probe, matrix: Similarities
) -> PictureTrace | None:
    """Under the probe's geometry and line as they are. The ``matrix`` says how sure that line is."""
    found = replace(found, shown=visible)  # A viewport helps to fit, but all that is in view is evidence.
    line, mask = found.line, found.mask
    thumbs, numbers = pairs_on(line, len(frames), ref.count)
    if not len(thumbs) or mask.mean() < LEAST_VISIBLE:
        return None
    theirs = ref.textures(thumbs)
    query, trusted, shifts = _partners(frames, found, frames_at(line, thumbs), theirs)
    fits = (paired(query, theirs, part) for part in (trusted, mask))
    return PictureTrace(
        found.geometry, mask, line, matrix.certainty(line), numbers, query, theirs, shifts, trusted, *fits
    )


def is_traced(known: Sequence[PictureTrace], found: Probe, numbers: np.ndarray) -> bool:
    ends = numbers[[0, -1]] / FPS
    return any(
        np.abs(other.line.at(ends) - found.line.at(ends)).max() < _SAME_LINE
        and distance(other.geometry, found.geometry) < _SAME_GEOMETRY
        for other in known
    )


def _partners(
    frames: QueryFrames, found: Probe, numbers: np.ndarray, ref: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The query's texture for each of the reference's, the mask of where to trust them, and their shifts."""
    query, mask = frames.textures(found.geometry, numbers), found.mask
    fits = paired(query, ref, mask)
    good = fits >= min(_GOOD * fits.max(), fits.max())
    mask = trust(query[good], ref[good], mask)
    fits, beside = paired(query, ref, mask), np.convolve(good, np.ones(3))[1:-1] > 0
    beside |= (np.convolve(good, np.ones(2 * _REACH + 1))[_REACH:-_REACH] > 0) & (fits > _RELATED)
    # After a dropped frame, or a change of frame rate in fast motion, a neighbour may be the better partner.
    for (apart, share, gain), sign in product(_NEIGHBOURS, (-1, 1)):
        weak = np.flatnonzero(beside & (fits < share * fits.max()))
        other = frames.textures(found.geometry, numbers[weak] + sign * apart)
        other_fits = paired(other, ref[weak], mask)
        better = other_fits > fits[weak] + gain
        query[weak[better]], fits[weak[better]] = other[better], other_fits[better]
    shifts = np.zeros((len(query), 2))
    query[beside], shifts[beside] = steadied(query[beside], ref[beside], mask)
    query[beside] = relayered(query[beside], ref[beside], mask)
    return query, mask, shifts


def _likely_frames(
    frames: QueryFrames, ref: RefTextures, found: Probe, known: Sequence[PictureTrace]
) -> np.ndarray:
    """Frames that resemble the reference somewhere near the probe's line, thinned evenly."""
    coarse = np.arange(int(found.frames[0]) % _LOOK_EVERY, len(frames), _LOOK_EVERY)
    thumbs = thumbs_near(ref, found.line, coarse, NEAR)
    values = similarity(frames.textures(found.geometry, coarse), ref.textures(thumbs), found.mask)
    drift = NEAR + np.abs(coarse - found.frames.mean())[:, None] / FPS * DRIFT
    best = np.where(np.abs(thumbs * PERIOD - found.line.at(coarse / FPS)[:, None]) < drift, values, 0).max(1)
    if np.quantile(best, 0.9) < found.similarity - _FAST:
        best = np.maximum(best, _fits_on_line(frames, ref, found, coarse, thumbs))
    good = best > max(_LEAST_LIKELY, _LIKELY_SHARE * min(found.similarity, best.max()))
    # The frames that stand to gain about as much as the probe's own: the rest belong to other pieces.
    gains = best - explained(known, coarse, whole=True)
    probed = gains[np.abs(coarse[:, None] - found.frames).argmin(0)].min()
    if known and (free := good & (gains > max(_LEAST_GAIN, probed / 2))).any():
        good = free
    centres = coarse[good] if good.any() else found.frames
    numbers = np.unique(
        np.clip(centres[:, None] + np.arange(_LOOK_EVERY) - _LOOK_EVERY // 2, 0, len(frames) - 1)
    )
    # An odd stride meets the thumbnails at every phase.
    return numbers[:: len(numbers) // _MOST_FRAMES | 1]


def _fits_on_line(
    frames: QueryFrames, ref: RefTextures, found: Probe, numbers: np.ndarray, thumbs: np.ndarray
) -> np.ndarray:
    """For each frame, the similarity of the nearest pair on the probe's line; 0 if none is near."""
    nearest = thumbs[np.abs(frames_at(found.line, thumbs) - numbers[:, None]).argmin(1)]
    moments = frames_at(found.line, nearest)
    fits = paired(frames.textures(found.geometry, moments), ref.textures(nearest), found.mask)
    return fits * (np.abs(moments - numbers) <= _LOOK_EVERY / 2)
