"""Following a candidate through the pictures: its exact geometry and line, and a score for every frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbcd.core.geometry import distance
from cbcd.core.timeline import FPS, Line
from cbcd.fusion.alignment import align, steadied, trust
from cbcd.fusion.lines import FLOOR, Similarities, pairs_on
from cbcd.fusion.probing import Probe
from cbcd.fusion.textures import LEAST_VISIBLE, QueryFrames, RefTextures, is_flat, paired, similarity
from cbcd.fusion.thumbnails import PERIOD, STRIDE

_NEAR, _FAR = 3.0, 150.0
"""Seconds around a candidate's offset that are searched: always, and when the picture hardly changes."""
_DRIFT = 1 / 8
"""Seconds by which a candidate's line may stray for each second away from its votes."""
_CLEAR_MARGIN, _CLEAR_PROBE = 0.25, 0.7
"""The far search is for a line with less margin than that, after a probe at least that similar."""
_MOST_FRAMES = 120
"""Frames that choose the line. A long copy is sampled more thinly."""
_SAME_LINE, _SAME_GEOMETRY = 0.1, 0.02
_EXACT = 0.95
"""A probe this similar on the plain whole frame needs no aligning, which could only trade place for time."""
_WHOLE_SLACK = 0.01
_ANCHOR_SLACK = 1.08
_CHANGE_SECONDS, _CHANGE_NOISE, _CHANGE_WEIGHT = 0.8, 0.004, 0.7
"""Change is what differs from the mean over that long. Agreeing in it cuts a misfit by that share."""


@dataclass(frozen=True)
class PictureTrace:
    """The query against the reference along one line. Each thumbnail on it is paired with its frame.

    ``mask`` is the part of the reference that is compared, and ``trusted`` that less any overlays; the
    ``whole_similarities`` are under the first, and the ``similarities`` under the second. ``margin`` says how
    much better this line is than any other place in the reference, and ``leeway`` by how many seconds earlier
    and later it could lie and fit as well, as it can in a still picture.
    """

    geometry: np.ndarray
    mask: np.ndarray
    trusted: np.ndarray
    line: Line
    margin: float
    leeway: tuple[float, float]
    frames: np.ndarray
    query: np.ndarray
    ref: np.ndarray
    similarities: np.ndarray
    whole_similarities: np.ndarray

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
    """Fits the line and the geometry in turn, to frames that the ``known`` traces don't explain as well.

    An anchor, such as the sound's line, wins a near tie.
    """
    numbers = _likely_frames(frames, ref, found, known)
    reach = _NEAR + np.ptp(numbers) / FPS * _DRIFT
    found = _realigned(
        frames, ref, found, _compare(frames, ref, found, numbers, reach).best_line(found.line, _NEAR), numbers
    )
    if any(_repeats(other, found, numbers) for other in known):
        return None
    matrix = _compare(frames, ref, found, numbers, _NEAR + 1)
    line = near = matrix.best_line(found.line, _NEAR)
    if matrix.margin(line) < _CLEAR_MARGIN and (anchors or found.similarity > _CLEAR_PROBE):
        matrix = _compare(frames, ref, found, numbers, _FAR)
        rivals = [near, matrix.best_line(line, min(_FAR, ref.seconds)), *anchors]
        line = min(rivals, key=lambda other: matrix.misfit(other) / _ANCHOR_SLACK ** (other in anchors))
    if abs(len(frames) / FPS - ref.seconds) < PERIOD / 2:
        # Most likely all of it. Little motion, or few thumbnails, can make another line seem to fit better.
        whole, best = (_usual_similarity(frames, ref, found, each) for each in (Line(0.0), line))
        line = Line(0.0) if whole > best - _WHOLE_SLACK else line
    if abs(line.offset - found.line.offset) > PERIOD / 2:
        found = _realigned(frames, ref, found, line, numbers)

    thumbs, numbers = pairs_on(line, len(frames), ref.count)
    if not len(thumbs) or (mask := found.mask).mean() < LEAST_VISIBLE:
        return None
    theirs = ref.textures(thumbs)
    query, trusted = _partners(frames, found, numbers, theirs)
    fits = (paired(query, theirs, part) for part in (trusted, mask))
    return PictureTrace(
        found.geometry,
        mask,
        trusted,
        line,
        matrix.margin(line),
        matrix.leeway(line),
        numbers,
        query,
        theirs,
        *fits,
    )


def _usual_similarity(frames: QueryFrames, ref: RefTextures, found: Probe, line: Line) -> float:
    """What four pairs in five reach, so that one on the wrong side of a cut doesn't count."""
    thumbs, numbers = pairs_on(line, len(frames), ref.count)
    if not len(thumbs):
        return 0.0
    return float(
        np.quantile(paired(frames.textures(found.geometry, numbers), ref.textures(thumbs), found.mask), 0.2)
    )


def _repeats(known: PictureTrace, found: Probe, numbers: np.ndarray) -> bool:
    ends = numbers[[0, -1]] / FPS
    same_line = np.abs(known.line.at(ends) - found.line.at(ends)).max() < _SAME_LINE
    return bool(same_line and distance(known.geometry, found.geometry) < _SAME_GEOMETRY)


