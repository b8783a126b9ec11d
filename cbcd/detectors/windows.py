"""Picture-in-picture detection (Uchida et al., section 2.4), and the outline of a filmed screen.

Edges are accumulated over two seconds at a time, so that a short inset is found in a long query.
"""

import cv2
import numpy as np

from cbcd.core.chunk import Window
from cbcd.core.geometry import CORNERS, box, project
from cbcd.core.kernels import inline, kernel
from cbcd.core.timeline import FPS

_EVERY = 2
"""Every other frame is enough to tell lasting edges from passing ones."""
_SOFT_EDGE = 6.0
"""The step, in grey levels, that counts as half an edge: very low, so that hardly any border is missed."""
_FULL_RIDGE = 0.33
_LINES = 9
"""Rows, and columns, tried as a window's sides."""
_LEAST_SIDE, _LEAST_TRIMMED = 0.2, 0.12
"""Shares of the frame: for a window, and for what its bars leave, such as an upright video in a player."""
_LEAST_SUPPORT = 0.3
"""The share of a side that edges are expected to cover by chance; a side scores what it has beyond that."""
_RUN_COST = 0.4
"""What each pixel of a line's best run of edge must earn."""
_GAP_PENALTY, _OVERRUN_PENALTY, _MOTION_GAIN = 3, 0.25, 0.8
"""The weights, in a window's score, of a side without an edge, of one that runs on, and of motion inside."""
_LEAST_SCORE = 0.75
_RUNNER_UP = 0.82
"""A rectangle is kept if it scores this share of the best one."""
_BAND_GAIN = 1.8
"""A window as wide or as high as the frame has only two sides to score with."""
_BAR_NOISE, _ON_BARS = 2.5, 0.2
"""A bar is flat to within the first, but for that share of it: a progress bar, a pointer, the page's edge."""
_SCREEN_BAND = 0.27
"""A filmed screen's sides lie within this share of the frame from its borders."""
_OUTSIDE = 3
"""Pixels beyond the border at which a side may end."""
_LEAST_SCREEN_EDGE = 0.45
_SAME = 0.03
"""Windows whose corners are this close, as a share of the frame, are one."""


def find_windows(frames: np.ndarray, most: int) -> list[Window]:
    """Regions of grey ``frames`` that may hold a picture of their own: at most ``most`` at any time."""
    if not most or not len(frames) or min(frames.shape[1:]) < 32:
        return []
    size = frames.shape[2] // 2, frames.shape[1] // 2
    seconds = [
        _accumulate(np.array([cv2.resize(frame, size) for frame in frames[first : first + FPS : _EVERY]]))
        for first in range(0, len(frames), FPS)
    ]
    tracks: list[list[tuple[int, np.ndarray, float]]] = []
    for second in range(max(1, len(seconds) - 1)):
        ridges_x, ridges_y, motion, mean = (seconds[second] + seconds[min(second + 1, len(seconds) - 1)]) / 2
        found = _screen(mean) + _rectangles(ridges_x, ridges_y, motion)
        found += [
            (corners, strength + 0.01)
            for outer, strength in [(CORNERS, 3.0), *found[:3]]
            if (corners := _without_bars(mean, outer)) is not None
        ]
        for corners, strength in _distinct(found)[:most]:
            recent = (track for track in tracks if track[-1][0] >= second - 2)
            track = next((track for track in recent if _alike(track[-1][1], corners)), None)
            if track is None:
                tracks.append(track := [])
            track.append((second, corners, strength))
    return [_window(track, len(frames)) for track in tracks]


