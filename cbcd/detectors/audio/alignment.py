"""Finding the line along which a query's detail bits agree best with a reference's."""

from dataclasses import dataclass, replace

import numpy as np

from cbcd.core.kernels import inline, kernel
from cbcd.core.timeline import TICKS, Line
from cbcd.detectors.audio.detail import ROW_RATE, ZONES, Detail

_BLOCK_ROWS = 10
"""Rows that share a lag. Over these 0.2 s an error of 2% in speed moves a frame by less than a tick."""

_CHANCE = 2.0
"""A block's zone scores for its lead in equal bits, beyond this many times the root of the bits compared."""

_BLOCK_COST = 0.7
"""Taken from each block's score, so that stretches of unrelated sound lose."""

_OTHER_SPEED = 0.9
"""Nearly all copies have speed 1, so another must fit clearly better."""


@dataclass(frozen=True)
class Stretch:
    """The ``rows`` of a reference's track, from row ``first``."""

    first: int
    rows: np.ndarray

    def frames(self, line: Line) -> np.ndarray:
        rows = np.arange(self.first, self.first + len(self.rows))
        return np.rint((rows / ROW_RATE - line.offset) / line.speed * TICKS).astype(np.int64)

    def between(self, start: float, stop: float) -> "Stretch":
        """The part within those seconds of the reference."""
        low, high = (max(round(time * ROW_RATE) - self.first, 0) for time in (start, stop))
        return replace(self, first=self.first + low, rows=self.rows[low:high])


def align(
    query: Detail, ref: Stretch, line: Line, *, slack: float, drift: float, stride: int
) -> tuple[float, Line]:
    """The best line's score, and that line.

    Lines tried come within ``slack`` seconds of ``line`` somewhere in the stretch, and within the share
    ``drift`` of its speed. They lie ``stride`` ticks apart. A line scores for its best run alone.
    """
    frames, blocks = ref.frames(line), -(-len(ref.rows) // _BLOCK_ROWS)
    if not blocks:
        return 0.0, line
    middle, half = (frames[0] + frames[-1]) / 2, max(frames[-1] - frames[0], 1) / 2
    turns = int(np.ceil(drift * half / stride))
    # A tilt is the lag that a line gains with each frame.
    tilts = np.linspace(-drift, drift, 2 * turns + 1)
    weights = np.full(len(tilts), _OTHER_SPEED)
    if abs(line.speed - 1) <= drift:
        tilts, weights = np.append(line.speed - 1, tilts), np.append(1.0, weights)
    reach = int(np.ceil(slack * TICKS / stride)) + turns
    scores = _block_scores(
        query.bits[::stride].copy(), query.sure[::stride].copy(), ref.rows, frames // stride, reach
    )
    centres = frames[::_BLOCK_ROWS] + (frames[min(_BLOCK_ROWS, len(frames)) - 1] - frames[0]) / 2 - middle
    runs = _best_runs(scores, np.rint(np.outer(tilts, centres / stride)).astype(np.int64))
    which, lag = np.unravel_index(np.argmax(runs * weights[:, None]), runs.shape)
    if runs[which, lag] <= 0:
        return 0.0, line
    speed = round(line.speed / (1 + tilts[which]), 9)
    moved = middle + (lag - reach) * stride - (stride - 1) / 2
    return float(runs[which, lag]), Line(float(line.at(middle / TICKS) - speed * moved / TICKS), float(speed))


@inline
def _zone_counts(word: np.uint64) -> np.uint64:
    """How many bits are set in each 16-bit zone, in that zone's place."""
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + (word >> np.uint64(2) & np.uint64(0x3333333333333333))
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return word + (word >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)


@kernel("u8[:] u8[:] u8[:] i8[:] i8")
def _block_scores(
    bits: np.ndarray, sure: np.ndarray, rows: np.ndarray, frames: np.ndarray, reach: int
) -> np.ndarray:
    """``(blocks, lags)``: each block of rows against the query, up to ``reach`` frames early or late."""
    lags = 2 * reach + 1
    scores = np.zeros((-(-len(rows) // _BLOCK_ROWS), lags), np.float32)
    wrong, counted = np.empty(lags, np.uint64), np.empty(lags, np.uint64)
    for block in range(len(scores)):
        wrong[:], counted[:] = 0, 0
        for row in range(block * _BLOCK_ROWS, min((block + 1) * _BLOCK_ROWS, len(rows))):
            word, base = rows[row], frames[row] - reach
            low, high = max(0, -base), min(lags, len(bits) - base)
            if word and low < high:
                near, near_sure = bits[base + low : base + high], sure[base + low : base + high]
                near_wrong, near_counted = wrong[low:high], counted[low:high]
                for lag in range(high - low):
                    near_wrong[lag] += _zone_counts((near[lag] ^ word) & near_sure[lag])
                    near_counted[lag] += _zone_counts(near_sure[lag])
        for lag in range(lags):
            score = np.float32(-_BLOCK_COST if counted[lag] else 0)
            for zone in range(ZONES):
                count = np.float32(np.int32(counted[lag] >> np.uint64(16 * zone) & np.uint64(0xFFFF)))
                errors = np.float32(np.int32(wrong[lag] >> np.uint64(16 * zone) & np.uint64(0xFFFF)))
                lead = (count - errors - errors) / np.sqrt(count + np.float32(1))
                score += max(lead - np.float32(_CHANCE), np.float32(0))
            scores[block, lag] = score
    return scores


@kernel("f4[:,:] i8[:,:]")
def _best_runs(scores: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """``(tilts, lags)``: the largest sum of neighbouring blocks, each taken at its lag plus its shift."""
    blocks, lags = scores.shape
    best, running = np.zeros((len(shifts), lags), np.float32), np.empty(lags, np.float32)
    for tilt in range(len(shifts)):
        running[:] = 0
        for block in range(blocks):
            shift = shifts[tilt, block]
            low, high = max(0, -shift), min(lags, lags - shift)
            gains, sums, peaks = (
                scores[block, low + shift : high + shift],
                running[low:high],
                best[tilt, low:high],
            )
            for lag in range(high - low):
                sums[lag] = max(sums[lag] + gains[lag], np.float32(0))
                peaks[lag] = max(peaks[lag], sums[lag])
    return best
