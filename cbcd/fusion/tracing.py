"""Following a candidate through the pictures: its exact geometry and line, and a score for every frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.timeline import FPS
from cbcd.fusion.alignment import align, trust
from cbcd.fusion.lines import FLOOR, Line, Similarities
from cbcd.fusion.textures import QueryFrames, RefTextures, is_flat, similarity, visible
from cbcd.fusion.thumbnails import PERIOD, STRIDE

_PROBES = 3
"""Thumbnails that a candidate is first tried on."""
_HOPELESS, _UNLIKELY, _CHANCE = 0.2, 0.3, 0.12
"""Similarities that end the trial, before and after aligning."""
_LEAST_VISIBLE = 0.12
_NEAR, _FAR = 3.0, 150.0
"""Seconds around a candidate's offset that are searched: always, and when the picture hardly changes."""
_CLEAR_MARGIN = 0.35
_MOST_FRAMES = 120
"""Frames that choose the line. A long copy is sampled more thinly."""
_ANCHOR_SLACK = 1.08


@dataclass(frozen=True)
class Probe:
    """A few frames that resemble the reference under ``geometry``, and by how much."""

    geometry: np.ndarray
    line: Line
    frames: np.ndarray
    similarity: float


@dataclass(frozen=True)
class PictureTrace:
    """The query against the reference along one line. Each thumbnail on it is paired with its frame.

    ``margin`` says how much better this line is than any other place in the reference, and ``leeway`` by how
    many seconds earlier and later it could lie and fit as well, as it can in a still picture.
    """

    geometry: np.ndarray
    line: Line
    margin: float
    leeway: tuple[float, float]
    frames: np.ndarray
    query: np.ndarray
    ref: np.ndarray
    similarities: np.ndarray

    @property
    def both_flat(self) -> np.ndarray:
        return is_flat(self.ref) & is_flat(self.query)


