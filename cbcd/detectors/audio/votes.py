"""Looking a query's hashes up, and voting on offsets (Uchida et al., section 4)."""

from collections.abc import Sequence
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
"""Of the offset histogram: a few ticks, so that a copy whose speed is a little off stays in its bin."""

_PIECES = 16
"""Lines for one reference and speed, as a copy cut into pieces needs."""

_MOST_WRONG, _VOTE_PER_BIT = 10, 0.5
"""A hit with that many of its payload's 32 bits wrong has one vote, and each bit fewer adds so much.
Chance hits come this near a few times in a hundred."""

_HITS_PER_PROBE = 2
"""In a large index only the nearest hits vote, so that voting takes no longer than in a small one."""

_SPEED_STRIDE = 3
"""At another pitch only every third frame is looked up, to keep all speeds as cheap as the plain one."""

_OTHER_SPEED_HITS, _OTHER_SPEED_VOTES = 2, 7.0
"""The postings and votes that a lead needs at a speed other than 1, since so many speeds are tried."""

_ONES = np.bitwise_count(np.arange(256, dtype=np.uint8))


@dataclass(frozen=True)
class Lead:
    """A line that hits agree on, with their query ``times`` and ``votes``, and their track and pitch."""

    ref: int
    offset: float
    speed: float
    track: int
    pitch: float
    times: np.ndarray
    votes: np.ndarray

    @property
    def score(self) -> float:
        return float(self.votes.sum())


def find_leads(
    tracks: Sequence[Spectrogram], tables: Sequence[PostingTable], layout: Layout, settings: AudioSettings
) -> list[Lead]:
    """The leads over all tracks and speeds, best first.

    Hashes bear a change of tempo, so at the original pitch one look-up serves every speed. A copy whose
    pitch changed with its speed is looked up once for each.
    """
    steps = range(1, round(np.log(settings.max_speed) / SPEED_STEP) + 1)
    speeds = [1.0, *(float(np.exp(sign * step * SPEED_STEP)) for step in steps for sign in (1, -1))]
    leads = []
    for track, spectrogram in enumerate(tracks):
        frames = np.flatnonzero(spectrogram.live)
        for pitch in speeds if len(frames) else ():
            hashes = Hashes(
                spectrogram.levels(layout.bank, context=settings.context_seconds, pitch=pitch), layout
            )
            if pitch == 1:
                probes = hashes.probes(frames, assignments=settings.assignments, speed=pitch)
            else:
                probes = hashes.probes(
                    frames[::_SPEED_STRIDE], assignments=settings.speed_assignments, speed=pitch
                )
            hits = _look_up(probes, tables, settings.stop_limit)
            # Speed 1 votes apart, or a line slanting across two pieces of a cut copy would take their hits.
            leads += _leads(hits, track, pitch, [pitch], settings.candidates)
            if pitch == 1 and speeds[1:]:
                leads += _leads(hits, track, pitch, speeds[1:], settings.candidates)
    return sorted(leads, key=lambda lead: -lead.score)


@dataclass(frozen=True)
class _Hits:
    refs: np.ndarray
    query_ticks: np.ndarray
    ref_ticks: np.ndarray
    votes: np.ndarray


def _look_up(probes: Probes, tables: Sequence[PostingTable], limit: int) -> _Hits:
    assignments, width = probes.keys.shape[1], probes.checks.shape[1]
    lists = find_lists(tables, probes.keys.ravel(), limit=limit)
    found = [
        _near(ranges, table.payload, probes.checks, assignments)
        for table, ranges in zip(tables, lists, strict=True)
    ]
    hits, rows = resolve(tables, found, width=width)
    wrong = rows[:, 2]
    crowded = np.cumsum(np.bincount(wrong, minlength=1)) > _HITS_PER_PROBE * len(probes.keys)
    kept = np.flatnonzero(~crowded[wrong] | (wrong == 0))
    votes = 1 + (_MOST_WRONG - wrong[kept]) * (_VOTE_PER_BIT if width else 0.0)
    return _Hits(hits.refs[kept], probes.frames[hits.rows[kept]], hits.ticks[kept], votes)


def _leads(hits: _Hits, track: int, pitch: float, speeds: list[float], top: int) -> list[Lead]:
    times, least = hits.query_ticks / TICKS, 0 if speeds == [1] else _OTHER_SPEED_VOTES
    peaks = vote(
        hits.refs,
        times,
        hits.ref_ticks / TICKS,
        hits.votes,
        bin_seconds=_BIN_SECONDS,
        top=top,
        per_ref=_PIECES,
        speeds=speeds,
        least=least,
    )
    leads = []
    for peak in peaks:
        # Neighbouring frames find the same posting, which votes once, through its nearest hit.
        members = peak.members[np.lexsort((times[peak.members], -hits.votes[peak.members]))]
        members = members[np.unique(hits.ref_ticks[members], return_index=True)[1]]
        lead = Lead(peak.ref, peak.offset, peak.speed, track, pitch, times[members], hits.votes[members])
        if lead.speed == 1 or (len(members) >= _OTHER_SPEED_HITS and lead.score >= _OTHER_SPEED_VOTES):
            leads.append(lead)
    return leads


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
