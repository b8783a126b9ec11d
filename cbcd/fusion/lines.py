"""Finding ``ref = speed * query + offset`` in a matrix of similarities between frames and thumbnails."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbcd.core.kernels import kernel
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.thumbnails import PERIOD

FLOOR = 0.15
"""The similarity under which a pair counts for nothing. Unrelated pictures seldom reach it."""
_WORST = 1.02 - FLOOR
"""The misfit of unrelated pictures; a perfect fit keeps a little, so that ratios stay finite."""
_SLOWEST, _FASTEST = 0.78, 1.29
_OFFSET_STEP = 0.1
_SPEED_GAIN, _SHORT_SPEED_GAIN = 0.05, 0.5
"""Another speed than 1 must remove this share of what dissimilarity is left, and that over the seconds."""
_AS_GOOD, _ROUNDING = 1.022, 0.003
"""Misfits within that ratio, and that much more, can't be told apart."""
_AS_GOOD_STILL = 1.1
"""The ratio for a still, in which a geometry a little off outweighs what little changes."""
ELSEWHERE = 1.2
"""Seconds from the best line at which another counts as a different place."""


def pairs_on(line: Line, frame_count: int, thumb_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The thumbnails that a line passes while the query lasts, and the frame nearest to each."""
    first, last = line.at(np.array([-0.5, frame_count - 0.5]) / FPS) / PERIOD
    thumbs = np.arange(max(0, int(np.ceil(first))), min(thumb_count, int(np.ceil(last))))
    numbers = np.rint(frames_at(line, thumbs)).astype(np.int64)
    return thumbs, np.clip(numbers, 0, max(frame_count - 1, 0))


def frames_at(line: Line, thumbs: np.ndarray) -> np.ndarray:
    """Where a line puts those thumbnails in the query, in frames and their fractions."""
    return (thumbs * PERIOD - line.offset) / line.speed * FPS


@dataclass(frozen=True)
class Certainty:
    """How sure a line is.

    ``margin`` is how much worse the best line elsewhere fits, as the log of a ratio, and
    ``likeness_elsewhere`` the share of this line's similarity that it has, which overlays hardly change.
    ``leeway`` says by how many seconds earlier and later the line could lie and fit as well. The wider
    ``still_leeway`` holds if nothing changes alike.
    """

    margin: float
    likeness_elsewhere: float
    leeway: tuple[float, float]
    still_leeway: tuple[float, float]


@dataclass(frozen=True)
class Similarities:
    """``values[i, k]`` compares the query's frame ``frames[i]`` with thumbnail ``first + k``."""

    values: np.ndarray
    frames: np.ndarray
    first: int

    def fits(self, speed: float, offsets: np.ndarray) -> np.ndarray:
        """For each offset, the mean over the frames of the similarity above `FLOOR` along that line."""
        columns = self.frames * (speed / FPS / PERIOD) - self.first
        return _sum_along(self.values, self._beyond, columns, offsets / PERIOD) / len(self.frames)

    @cached_property
    def _beyond(self) -> np.ndarray:
        """What a frame counts where a line leaves the thumbnails: a little less than its poorer ones.

        With 0, a slow line would win just by keeping lookalikes beside the copy within the reference.
        """
        return np.sort(self.values, axis=1)[:, self.values.shape[1] // 5] - np.float32(0.02)

    def misfit(self, line: Line) -> float:
        """The dissimilarity along a line, for comparing it with others as a ratio."""
        return _WORST - float(self.fits(line.speed, np.array([line.offset]))[0])

    def best_line(self, guess: Line, reach: float) -> Line:
        """The best line that passes within ``reach`` seconds of the guess. Speed 1 is preferred."""
        times = self.frames / FPS
        middle, span = float(times.mean()), max(float(np.ptp(times)), 1.0)
        around = float(guess.at(middle)) + np.arange(-reach, reach + 0.01, _OFFSET_STEP)
        plain = self._sharpened(self._best_of(np.ones(1), around, middle), middle, 0)
        # A step in speed moves the ends of the line by less than a thumbnail.
        step = min(0.04, 0.8 / span)
        near = np.arange(-1.5 - span / 8, 1.5 + span / 8, 2 * _OFFSET_STEP)
        through = np.concatenate([line.at(middle) + near for line in (guess, plain)])
        other = self._best_of(np.arange(_SLOWEST, _FASTEST, step), through, middle)
        other = self._sharpened(other, middle, step)
        # Where the query shows more of the shot than the reference has, a slow line would win by its length.
        common = self._within(plain, other)
        enough = 1 - _SPEED_GAIN - _SHORT_SPEED_GAIN / span
        return other if all(m.misfit(other) < enough * m.misfit(plain) for m in (self, common)) else plain

    def certainty(self, line: Line) -> Certainty:
        """From shifts of the line across these thumbnails."""
        own, middle = self.misfit(line), float(line.at(self.frames.mean() / FPS))
        shifts = np.arange(self.first, self.first + self.values.shape[1], 0.5) * PERIOD - middle
        misfits = _WORST - self.fits(line.speed, line.offset + shifts)
        rival = float(misfits[np.abs(shifts) >= ELSEWHERE].min(initial=_WORST))

        def leeway(ratio: float) -> tuple[float, float]:
            alike = shifts[misfits < ratio * own + _ROUNDING]
            return float(-alike.min(initial=0)), float(alike.max(initial=0))

        likeness = (_WORST - rival) / (_WORST - own + 1e-6)
        return Certainty(float(np.log(rival / own)), likeness, leeway(_AS_GOOD), leeway(_AS_GOOD_STILL))

    def _within(self, *lines: Line) -> "Similarities":
        """The frames that all the lines keep among these thumbnails, if there are any."""
        columns = np.array([line.at(self.frames / FPS) for line in lines]) / PERIOD - self.first
        rows = ((columns >= 0) & (columns <= self.values.shape[1] - 1)).all(0)
        return Similarities(self.values[rows], self.frames[rows], self.first) if rows.any() else self

    def _best_of(self, speeds: np.ndarray, ref_times: np.ndarray, query_time: float) -> Line:
        fits = np.array([self.fits(speed, ref_times - speed * query_time) for speed in speeds])
        which, at = np.unravel_index(fits.argmax(), fits.shape)
        return Line(float(ref_times[at] - speeds[which] * query_time), float(speeds[which]))

    def _sharpened(self, line: Line, middle: float, step: float) -> Line:
        speeds = line.speed + step * np.linspace(-0.75, 0.75, 7 if step else 1)
        return self._best_of(speeds, line.at(middle) + np.linspace(-0.15, 0.15, 13), middle)


@kernel("f4[:,:] f4[:] f8[:] f8[:]")
def _sum_along(values: np.ndarray, beyond: np.ndarray, columns: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Between two thumbnails the similarity is interpolated, so that every line sums the same frames."""
    sums, last = np.zeros(len(shifts)), values.shape[1] - 1
    for row in range(len(columns)):
        for which in range(len(shifts)):
            column = columns[row] + shifts[which]
            if -0.25 <= column < last + 1:
                column = max(column, 0.0)
                left = np.uint64(column)
                low, high = values[row, left], values[row, min(left + np.uint64(1), np.uint64(last))]
                sums[which] += max(low + (column - left) * (high - low) - FLOOR, 0.0)
            else:
                sums[which] += max(beyond[row] - FLOOR, 0.0)
    return sums
