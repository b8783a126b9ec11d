"""The first, quick trial of a candidate on three pairs of pictures. Most wrong candidates end here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbcd.core.geometry import shear
from cbcd.core.timeline import FPS, PHASES, Line
from cbcd.fusion.alignment import align, trust
from cbcd.fusion.lines import pairs_on
from cbcd.fusion.textures import LEAST_VISIBLE, QueryFrames, RefTextures, paired, similarity, visible
from cbcd.fusion.thumbnails import PERIOD, STRIDE

_PROBES = 3
_HOPELESS, _UNLIKELY = (0.38, 0.25), 0.66
"""Similarities that end the trial: before aligning, with few votes and with more; and after, for one vote."""
_VOTE_CREDIT, _MOST_VOTES = 0.11, 5.0
"""Each doubling of the votes, up to that many, lowers the second by this much."""
_CROP_PENALTY = 0.07
"""With few pixels in view, aligning alone makes unrelated pictures similar."""
_FEW_VOTES, _MOST_SHEAR = 3.0, (0.05, 0.2)
"""With fewer votes, aligning may shear a picture by the first, and by the second for all that is in view."""
_ALIGNING_GAIN = 0.02
_PROMISING = 1.3
"""The votes from which a trial takes more aligning steps."""
_SETTLED = 0.8
"""Under this similarity, it also aligns in the fine band alone."""


@dataclass(frozen=True)
class Probe:
    """A few frames that resemble the reference under ``geometry``, and by how much.

    ``content`` masks out the reference's bars, and ``shown`` gives the mask of the query's viewport.
    """

    geometry: np.ndarray
    content: np.ndarray
    line: Line
    frames: np.ndarray
    similarity: float
    shown: Callable[[np.ndarray], np.ndarray] = visible

    @cached_property
    def mask(self) -> np.ndarray:
        """The part of the reference to compare."""
        return self.shown(self.geometry) * self.content


def probe(
    frames: QueryFrames,
    ref: RefTextures,
    geometry: np.ndarray,
    line: Line,
    scores: np.ndarray,
    *,
    votes: float,
) -> Probe | None:
    """Tries where the frame ``scores`` are highest, and harder the more ``votes`` there are."""
    mask = frames.mask(geometry)
    thumbs, numbers = pairs_on(line, len(frames), ref.count)
    if not len(thumbs) or visible(geometry).mean() < LEAST_VISIBLE:
        return None
    # Quantiles of the scores: spread over the copy, yet clear of stray votes.
    mass = np.cumsum(np.convolve(scores, np.ones(STRIDE))[numbers + STRIDE // 2] ** 2 + 1e-12)
    chosen = np.unique(np.searchsorted(mass, mass[-1] * (np.arange(_PROBES) + 0.5) / _PROBES))
    # Votes from things that stand still may be a second off, so each moment picks its best pair nearby.
    ours = np.clip(numbers[chosen, None] + np.arange(-1, 3), 0, len(frames) - 1)
    theirs = thumbs[chosen, None] + np.array([0, -1, 1, -2, 2])
    content = ref.content(thumbs[chosen])
    numbers, thumbs, fit = _best_pairs(frames, ref, geometry, ours, theirs, mask * content)
    if fit < _HOPELESS[bool(votes > _PROMISING)]:
        return None
    nearby = numbers[:, None] + np.array([0, -1, 1]) / PHASES
    moments, thumbs, _ = _best_pairs(frames, ref, geometry, nearby, thumbs[:, None], mask * content)

    def judged(geometry: np.ndarray) -> Probe:
        query, mask = frames.textures(geometry, moments), frames.mask(geometry) * content
        fits = paired(query, fine, trust(query, fine, mask))
        level = float(fits.max() + fits.mean()) / 2
        good = numbers[fits >= min(fits.max() / 2, fits.max())]
        best = fits.argmax()
        exact = Line(float(thumbs[best] * PERIOD - line.speed * moments[best] / FPS), line.speed)
        return Probe(geometry, content, exact, good, level, frames.mask)

    fine, effort = ref.textures(thumbs), 5 if votes > _PROMISING else 2
    moved = align(frames, geometry, moments, ref.textures(thumbs, coarse=True), coarse=True, steps=effort)
    best = judged(align(frames, moved, moments, fine, coarse=False, steps=effort - 1))
    if votes > _PROMISING and best.similarity < _SETTLED:
        # In the coarse band, the edges of an overlay reach far and can pull a good geometry away.
        other = judged(align(frames, geometry, moments, fine, coarse=False, steps=effort + 1))
        best = max(best, other, key=lambda tried: tried.similarity)
    if votes > _PROMISING:
        # Aligning pairs that are a frame apart can spoil a geometry that was right.
        unmoved = judged(geometry)
        best = unmoved if unmoved.similarity > best.similarity - _ALIGNING_GAIN else best
    return best if _is_promising(best, votes, frames.frames.shape[2] / frames.frames.shape[1]) else None


def _is_promising(tried: Probe, votes: float, aspect: float) -> bool:
    shown = float(tried.mask.mean())
    if shown < LEAST_VISIBLE:
        return False
    if votes < _FEW_VOTES and shear(tried.geometry, aspect) > _MOST_SHEAR[0] + _MOST_SHEAR[1] * shown:
        return False
    chance = _UNLIKELY + _CROP_PENALTY * (1 / np.sqrt(shown) - 1)
    return bool(tried.similarity >= chance - _VOTE_CREDIT * np.log2(np.clip(votes, 0.7, _MOST_VOTES)))


def _best_pairs(
    frames: QueryFrames,
    ref: RefTextures,
    geometry: np.ndarray,
    ours: np.ndarray,
    theirs: np.ndarray,
    mask: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """From each row of frames and of thumbnails, the most similar pair; and the best similarity of all."""
    query = frames.textures(geometry, ours.ravel(), coarse=True)
    fits = similarity(query, ref.textures(theirs.ravel(), coarse=True), mask)
    rows = np.arange(len(ours))
    fits = fits.reshape(*ours.shape, *theirs.shape)[rows, :, rows].reshape(len(rows), -1)
    frame, thumb = np.divmod(fits.argmax(1), theirs.shape[1])
    return ours[rows, frame], theirs[rows, thumb], float(fits.max())
