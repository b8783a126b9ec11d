"""Fitting a probe's line and geometry to all the frames that resemble the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbcd.core.geometry import snapped
from cbcd.core.timeline import FPS, PHASES, Line
from cbcd.fusion.alignment import align, trust
from cbcd.fusion.lines import Similarities, frames_at, pairs_on
from cbcd.fusion.motion import steadied
from cbcd.fusion.probing import Probe
from cbcd.fusion.textures import QueryFrames, RefTextures, paired, similarity
from cbcd.fusion.thumbnails import PERIOD, STRIDE

NEAR, FAR = 3.0, 150.0
"""Seconds around a candidate's offset that are searched: always, and when the picture hardly changes."""
DRIFT = 1 / 8
"""Seconds by which a candidate's line may stray for each second away from its votes."""
_CLEAR_MARGIN, _CALM, _CLEAR_PROBE = 0.25, 0.6, 0.7
"""The far search is for a line with less margin, and more likeness elsewhere, after a probe that similar."""
_EXACT = 0.95
"""A probe this similar needs no sliding, and on the plain whole frame no aligning either."""
_WORTH_SLIDING, _SLIDES, _SLIDE_GAIN = 0.5, (1.6, 0.4, 0.1, 1 / FPS / PHASES), 0.006
"""The least similarity from which to slide, the steps in seconds, and what each must gain."""
_SLID_PAIRS, _ALIGNED_PAIRS, _NUDGED_PAIRS = 5, 8, 10
_ALIGNING_GAIN = 0.03
"""The similarity by which an aligned geometry must beat the plain whole frame."""
_NUDGES = np.arange(-2 * PHASES, 2 * PHASES + 1) / PHASES
_NUDGE_GAINS = 0.15 * np.minimum(_NUDGES**2, 1)
"""Frames by which a line is moved, and the fall in its log misfit that this must bring."""
_EXACT_GAIN = 0.2
"""The same for going back to the probe's line."""
_WHOLE_MATCH, _WHOLE_SLACK = 0.5, 0.01
"""Start to start wins if it is that similar, and within that of the best line."""
_VOTED_SLACK, _ANCHOR_SLACK = 1.04, 1.08
"""The ratios by which the line near the votes, and the sound's, may fit worse than one far away."""
_CHANGE_SECONDS, _CHANGE_NOISE, _CHANGE_WEIGHT = 0.8, 0.004, 0.7
"""Change is what differs from the mean over that long. Agreeing in it cuts a misfit by that share."""