def _partners(
    frames: QueryFrames, found: Probe, numbers: np.ndarray, ref: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The query's texture for each of the reference's, and the mask of where they can be trusted."""
    query, mask = frames.textures(found.geometry, numbers), found.mask
    fits = paired(query, ref, mask)
    good = fits >= min(0.6 * fits.max(), fits.max())
    mask = trust(query[good], ref[good], mask)
    fits, beside = paired(query, ref, mask), np.convolve(good, np.ones(3))[1:-1] > 0
    # A dropped frame, or fast motion between two frames: the neighbour may be the better partner.
    for step in (-1, 1):
        weak = np.flatnonzero(beside & (fits < 0.8 * fits.max()))
        other = frames.textures(found.geometry, numbers[weak] + step)
        other_fits = paired(other, ref[weak], mask)
        better = other_fits > fits[weak] + 0.05
        query[weak[better]], fits[weak[better]] = other[better], other_fits[better]
    query[beside] = steadied(query[beside], ref[beside], mask)
    return query, mask


def _thumbs_near(ref: RefTextures, line: Line, numbers: np.ndarray, reach: float) -> np.ndarray:
    start, stop = line.at(numbers[[0, -1]] / FPS)
    first = min(max(0, int((start - reach) / PERIOD)), ref.count - 1)
    return np.arange(first, max(first + 1, min(ref.count, int((stop + reach) / PERIOD) + 1)))


def _compare(
    frames: QueryFrames, ref: RefTextures, found: Probe, numbers: np.ndarray, reach: float
) -> Similarities:
    """Likeness, raised where the pictures also change alike: two takes of one scene differ only in that."""
    thumbs, mask = _thumbs_near(ref, found.line, numbers, reach), found.mask
    query, theirs = frames.textures(found.geometry, numbers), ref.textures(thumbs)
    change = similarity(
        _change(query, numbers / FPS), _change(theirs, thumbs * PERIOD), mask, noise=_CHANGE_NOISE
    )
    values = 1 - (1 - similarity(query, theirs, mask)) * (1 - _CHANGE_WEIGHT * change * np.abs(change))
    return Similarities(values, numbers, int(thumbs[0]))


def _change(textures: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each texture less the mean of those near it in time."""
    rows = textures.reshape(len(textures), -1)
    sums = np.zeros((len(rows) + 1, rows.shape[1]), np.float32)
    for at, row in enumerate(rows):
        np.add(sums[at], row, out=sums[at + 1])
    first, last = np.searchsorted(times, times + np.array([[-1], [1]]) * (_CHANGE_SECONDS + 0.01))
    return textures - ((sums[last] - sums[first]) / (last - first).astype(np.float32)[:, None]).reshape(
        textures.shape
    )


def _likely_frames(
    frames: QueryFrames, ref: RefTextures, found: Probe, known: Sequence[PictureTrace]
) -> np.ndarray:
    """Frames that resemble the reference somewhere near the probe's line, thinned evenly."""
    coarse = np.arange(int(found.frames[0]) % 5, len(frames), 5)
    thumbs = _thumbs_near(ref, found.line, coarse, _NEAR)
    values = similarity(frames.textures(found.geometry, coarse), ref.textures(thumbs), found.mask)
    drift = _NEAR + np.abs(coarse - found.frames.mean())[:, None] / FPS * _DRIFT
    best = np.where(np.abs(thumbs * PERIOD - found.line.at(coarse / FPS)[:, None]) < drift, values, 0).max(1)
    good = best > max(FLOOR + 0.05, 0.55 * min(found.similarity, best.max()))
    # The frames that stand to gain about as much as the probe's own: the rest belong to other pieces.
    gains = best - explained(known, coarse, whole=True)
    probed = gains[np.abs(coarse[:, None] - found.frames).argmin(0)].min()
    if known and (free := good & (gains > max(0.02, probed / 2))).any():
        good = free
    centres = coarse[good] if good.any() else found.frames
    numbers = np.unique(np.clip(centres[:, None] + np.arange(-2, 3), 0, len(frames) - 1))
    # An odd stride meets the thumbnails at every phase.
    return numbers[:: len(numbers) // _MOST_FRAMES | 1]


def _realigned(frames: QueryFrames, ref: RefTextures, found: Probe, line: Line, likely: np.ndarray) -> Probe:
    """The probe moved to a line, with its geometry fitted to pairs on it among the ``likely`` frames."""
    thumbs, numbers = pairs_on(line, len(frames), ref.count)
    inside = np.flatnonzero(np.abs(numbers[:, None] - likely).min(1, initial=STRIDE) <= 2)
    if not len(inside) or (
        found.similarity > _EXACT and distance(found.geometry, np.rint(found.geometry)) == 0
    ):
        return replace(found, line=line)
    chosen = inside[np.unique(np.linspace(0, len(inside) - 1, 8).round().astype(int))]
    geometry = align(
        frames, found.geometry, numbers[chosen], ref.textures(thumbs[chosen]), coarse=False, steps=6
    )
    return replace(found, geometry=geometry, content=ref.content(thumbs[chosen]), line=line)
