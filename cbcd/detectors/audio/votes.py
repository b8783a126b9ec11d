"""Looking a query's hashes up, and voting on offsets as the picture detectors do (Uchida et al., section 4)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.fingerprints import PostingTable
from cbcd.core.kernels import kernel
from cbcd.core.settings.audio import AudioSettings
from cbcd.core.timeline import TICKS
from cbcd.detectors.audio.hashing import Hashes, Layout, Probes
from cbcd.detectors.audio.spectrum import Spectrogram
from cbcd.detectors.postings import find_lists, resolve
from cbcd.detectors.voting import vote

SPEED_STEP = 0.03
"""Between the speeds tried, as a natural logarithm. The hash bears half of it as an error in pitch."""

_BIN_SECONDS = 0.03
_MOST_WRONG = 10
"""Of a payload's 32 bits. Chance hits come this near a few times in a hundred."""

_WEIGHTS = 1 + (_MOST_WRONG - np.arange(_MOST_WRONG + 1)) * 0.5
"""A hit's vote, by its wrong payload bits."""

_SPEED_STRIDE = 3
"""At another pitch only every third frame is looked up, to keep all speeds as cheap as the plain one."""

_TEMPO_DELAYS = (0.87, 1.15)
"""Speeds at which the hash's frames are spaced for copies that keep their pitch, besides 1."""

_ONES = np.bitwise_count(np.arange(256, dtype=np.uint8))


@dataclass(frozen=True)
class Lead:
    """A line that hits agree on: their query ``times`` and ``weights``, and the track and pitch they came from."""

    ref: int
    offset: float
    speed: float
    track: int
    pitch: float
    times: np.ndarray
    weights: np.ndarray

    @property
    def score(self) -> float:
        return float(self.weights.sum())


def find_leads(
    tracks: Sequence[Spectrogram],
    tables: Sequence[PostingTable],
    layout: Layout,
    settings: AudioSettings,
    top: int,
) -> list[Lead]:
    """The ``top`` leads over all tracks and speeds, best first."""
    leads = []
    for track, spectrogram in enumerate(tracks):
        for pitch, speeds, probes in _trials(spectrogram, layout, settings):
            refs, frames, ticks, weights = np.concatenate(
                [_hits(each, tables, settings.stop_limit) for each in probes], axis=1
            )
            refs, frames, ticks = refs.astype(int), frames.astype(int), ticks.astype(int)
            peaks = vote(
                refs,
                frames / TICKS,
                ticks / TICKS,
                weights,
                bin_seconds=_BIN_SECONDS,
                top=top if pitch == 1 else 3,
                speeds=speeds,
            )
            for peak in peaks:
                # Neighbouring frames find the same posting, which should vote once.
                members = peak.members[np.lexsort((frames[peak.members], -weights[peak.members]))]
                members = members[np.unique(ticks[members], return_index=True)[1]]
                leads.append(
                    Lead(
                        peak.ref,
                        peak.offset,
                        peak.speed,
                        track,
                        pitch,
                        frames[members] / TICKS,
                        weights[members],
                    )
                )
    return sorted(leads, key=lambda lead: -lead.score)[:top]


def _trials(
    spectrogram: Spectrogram, layout: Layout, settings: AudioSettings
) -> Iterator[tuple[float, list[float], list[Probes]]]:
    """Each pitch to try, with the speeds that go with it and its keys."""
    frames = np.flatnonzero(spectrogram.live)
    if not len(frames):
        return
    reach = np.log(settings.max_speed)
    count = int(np.ceil(reach / SPEED_STEP - 0.5))
    others = [float(np.exp(sign * step * SPEED_STEP)) for step in range(1, count + 1) for sign in (1, -1)]
    few = settings.speed_assignments

    hashes = Hashes(spectrogram.levels(layout.bank, context=settings.context_seconds), layout)
    probes = [hashes.probes(frames, assignments=settings.assignments, speed=1.0)]
    yield 1.0, [1.0, *others], probes
    for speed in others:
        hashes = Hashes(
            spectrogram.levels(layout.bank, context=settings.context_seconds, pitch=speed), layout
        )
        yield speed, [speed], [hashes.probes(frames[::_SPEED_STRIDE], assignments=few, speed=speed)]


def _hits(probes: Probes, tables: Sequence[PostingTable], limit: int) -> np.ndarray:
    """Rows of references, query frames, reference ticks and weights."""
    assignments, width = probes.keys.shape[1], probes.checks.shape[1]
    lists = find_lists(tables, probes.keys.ravel(), limit=limit)
    found = [
        _near(ranges, table.payload, probes.checks, assignments)
        for table, ranges in zip(tables, lists, strict=True)
    ]
    hits, rows = resolve(tables, found, width=width)
    weights = _WEIGHTS[rows[:, 2]] if width else np.ones(len(rows))
    return np.stack([hits.refs, probes.frames[hits.rows], hits.ticks, weights])


@kernel("i8[:,:] u1[:,:] u1[:,:] i8")
def _near(ranges: np.ndarray, payload: np.ndarray, checks: np.ndarray, assignments: int) -> np.ndarray:
    """Rows of (probe, posting, wrong bits) for the listed postings whose payload is near their probe's."""
    total = count = 0
    for key in range(len(ranges)):
        total += ranges[key, 1] - ranges[key, 0]
    found = np.empty((total, 3), np.int64)
    for probe in range(len(checks)):
        for key in range(probe * assignments, (probe + 1) * assignments):
            for posting in range(ranges[key, 0], min(ranges[key, 1], len(payload))):
                wrong = 0
                for byte in range(min(checks.shape[1], payload.shape[1])):
                    wrong += _ONES[payload[posting, byte] ^ checks[probe, byte]]
                found[count, 0], found[count, 1], found[count, 2] = probe, posting, wrong
                count += wrong <= _MOST_WRONG
    return found[:count]