def _window(track: list[tuple[int, np.ndarray, float]], count: int) -> Window:
    seconds, corners, strengths = zip(*track, strict=True)
    middle = np.median(corners, axis=0)
    geometry = cv2.getPerspectiveTransform(CORNERS.astype(np.float32), middle.astype(np.float32))
    # Each two-second block speaks for its middle second, and those at the ends for the rest too.
    first, last = seconds[0] and seconds[0] * FPS + FPS // 2, (seconds[-1] + 2) * FPS
    return Window(first, count if last >= count else last - FPS // 2, geometry, max(strengths))


def _alike(corners: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.abs(corners - others).max() < _SAME)


def _distinct(found: list[tuple[np.ndarray, float]]) -> list[tuple[np.ndarray, float]]:
    kept = [(CORNERS, 0.0)]
    for corners, strength in sorted(found, key=lambda item: -item[1]):
        if not any(_alike(corners, other) for other, _ in kept):
            kept.append((corners, strength))
    return kept[1:]


def _rectangles(
    ridges_x: np.ndarray, ridges_y: np.ndarray, motion: np.ndarray
) -> list[tuple[np.ndarray, float]]:
    """The best upright windows, as corners and score."""
    along_x, along_y = (np.clip(ridges / _FULL_RIDGE, 0, 1) for ridges in (ridges_x.T, ridges_y))
    columns, left_right = _lines(np.ascontiguousarray(along_x))
    rows, top_bottom = _lines(along_y)
    found = _score_rectangles(columns, left_right, rows, top_bottom, cv2.integral(motion, sdepth=cv2.CV_64F))
    best = found[np.argsort(-found[:, 4], kind="stable")[:6]]
    return [(project(box(*row[:4])), row[4]) for row in best if row[4] > _RUNNER_UP * best[0, 4]]


def _without_bars(mean: np.ndarray, corners: np.ndarray) -> np.ndarray | None:
    """An upright window less the flat bars that a player adds on opposite sides; None if it has none."""
    if corners[0, 0] != corners[3, 0] or corners[0, 1] != corners[1, 1]:
        return None
    size = np.array(mean.shape[::-1])
    low, high = np.rint(corners[[0, 2]] * size).astype(int)
    inner, trimmed = mean[low[1] + 2 : high[1] - 2, low[0] + 2 : high[0] - 2], corners[[0, 2]].copy()
    for axis in (0, 1) if inner.size else ():
        side = inner.take(0, 1 - axis)
        apart = np.abs(inner - np.sort(side)[len(side) // 2])
        filled = np.flatnonzero(
            (apart.mean(axis) > _BAR_NOISE) & ((apart > _BAR_NOISE).mean(axis) > _ON_BARS)
        )
        if (
            len(filled) > _LEAST_TRIMMED * size[axis]
            and min(filled[0], inner.shape[1 - axis] - 1 - filled[-1]) > 1
        ):
            trimmed[:, axis] = (low[axis] + 2 + filled[[0, -1]] + (0, 1)) / size[axis]
    return None if np.array_equal(trimmed, corners[[0, 2]]) else project(box(*trimmed.ravel()))


def _screen(mean: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The slanted outline that four straight edges near the frame's borders make, if they are there."""
    smooth = cv2.blur(mean, (3, 3))
    views = smooth, smooth[::-1], smooth.T, smooth.T[::-1]
    top, bottom, left, right = sides = [_best_line(np.ascontiguousarray(view)) for view in views]
    strengths = sorted(side[2] for side in sides)
    if strengths[1] < _LEAST_SCREEN_EDGE:
        return []
    # Homogeneous lines through each side's two ends.
    ends = [[(0, a, 1), (1, b, 1)] for a, b in (top[:2], (1 - bottom[0], 1 - bottom[1]))]
    ends += [[(a, 0, 1), (b, 1, 1)] for a, b in (left[:2], (1 - right[0], 1 - right[1]))]
    lines = np.cross(*np.swapaxes(ends, 0, 1))
    corners = np.cross(lines[[0, 0, 1, 1]], lines[[2, 3, 3, 2]])
    return [(corners[:, :2] / corners[:, 2:], sum(strengths))]


@inline
def _edge(step: np.float32) -> np.float32:
    return step / (step + np.float32(_SOFT_EDGE))


@kernel("u1[:,:,:]")
def _accumulate(frames: np.ndarray) -> np.ndarray:
    """Means over time of: thin vertical edges, thin horizontal edges, change, and the picture."""
    count, height, width = frames.shape
    size, share = height * width, np.float32(1 / count)
    sums, edges = np.zeros((4, size), np.float32), np.zeros(size, np.float32)
    for number in range(count):
        frame, before = frames[number].ravel(), frames[max(number - 1, 0)].ravel()
        for axis in range(2):
            step = width if axis else 1
            ahead, middle = frame[2 * step :], edges[step:]
            for at in range(size - 2 * step):
                middle[at] = _edge(abs(np.float32(ahead[at]) - np.float32(frame[at])))
            middle, ahead_edges, ridges = edges[2 * step :], edges[4 * step :], sums[axis, 2 * step :]
            for at in range(size - 4 * step):
                ridges[at] += share * (middle[at] - np.float32(0.5) * (edges[at] + ahead_edges[at]))
        for at in range(size):
            change = abs(np.float32(frame[at]) - np.float32(before[at])) - np.float32(2)
            sums[2, at] += share * _edge(max(change, np.float32(0)))
            sums[3, at] += share * np.float32(frame[at])
    return sums.reshape(4, height, width)


@kernel("f4[:,:]")
def _lines(support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two borders and the rows with the best runs of edge: their places, in order, and running sums."""
    count, length = support.shape
    runs = np.zeros(count)
    for row in range(3, count - 3):
        run = 0.0
        for at in range(length):
            run = max(0.0, run + support[row, at] - _RUN_COST)
            runs[row] = max(runs[row], run)
    chosen = np.zeros(count, np.bool_)
    left = runs.copy()
    for _ in range(_LINES):
        best = 0
        for row in range(count):
            best = row if left[row] > left[best] else best
        chosen[best] = best > 0
        left[max(best - 2, 0) : best + 3] = 0
    places, sums, lines = np.zeros(_LINES + 2), np.zeros((_LINES + 2, length + 1)), 1
    for row in range(count):
        if chosen[row]:
            lean = (runs[row + 1] - runs[row - 1]) / (runs[row - 1] + runs[row] + runs[row + 1])
            places[lines] = (row + 0.5 + lean) / count
            for at in range(length):
                sums[lines, at + 1] = sums[lines, at] + support[row, at]
            lines += 1
    places[lines] = 1
    return places[: lines + 1], sums


@kernel("f8[:] f8 f8")
def _side(sums: np.ndarray, start: float, stop: float) -> float:
    """What the edges on a stretch of a line add to a window's score. A frame border has none, and adds 0."""
    length = len(sums) - 1
    first, last = int(start * length + 0.5), int(stop * length + 0.5)
    support = (sums[last] - sums[first]) / (last - first) - _LEAST_SUPPORT
    # An edge that runs on past the corners is more likely part of the scene.
    before, after = max(first - 8, 0), min(last + 8, length)
    beyond = (sums[first] - sums[before] + sums[after] - sums[last]) / 16
    return (
        0.0
        if sums[length] == 0
        else support * (_GAP_PENALTY if support < 0 else 1) - _OVERRUN_PENALTY * beyond
    )


@kernel("f8[:] f8[:,:] f8[:] f8[:,:] f8[:,:]")
def _score_rectangles(
    columns: np.ndarray, column_sums: np.ndarray, rows: np.ndarray, row_sums: np.ndarray, motion: np.ndarray
) -> np.ndarray:
    """Rows of (left, top, right, bottom, score). A window that holds most of the motion scores more."""
    height, width = motion.shape[0] - 1, motion.shape[1] - 1
    found, count = np.empty(((len(columns) * len(rows)) ** 2 // 4, 5)), 0
    for pair in range(len(columns) ** 2):
        one, two = divmod(pair, len(columns))
        left, right = columns[one], columns[two]
        for other_pair in range(len(rows) ** 2 if right - left >= _LEAST_SIDE else 0):
            upper, lower = divmod(other_pair, len(rows))
            top, bottom = rows[upper], rows[lower]
            if bottom - top < _LEAST_SIDE:
                continue
            score = _side(column_sums[one], top, bottom) + _side(column_sums[two], top, bottom)
            score += _side(row_sums[upper], left, right) + _side(row_sums[lower], left, right)
            score *= _BAND_GAIN if right - left == 1 or bottom - top == 1 else 1
            x0, x1, y0, y1 = int(left * width), int(right * width), int(top * height), int(bottom * height)
            inside = motion[y1, x1] - motion[y0, x1] - motion[y1, x0] + motion[y0, x0]
            score += _MOTION_GAIN * max(
                0.0, inside / (motion[height, width] + 10) - (right - left) * (bottom - top)
            )
            if score > _LEAST_SCORE:
                found[count, 0], found[count, 1], found[count, 2] = left, top, right
                found[count, 3], found[count, 4] = bottom, score
                count += 1
    return found[:count]


@kernel("f4[:,:]")
def _best_line(picture: np.ndarray) -> tuple[float, float, float]:
    """The strongest straight edge near the top: its depth at the left and right borders, and its strength."""
    height, width = picture.shape
    band = int(_SCREEN_BAND * height)
    columns, depths = range(width // 6, width - width // 6, 3), band + _OUTSIDE
    edges = np.zeros((len(columns), depths), np.float32)
    for column, x in enumerate(columns):
        for y in range(1, band):
            edges[column, y + _OUTSIDE] = _edge(abs(picture[y + 1, x] - picture[y - 1, x]) / 2)
    # Lines of one slope are summed together, so the inner loop runs down a column.
    totals = np.zeros((2 * depths, depths))
    for slope in range(1 - depths, depths):
        first, last = max(0, -slope), min(depths, depths - slope)
        for column, x in enumerate(columns):
            sums, crossed = (
                totals[slope + depths, first:last],
                edges[column, first + (slope * x + width // 2) // width :],
            )
            for at in range(len(sums)):
                sums[at] += crossed[at]
    best = (0.0, 0.0, 0.0)
    for left in range(depths):
        for right in range(depths):
            strength = totals[right - left + depths, left] / len(columns)
            if strength > best[2]:
                best = ((left - _OUTSIDE + 0.5) / height, (right - _OUTSIDE + 0.5) / height, strength)
    return best
