"""Generated sounds that tempt a matcher, and a small rig that indexes and searches sound alone."""

import numpy as np
from scipy import signal

from cbcd.core.chunk import Chunk
from cbcd.core.model import PACKAGED
from cbcd.core.settings import Settings
from cbcd.core.timeline import FPS, REF_CHUNK, REF_OVERLAP
from cbcd.core.timeline import SAMPLE_RATE as RATE
from cbcd.detectors import load_detector
from cbcd.edits import synthetic
from cbcd.store.memory import collect

CONVINCING = 40
"""Nats that a clean two-second copy must exceed."""


def programme(seed, seconds):
    return synthetic.sound(seed, seconds, sample_rate=RATE)


def cut(sound, start, stop):
    return sound[round(start * RATE) : round(stop * RATE)]


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def noise(seed, seconds, level=0.1):
    return level * np.random.default_rng(seed).standard_normal(round(seconds * RATE))


def tones(hertz, seconds, *, harmonics=1):
    time = np.arange(round(seconds * RATE)) / RATE
    partials = [(each * n, n) for each in hertz for n in range(1, harmonics + 1) if each * n < RATE / 2]
    return 0.3 / len(hertz) * sum(np.sin(2 * np.pi * each * time) / n for each, n in partials)


def song(seed, seconds, *, drums=0.3):
    """A tune of its own over the drum loop that all songs share, sample for sample, at 120 beats a minute."""
    rng, time = np.random.default_rng(seed), np.arange(RATE // 4) / RATE
    kick = np.sin(2 * np.pi * 160 * time * np.exp(-3 * time)) * np.exp(-18 * time)
    snare, hat = (
        noise(1, 0.25, 0.5) * np.exp(-20 * time),
        np.diff(noise(2, 0.25, 0.2), prepend=0) * np.exp(-50 * time),
    )
    loop = np.concatenate([kick + hat, hat, snare + hat, hat])
    notes = 220 * 2 ** (rng.integers(24, size=round(seconds * 4)) / 12 + rng.random() / 12)
    tune = np.concatenate([tones([note], 0.25, harmonics=5) * np.exp(-4 * time) for note in notes])
    return tune + drums * np.resize(loop, len(tune))


def in_a_room(sound, seed):
    """Through a small loudspeaker, with an echo as strong as the direct sound that lasts 0.4 s, and noise."""
    echo = noise(seed, 0.4) * np.logspace(0, -3, round(0.4 * RATE))
    response = np.append(1, echo / np.linalg.norm(echo))
    played = signal.sosfilt(signal.butter(2, 300, "high", fs=RATE, output="sos"), np.tanh(2 * sound) / 4)
    heard = signal.fftconvolve(played, response)[: len(sound)]
    return heard + noise(seed + 1, len(sound) / RATE, heard.std() / 10)


def chunk_of(*tracks, start=0, seconds=None):
    sounds = tuple(np.asarray(track, np.float32) for track in tracks)
    seconds = seconds or max(map(len, sounds), default=0) / RATE
    return Chunk(start, seconds, np.zeros((0, 1, 1), np.uint8), sounds)


def best_run(evidence):
    """Nats, start and end of the run with the largest sum, by trying every one."""
    sums = np.cumsum(np.append(0, evidence))
    runs = np.triu(sums[None, :] - sums[:, None])
    first, last = np.unravel_index(runs.argmax(), runs.shape)
    return runs[first, last], first / FPS, last / FPS


class Rig:
    """An index of ``{id: sound, or a tuple of tracks}``."""

    def __init__(self, references, **config):
        self.detector = load_detector("audio", PACKAGED, Settings().with_config(config))
        self.fingerprints = {name: self._fingerprints(sound) for name, sound in references.items()}
        self.collection = collect(self.fingerprints)

    def _fingerprints(self, sound):
        tracks = sound if isinstance(sound, tuple) else (sound,)
        seconds = max(map(len, tracks), default=RATE) / RATE
        return [
            self.detector.fingerprint(
                chunk_of(
                    *(cut(track, start, start + REF_CHUNK + REF_OVERLAP) for track in tracks),
                    start=start,
                    seconds=min(REF_CHUNK, seconds - start),
                )
            )
            for start in range(0, int(np.ceil(seconds)), REF_CHUNK)
        ]

    def search(self, *tracks):
        return self.detector.search(chunk_of(*tracks), [], self.collection)

    def traces(self, *tracks, nats):
        """``(reference id, trace)`` of each candidate whose best run exceeds ``nats``, best first."""
        findings = self.search(*tracks)
        traces = [
            (
                self.collection.ids[each.ref],
                findings.compare_sound(each.ref, each.offset, each.speed, slack=0.05),
            )
            for each in findings.candidates
        ]
        return [(name, trace) for name, trace in traces if best_run(trace.evidence)[0] > nats]
