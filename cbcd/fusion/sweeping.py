"""A last try for references that got votes but no copy: a minute of each, against the query's windows.

Under an overlay, votes often name the right reference at the wrong time, or with the wrong geometry.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from cbcd.core.chunk import Window
from cbcd.core.geometry import MIRROR
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.consensus import Group
from cbcd.fusion.fitting import thumbs_near
from cbcd.fusion.guessing import Guess
from cbcd.fusion.textures import QueryFrames, RefTextures, similarity
from cbcd.fusion.thumbnails import SIDE, STRIDE

_PAIRS, _REACH = 4, 30.0
"""The thumbnails in a row that are compared, and the seconds around the votes' line that are swept."""
_LENGTH = _PAIRS * STRIDE
_ALL = np.ones((SIDE, SIDE), np.float32)


class Sweeper:
    """For one chunk."""

    def __init__(self, frames: QueryFrames, windows: Sequence[Window]) -> None:
        self._frames, self._windows = frames, windows
        self._textures = cache(partial(_through_window, frames, windows))

    def sweep(self, group: Group, ref: RefTextures) -> tuple[float, Guess] | None:
        """The best window and line for the frames with most of the group's votes, and its similarity."""
        if len(self._frames) < _LENGTH:
            return None
        scores = group.frame_scores(normalised=True)[: len(self._frames)]
        first = STRIDE * int(np.convolve(scores, np.hanning(_LENGTH), "valid")[::STRIDE].argmax())
        numbers = first + np.arange(_LENGTH)
        views = [at for at, w in enumerate(self._windows) if w.first <= first + _LENGTH // 2 < w.last]
        thumbs = thumbs_near(ref, group.line, numbers, _REACH)
        if not views or len(thumbs) < _PAIRS:
            return None
        query = np.array([[self._textures(view, at) for at in numbers[::STRIDE].tolist()] for view in views])
        values = similarity(query.reshape(-1, SIDE, SIDE), ref.textures(thumbs), _ALL)
        values, starts = values.reshape(len(views), _PAIRS, 2, STRIDE, -1), len(thumbs) - _PAIRS + 1
        fits = np.mean([values[:, pair, ..., pair : pair + starts] for pair in range(_PAIRS)], axis=0)
        view, mirrored, phase, start = map(int, np.unravel_index(fits.argmax(), fits.shape))
        geometry = self._windows[views[view]].geometry @ np.linalg.matrix_power(MIRROR, mirrored)
        line = Line((int(thumbs[start]) * STRIDE - first - phase) / FPS)
        return float(fits.max()), Guess(geometry, line, np.bincount(numbers, minlength=len(scores)))


def _through_window(frames: QueryFrames, windows: Sequence[Window], window: int, first: int) -> np.ndarray:
    """The textures from one thumbnail's time to the next: as they are, and mirrored."""
    textures = frames.textures(windows[window].geometry, first + np.arange(STRIDE))
    return np.array([textures, textures[..., ::-1]])
