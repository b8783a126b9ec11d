"""A last try for references that got votes but no copy: a minute of each, against a moment of the query.

Under an overlay, votes often name the right reference at the wrong time, or with the wrong geometry.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from cbcd.core.chunk import Window
from cbcd.core.geometry import MIRROR, WHOLE
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.consensus import Group
from cbcd.fusion.fitting import thumbs_near
from cbcd.fusion.guessing import Guess
from cbcd.fusion.textures import LEAST_VISIBLE, QueryFrames, RefTextures, visible
from cbcd.fusion.thumbnails import SIDE, STRIDE

_PAIRS, _REACH = 4, 30.0
"""The thumbnails in a row that are compared, and the seconds around the votes' line that are swept."""
_LENGTH = _PAIRS * STRIDE
_CHANGE_NOISE = 0.03
"""The mean square of change that means nothing."""
_CROP_POWER = 0.35
"""A fit is scaled by this power of the share that is in view, since few pixels fit by chance."""


class Sweeper:
    """For one chunk."""

    def __init__(self, frames: QueryFrames, windows: Sequence[Window]) -> None:
        self._frames, self._windows = frames, windows
        self._textures = cache(partial(_through_window, frames, windows))

    def sweep(self, group: Group, ref: RefTextures, *, as_voted: bool) -> tuple[float, Guess] | None:
        """The best line for the frames with most of the group's votes, and its fit.

        The geometry is a window's, as it is or mirrored, or else ``as_voted``.
        """
        if len(self._frames) < _LENGTH:
            return None
        scores = group.frame_scores(normalised=True)[: len(self._frames)]
        first = STRIDE * int(np.convolve(scores, np.hanning(_LENGTH), "valid")[::STRIDE].argmax())
        numbers = first + np.arange(_LENGTH)
        if len(thumbs := thumbs_near(ref, group.line, numbers, _REACH)) < _PAIRS:
            return None
        views = [at for at, w in enumerate(self._windows) if w.first <= first + _LENGTH // 2 < w.last]
        geometries, fits = list[np.ndarray](), list[np.ndarray]()
        if views:
            query = np.concatenate([self._textures(view, first) for view in views])
            geometries += [self._windows[view].geometry @ flip for view in views for flip in (WHOLE, MIRROR)]
            fits += list(stretch_fits(query, ref.textures(thumbs), SIDE * SIDE))
        voted = group.candidates[0].geometry if as_voted else None
        if voted is not None and (mask := visible(voted)).mean() >= LEAST_VISIBLE:
            query = self._frames.textures(voted, numbers)[None] * mask
            geometries.append(voted)
            fit = stretch_fits(query, ref.textures(thumbs) * mask, mask.sum())[0]
            fits.append(fit * mask.mean() ** _CROP_POWER)
        if not fits:
            return None
        view, phase, start = map(int, np.unravel_index(np.argmax(fits), np.shape(fits)))
        line = Line((int(thumbs[start]) * STRIDE - first - phase) / FPS)
        return float(np.max(fits)), Guess(geometries[view], line, np.bincount(numbers, minlength=len(scores)))


def stretch_fits(query: np.ndarray, ref: np.ndarray, area: float) -> np.ndarray:
    """``(views, phases, starts)`` for each view's frames, against each row of thumbnails in the reference.

    A fit is the mean of two correlations: of the textures, and of their change, which overlays leave alone.
    """
    query, ref = query.reshape(len(query), _PAIRS, STRIDE, -1), ref.reshape(len(ref), -1)
    rows = [slice(pair, pair + len(ref) - _PAIRS + 1) for pair in range(_PAIRS)]
    crossed = (query.reshape(-1, ref.shape[1]) @ ref.T).reshape(*query.shape[:3], -1)
    both = sum(crossed[:, pair, :, row] for pair, row in enumerate(rows))
    energies = np.vecdot(ref, ref)
    ours, theirs = np.vecdot(query, query).sum(1)[..., None], sum(energies[row] for row in rows)

    query_sums, ref_sums = query.sum(1), ref[rows[0]].copy()
    for row in rows[1:]:
        ref_sums += ref[row]
    both_still = sum(crossed[..., row].sum(1) for row in rows) / _PAIRS
    noise = _CHANGE_NOISE * area * _PAIRS
    our_change = ours - np.vecdot(query_sums, query_sums)[..., None] / _PAIRS + noise
    their_change = theirs - np.vecdot(ref_sums, ref_sums) / _PAIRS + noise
    return (both / np.sqrt(ours * theirs + 1) + (both - both_still) / np.sqrt(our_change * their_change)) / 2


def _through_window(frames: QueryFrames, windows: Sequence[Window], window: int, first: int) -> np.ndarray:
    """A stretch of textures: as they are, and mirrored."""
    textures = frames.textures(windows[window].geometry, first + np.arange(_LENGTH))
    return np.array([textures, textures[..., ::-1]])
