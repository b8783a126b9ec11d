"""Verification of sound: a query chunk against a reference along a line, over all tracks and both pitches."""

from collections.abc import Sequence
from itertools import count, product
from operator import itemgetter

import numpy as np

from cbcd.core.candidates import SoundTrace
from cbcd.core.fingerprints import Collection, read_rows
from cbcd.core.timeline import TICKS, Line
from cbcd.detectors.audio.alignment import Stretch, align
from cbcd.detectors.audio.detail import ROW_RATE, Detail, query_detail, sequence_name
from cbcd.detectors.audio.evidence import Comparison
from cbcd.detectors.audio.repetition import LONGEST_PERIOD, discount_repetition
from cbcd.detectors.audio.spectrum import Spectrogram
from cbcd.detectors.audio.votes import SPEED_STEP, Lead

_DRIFT_PER_SLACK = 0.04
"""A line that is half a second loose may be 2% off in speed, and a tighter one less."""

_LEAD_SLACK, _LEAD_MARGIN = 0.05, 1.5
"""Seconds that a lead's line may be off, and that are compared on either side of its votes."""

_STRAYS = 0.1
"""The share of a lead's votes, at either end, that may be chance hits far from the copy."""

_LEAD_DRIFT = 1.1 * SPEED_STEP
"""A short copy's votes may fall to the speed next to its nearest."""

_FINE_SLACK, _FINE_DRIFT = 0.02, 0.004
"""What a coarse alignment leaves open, in seconds and as a share of the speed."""

_FINE_PITCH = 0.005
"""The error in pitch that the narrowest bands bear."""

_PROMISING = 15.0
"""The score of a coarse alignment from which a fine one is worth its time."""


class Comparer:
    """The `SoundComparer` of one query chunk."""

    def __init__(self, tracks: Sequence[Spectrogram], bank: np.ndarray, collection: Collection) -> None:
        self._tracks, self._bank, self._collection = tracks, bank, collection
        self._seconds = len(tracks[0].live) / TICKS
        self._details: dict[tuple[int, float], Detail] = {}
        self._followed: dict[tuple[int, float, float], SoundTrace] = {}

    def __call__(self, ref: int, offset: float, speed: float, *, slack: float) -> SoundTrace | None:
        if known := self._followed.get((ref, offset, speed)):
            return known
        views = list(product(range(len(self._tracks)), sorted({1.0, _snap(speed, SPEED_STEP)})))
        drift = slack * _DRIFT_PER_SLACK
        return self._trace(ref, Line(offset, speed), views, (0, self._seconds), slack, drift)

    def follow(self, lead: Lead) -> SoundTrace | None:
        """The trace through a lead's votes. Looking near them alone keeps the pieces of a cut copy apart."""
        first, last = np.quantile(lead.times, (_STRAYS, 1 - _STRAYS), method="nearest")
        span = (first - _LEAD_MARGIN, last + _LEAD_MARGIN)
        line, views = Line(lead.offset, lead.speed), [(lead.track, lead.pitch)]
        if trace := self._trace(lead.ref, line, views, span, _LEAD_SLACK, _LEAD_DRIFT):
            self._followed[lead.ref, trace.offset, trace.speed] = trace
        return trace

    def _trace(
        self,
        ref: int,
        line: Line,
        views: list[tuple[int, float]],
        span: tuple[float, float],
        slack: float,
        drift: float,
    ) -> SoundTrace | None:
        """Aligns each view, a (track, pitch), within ``span`` seconds of the query; then the best finely."""
        margin = slack + 2 * drift * self._seconds + LONGEST_PERIOD
        stretches = self._read(ref, line.at(-margin), line.at(self._seconds + margin))
        if not stretches:
            return None
        start, stop = line.at(span[0] - slack), line.at(span[1] + slack)
        tried = []
        for view, stretch in product(views, stretches):
            near = stretch.between(start, stop)
            score, found = align(self._detail(*view), near, line, slack=slack, drift=drift, stride=2)
            tried.append((score, found, view, stretch))
        score, line, (track, pitch), stretch = max(tried, key=itemgetter(0))
        query = self._detail(track, pitch)
        if score >= _PROMISING:
            line, query = self._refine(stretch, line, track, pitch)
        comparison = Comparison.along(line, query, stretch)
        evidence = discount_repetition(comparison.weigh(), comparison, stretch)
        return SoundTrace(line.offset, line.speed, evidence, comparison.agreement())

    def _refine(self, stretch: Stretch, line: Line, track: int, pitch: float) -> tuple[Line, Detail]:
        """The line to a tick. If the pitch may have followed the speed, that pitch is tried as well."""
        pitches = {pitch}
        if abs(np.log(line.speed / pitch)) < 2 * SPEED_STEP:
            pitches.add(_snap(line.speed, _FINE_PITCH))
        tried = [
            (*align(query, stretch, line, slack=_FINE_SLACK, drift=_FINE_DRIFT, stride=1), query)
            for query in (self._detail(track, each) for each in sorted(pitches))
        ]
        return max(tried, key=itemgetter(0))[1:]

    def _read(self, ref: int, start: float, stop: float) -> list[Stretch]:
        """Every track of a reference between those seconds."""
        first, last = (
            max(int(start * ROW_RATE), 0),
            int(min(stop, self._collection.durations[ref]) * ROW_RATE) + 1,
        )
        stretches = []
        for track in count() if first < last else ():
            rows = read_rows(self._collection, sequence_name(track), ref, first, last, rate=ROW_RATE)
            if rows is None:
                break
            stretches.append(Stretch(first, rows))
        return stretches

    def _detail(self, track: int, pitch: float) -> Detail:
        if (track, pitch) not in self._details:
            self._details[track, pitch] = query_detail(self._tracks[track], self._bank, pitch)
        return self._details[track, pitch]


def _snap(pitch: float, step: float) -> float:
    """The nearest pitch on a logarithmic grid, so that few are ever computed."""
    return float(np.exp(round(np.log(pitch) / step) * step))
