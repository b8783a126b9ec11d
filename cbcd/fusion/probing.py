"""The first, quick trial of a candidate on three pairs of pictures. Most wrong candidates end here."""

from dataclasses import dataclass

import numpy as np

from cbcd.fusion.alignment import align, trust
from cbcd.fusion.lines import Line, pairs_on
from cbcd.fusion.textures import LEAST_VISIBLE, QueryFrames, RefTextures, paired, similarity, visible
from cbcd.fusion.thumbnails import STRIDE

_PROBES = 3
_HOPELESS, _UNLIKELY = 0.25, 0.66
"""Similarities that end the trial, before and after aligning, for a normalised vote of 1."""
_VOTE_CREDIT, _MOST_VOTES = 0.11, 5.0
"""Each doubling of the votes, up to that many, lowers the second by this much."""
_CROP_PENALTY = 0.07
"""With few pixels in view, aligning alone makes unrelated pictures similar."""
_PROMISING = 1.3
"""The votes from which a trial takes more aligning steps."""


@dataclass(frozen=True)
class Probe:
    """A few frames that resemble the reference under ``geometry``, and by how much."""

    geometry: np.ndarray
    line: Line
    frames: np.ndarray
    similarity: float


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
    mask = visible(geometry)
    thumbs, numbers = pairs_on(line, len(frames), ref.count)
    if not len(thumbs) or mask.mean() < LEAST_VISIBLE:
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
    effort = 5 if votes > _PROMISING else 2
    frame, thumb = np.divmod(fits.argmax(1), theirs.shape[1])
    numbers, thumbs = ours[moments, frame], theirs[moments, thumb]
    geometry = align(frames, geometry, numbers, ref.textures(thumbs, coarse=True), coarse=True, steps=effort)
    fine = ref.textures(thumbs)
    geometry = align(frames, geometry, numbers, fine, coarse=False, steps=effort - 1)
    query, mask = frames.textures(geometry, numbers), visible(geometry)
    fits = paired(query, fine, trust(query, fine, mask))
    level = float(fits.max() + fits.mean()) / 2
    chance = _UNLIKELY + _CROP_PENALTY * (1 / np.sqrt(mask.mean() + 1e-3) - 1)
    chance -= _VOTE_CREDIT * np.log2(np.clip(votes, 0.7, _MOST_VOTES))
    return Probe(geometry, line, numbers[fits > fits.max() / 2], level) if level >= chance else None