@dataclass(frozen=True)
class Fitter:
    """``likely`` are the numbers of the frames to fit to."""

    frames: QueryFrames
    ref: RefTextures
    likely: np.ndarray

    def near(self, found: Probe) -> Probe:
        """On the best line close to the probe's own."""
        reach = NEAR + np.ptp(self.likely) / FPS * DRIFT
        return self.realigned(found, self.compare(found, reach).best_line(found.line, NEAR))

    def slid(self, found: Probe) -> Probe | None:
        """Climbs in time and place together: while a camera moves, a wrong moment fits in a wrong place.

        None if the probe is at the top already.
        """
        if _is_whole(found.geometry):
            return None
        first = best = self._tried(found, 0, found.geometry)
        for step in _SLIDES if _WORTH_SLIDING < first.similarity < _EXACT else ():
            for shift in (step, -step):
                start, guess = best, best.geometry
                while (moved := self._tried(best, shift, guess)).similarity > best.similarity + _SLIDE_GAIN:
                    best, guess = moved, moved.geometry @ np.linalg.inv(best.geometry) @ moved.geometry
                if best is not start:
                    break
        return None if best is first else best

    def similarity(self, found: Probe) -> float:
        """Along the probe's line, where it has met a few pairs only."""
        return self._tried(found, 0, found.geometry).similarity

    def settled(self, found: Probe, anchors: Sequence[Line], probed: Probe) -> tuple[Probe, Similarities]:
        """On the best line of all, with what it was chosen from. An anchor (the sound's) wins a near tie."""
        matrix = self.compare(found, NEAR + 1)
        line = matrix.best_line(found.line, NEAR)
        sure = matrix.certainty(line)
        calm = sure.margin < _CLEAR_MARGIN and sure.likeness_elsewhere > _CALM
        if calm and (anchors or found.similarity > _CLEAR_PROBE):
            matrix = self.compare(found, FAR)
            far = matrix.best_line(line, min(FAR, self.ref.seconds))
            slacks = {far: 1.0, line: _VOTED_SLACK} | dict.fromkeys(anchors, _ANCHOR_SLACK)
            line = min(slacks, key=lambda other: matrix.misfit(other) / slacks[other])
        # In a pan, a geometry a little off the whole frame makes up for a line a little off the truth.
        plain = snapped(found.geometry)
        options = (
            [found] if np.array_equal(plain, found.geometry) else [found, replace(found, geometry=plain)]
        )
        misfit, line, found = min(((*self._nudged(each, line), each) for each in options), key=lambda o: o[0])
        # In fast motion, the matrix may lack the frames that fit, which the probe has met.
        middle = self.likely.mean() / FPS
        if abs(probed.line.at(middle) - line.at(middle)) > 1 / FPS / PHASES:
            rival, exact = self._nudged(probed, probed.line)
            found, line = (probed, exact) if rival < misfit - _EXACT_GAIN else (found, line)
        if abs(len(self.frames) / FPS - self.ref.seconds) < PERIOD / 2:
            # Most likely all of it. Little motion, or few thumbnails, can make another line seem better.
            whole, best = (self._usual_similarity(found, each) for each in (Line(0.0), line))
            line = Line(0.0) if whole > max(_WHOLE_MATCH, best - _WHOLE_SLACK) else line
        moved = abs(line.offset - found.line.offset) > PERIOD / 2
        return self.realigned(found, line) if moved else replace(found, line=line), matrix

    def realigned(self, found: Probe, line: Line) -> Probe:
        """The probe moved to a line, with its geometry fitted to pairs on it."""
        thumbs, numbers = self._pairs(line, _ALIGNED_PAIRS)
        if not len(thumbs) or (found.similarity > _EXACT and _is_whole(found.geometry)):
            return replace(found, line=line)
        geometry = align(
            self.frames, found.geometry, numbers, self.ref.textures(thumbs), coarse=False, steps=6
        )
        if _is_whole(whole := snapped(found.geometry)):
            # On a few words of text, aligning gains a little by any distortion.
            on_line = replace(found, line=line)
            plain, aligned = (self._tried(on_line, 0, each).similarity for each in (whole, geometry))
            geometry = geometry if aligned > plain + _ALIGNING_GAIN else whole
        return replace(found, geometry=geometry, content=self.ref.content(thumbs), line=line)

    def nudged(self, found: Probe, line: Line, *, shaky: bool = False) -> Probe:
        """The probe on the best line close to that one. If ``shaky``, a pair may be shifted as well."""
        return replace(found, line=self._nudged(found, line, shaky=shaky)[1])

    def _nudged(self, found: Probe, line: Line, *, shaky: bool = False) -> tuple[float, Line]:
        """The least log misfit within two frames of the line, and its line: a matrix blurs fast action."""
        thumbs, numbers = self._pairs(line, _NUDGED_PAIRS)
        if not len(thumbs):
            return 0.0, line
        ours = self.frames.textures(found.geometry, (numbers + _NUDGES[:, None]).ravel())
        theirs = np.tile(self.ref.textures(thumbs), (len(_NUDGES), 1, 1))
        if shaky:
            ours, _ = steadied(ours, theirs, found.mask)
        # An overlay would add to every misfit, and so hide which is least.
        mask = trust(np.split(ours, len(_NUDGES))[len(_NUDGES) // 2], theirs[: len(thumbs)], found.mask)
        # On a log scale, the pairs that become exact outweigh those that belong to another piece.
        misfits = np.log(1.02 - paired(ours, theirs, mask)).reshape(len(_NUDGES), -1).mean(1)
        best = (misfits + _NUDGE_GAINS).argmin()
        return float(misfits[best]), Line(line.offset - line.speed * float(_NUDGES[best]) / FPS, line.speed)

    def _tried(self, start: Probe, shift: float, geometry: np.ndarray) -> Probe:
        """The probe that many seconds later, quickly aligned from that geometry, and judged."""
        line = Line(start.line.offset + shift, start.line.speed)
        thumbs, numbers = self._pairs(line, _SLID_PAIRS)
        if len(thumbs) < 2:
            return replace(start, similarity=0)
        for coarse in (True, False)[abs(shift) < PERIOD :] if shift else ():
            theirs = self.ref.textures(thumbs, coarse=coarse)
            geometry = align(self.frames, geometry, numbers, theirs, coarse=coarse, steps=2)
        moved = replace(start, line=line, geometry=geometry)
        ours, theirs = self.frames.textures(geometry, numbers), self.ref.textures(thumbs)
        return replace(moved, similarity=float(paired(ours, theirs, trust(ours, theirs, moved.mask)).mean()))

    def _pairs(self, line: Line, most: int) -> tuple[np.ndarray, np.ndarray]:
        """At most that many of the `pairs_on` a line, spread over the likely frames."""
        thumbs, numbers = pairs_on(line, len(self.frames), self.ref.count)
        inside = np.flatnonzero(np.abs(numbers[:, None] - self.likely).min(1) <= STRIDE // 2)
        chosen = inside[np.linspace(0, len(inside) - 1, min(most, len(inside))).round().astype(int)]
        return thumbs[chosen], frames_at(line, thumbs[chosen])

    def _usual_similarity(self, found: Probe, line: Line) -> float:
        """What four pairs in five reach, so that one on the wrong side of a cut doesn't count."""
        thumbs, _ = pairs_on(line, len(self.frames), self.ref.count)
        if not len(thumbs):
            return 0.0
        ours = self.frames.textures(found.geometry, frames_at(line, thumbs))
        fits = paired(ours, self.ref.textures(thumbs), found.mask)
        return float(np.quantile(fits, 0.2))

    def compare(self, found: Probe, reach: float) -> Similarities:
        """Likeness, raised where pictures also change alike: two takes of a scene differ only in that."""
        thumbs, mask = thumbs_near(self.ref, found.line, self.likely, reach), found.mask
        query, theirs = self.frames.textures(found.geometry, self.likely), self.ref.textures(thumbs)
        changes = _change(query, self.likely / FPS), _change(theirs, thumbs * PERIOD)
        change = similarity(*changes, mask, noise=_CHANGE_NOISE)
        values = 1 - (1 - similarity(query, theirs, mask)) * (1 - _CHANGE_WEIGHT * change * np.abs(change))
        return Similarities(values, self.likely, int(thumbs[0]))


def thumbs_near(ref: RefTextures, line: Line, numbers: np.ndarray, reach: float) -> np.ndarray:
    """The thumbnails within ``reach`` seconds of where a line takes those frames; at least one."""
    start, stop = line.at(numbers[[0, -1]] / FPS)
    first = min(max(0, int((start - reach) / PERIOD)), ref.count - 1)
    return np.arange(first, max(first + 1, min(ref.count, int((stop + reach) / PERIOD) + 1)))


def _is_whole(geometry: np.ndarray) -> bool:
    return np.array_equal(geometry, np.rint(geometry))


def _change(textures: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each texture less the mean of those near it in time."""
    rows = textures.reshape(len(textures), -1)
    sums = np.zeros((len(rows) + 1, rows.shape[1]), np.float32)
    for at, row in enumerate(rows):
        np.add(sums[at], row, out=sums[at + 1])
    first, last = np.searchsorted(times, times + np.array([[-1], [1]]) * (_CHANGE_SECONDS + 0.01))
    means = (sums[last] - sums[first]) / (last - first).astype(np.float32)[:, None]
    return textures - means.reshape(textures.shape)