def probe(
    frames: QueryFrames,
    ref: RefTextures,
    geometry: np.ndarray,
    line: Line,
    scores: np.ndarray,
    *,
    effort: int,
) -> Probe | None:
    """A quick trial where the frame ``scores`` are highest. Most wrong candidates end here.

    ``effort`` is the number of aligning steps.
    """
    mask = visible(geometry)
    thumbs, numbers = _pairs(line, len(frames), ref.count)
    if not len(thumbs) or mask.mean() < _LEAST_VISIBLE:
        return None
    # Quantiles of the scores: spread over the copy, yet clear of stray votes.
    mass = np.cumsum(np.convolve(scores, np.ones(STRIDE))[numbers + STRIDE // 2] ** 2 + 1e-12)
    chosen = np.unique(np.searchsorted(mass, mass[-1] * (np.arange(_PROBES) + 0.5) / _PROBES))
    # Votes from things that stand still may be a second off, so each moment picks its best pair nearby.
    ours = np.clip(numbers[chosen, None] + np.array([-1, 1]), 0, len(frames) - 1)
    theirs = thumbs[chosen, None] + np.arange(-2, 3)
    fits = similarity(
        frames.textures(geometry, ours.ravel(), coarse=True), ref.textures(theirs.ravel(), coarse=True), mask
    )
    moments = np.arange(len(chosen))
    fits = fits.reshape(*ours.shape, *theirs.shape)[moments, :, moments].reshape(len(chosen), -1)
    if fits.max() < _HOPELESS:
        return None
    frame, thumb = np.divmod(fits.argmax(1), theirs.shape[1])
    numbers, thumbs = ours[moments, frame], theirs[moments, thumb]
    geometry = align(frames, geometry, numbers, ref.textures(thumbs, coarse=True), coarse=True, steps=effort)
    fine = ref.textures(thumbs)
    geometry = align(frames, geometry, numbers, fine, coarse=False, steps=effort - 1)
    query, mask = frames.textures(geometry, numbers), visible(geometry)
    fits = _paired(query, fine, trust(query, fine, mask))
    level = float(fits.max() + fits.mean()) / 2
    # With few pixels in view, or few pairs, aligning alone makes unrelated pictures similar.
    chance = _UNLIKELY + _CHANCE / np.sqrt(mask.mean() + 1e-3)
    return Probe(geometry, line, numbers[fits > fits.max() / 2], level) if level >= chance else None


def trace(
    frames: QueryFrames, ref: RefTextures, found: Probe, anchors: Sequence[Line]
) -> PictureTrace | None:
    """Fits the line and the geometry in turn. An anchor, such as the sound's line, wins a near tie."""
    geometry, line = found.geometry, found.line
    numbers = _likely_frames(frames, ref, found)
    matrix = _compare(frames, ref, geometry, numbers, line, _NEAR + len(frames) / FPS / 8)
    line = matrix.best_line(line, _NEAR)
    geometry = _realign(frames, ref, geometry, line, numbers)
    matrix = _compare(frames, ref, geometry, numbers, line, _NEAR + 1)
    line = matrix.best_line(line, _NEAR)
    if matrix.margin(line) < _CLEAR_MARGIN:
        matrix = _compare(frames, ref, geometry, numbers[:: 1 + len(numbers) // 60], line, _FAR)
        near, line = line, matrix.best_line(line, min(_FAR, ref.count * PERIOD))
        line = min(
            [line, *anchors], key=lambda other: matrix.misfit(other) / _ANCHOR_SLACK ** (other in anchors)
        )
        if abs(line.offset - near.offset) > PERIOD:
            geometry = _realign(frames, ref, geometry, line, numbers)

    thumbs, numbers = _pairs(line, len(frames), ref.count)
    mask = visible(geometry)
    if not len(thumbs) or mask.mean() < _LEAST_VISIBLE:
        return None
    query, theirs = frames.textures(geometry, numbers), ref.textures(thumbs)
    fits = _paired(query, theirs, mask)
    if (good := fits >= 0.6 * fits.max()).any():
        mask = trust(query[good], theirs[good], mask)
        fits = _paired(query, theirs, mask)
    # A dropped frame, or fast motion between two frames: the neighbour may be the better partner.
    for step in (-1, 1):
        weak = np.flatnonzero(
            (fits < 0.8 * fits.max()) & (np.convolve(fits > 0.5 * fits.max(), np.ones(3))[1:-1] > 0)
        )
        other = frames.textures(geometry, numbers[weak] + step)
        other_fits = _paired(other, theirs[weak], mask)
        better = other_fits > fits[weak] + 0.05
        query[weak[better]], fits[weak[better]] = other[better], other_fits[better]
    return PictureTrace(
        geometry, line, matrix.margin(line), matrix.leeway(line), numbers, query, theirs, fits
    )


def _pairs(line: Line, frame_count: int, thumb_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The thumbnails that a line passes while the query lasts, and the frame nearest to each."""
    first, last = line.at(np.array([-0.5, frame_count - 0.5]) / FPS) / PERIOD
    thumbs = np.arange(max(0, int(np.ceil(first))), min(thumb_count, int(np.ceil(last))))
    numbers = np.rint((thumbs * PERIOD - line.offset) / line.speed * FPS).astype(np.int64)
    return thumbs, np.clip(numbers, 0, max(frame_count - 1, 0))


def _paired(query: np.ndarray, ref: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return similarity(query, ref, mask).diagonal().copy()


def _compare(
    frames: QueryFrames, ref: RefTextures, geometry: np.ndarray, numbers: np.ndarray, line: Line, reach: float
) -> Similarities:
    start, stop = line.at(numbers[[0, -1]] / FPS)
    first = min(max(0, int((start - reach) / PERIOD)), ref.count - 1)
    thumbs = np.arange(first, max(first + 1, min(ref.count, int((stop + reach) / PERIOD) + 1)))
    values = similarity(frames.textures(geometry, numbers), ref.textures(thumbs), visible(geometry))
    return Similarities(values, numbers, first)


def _likely_frames(frames: QueryFrames, ref: RefTextures, found: Probe) -> np.ndarray:
    """Frames around the probe's that resemble the reference somewhere near the line, thinned evenly."""
    coarse = np.arange(int(found.frames[0]) % 5, len(frames), 5)
    matrix = _compare(frames, ref, found.geometry, coarse, found.line, _NEAR)
    columns = (matrix.first + np.arange(matrix.values.shape[1])) * PERIOD
    drift = _NEAR + np.abs(coarse - found.frames.mean())[:, None] / FPS / 8
    best = np.where(np.abs(columns - found.line.at(coarse / FPS)[:, None]) < drift, matrix.values, 0).max(1)
    good = np.union1d(
        coarse[best > max(FLOOR + 0.05, 0.55 * min(found.similarity, best.max()))], found.frames
    )
    numbers = np.unique(np.clip(good[:, None] + np.arange(-2, 3), 0, len(frames) - 1))
    # An odd stride meets the thumbnails at every phase.
    return numbers[:: len(numbers) // _MOST_FRAMES | 1]


def _realign(
    frames: QueryFrames, ref: RefTextures, geometry: np.ndarray, line: Line, likely: np.ndarray
) -> np.ndarray:
    thumbs, numbers = _pairs(line, len(frames), ref.count)
    inside = np.flatnonzero(np.abs(numbers[:, None] - likely).min(1, initial=STRIDE) <= 2)
    if not len(inside):
        return geometry
    chosen = inside[np.unique(np.linspace(0, len(inside) - 1, 8).round().astype(int))]
    return align(frames, geometry, numbers[chosen], ref.textures(thumbs[chosen]), coarse=False, steps=6)
