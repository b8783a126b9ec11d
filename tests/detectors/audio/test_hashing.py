from itertools import combinations

import numpy as np
import pytest
from scipy import signal

from cbcd.core.model import PACKAGED, load_part
from cbcd.detectors.audio.hashing import Hashes, Layout
from cbcd.detectors.audio.spectrum import BANK_HERTZ, analyse
from eval.papers.audio import PAPER_HASH
from tests.detectors.audio.sounds import RATE, Rig, cut, noise, programme, silence, tones

MODEL = load_part(PACKAGED, "audio")


def spectrogram(sound, frame_seconds=0.0512):
    return analyse(sound, steps=len(sound) // 1000, frame_seconds=frame_seconds, skip_steady=True)


def test_the_papers_hash_is_equation_1_of_every_frame():
    sound = programme(1, 2) + noise(1, 2, 0.01)
    postings = Rig({"a": sound}, audio=PAPER_HASH).fingerprints["a"][0].postings["audio"]

    hertz, _, spectra = signal.stft(sound, RATE, np.hanning(256), 256, noverlap=156, nfft=512)
    edges = 700 * ((1 + 5000 / 700) ** (np.arange(17) / 16) - 1)
    energy = np.array([np.interp(hertz, edges[m : m + 3], [0, 1, 0]) for m in range(15)]) @ abs(spectra) ** 2
    expected = np.array([energy[first] > energy[second] for first, second in MODEL["paper_pairs"]]).T[:200]

    assert postings.ticks.tolist() == list(range(200))
    assert postings.keys.max() < 2**22
    assert postings.payload.shape == (200, 0)
    # The stored bank is sampled every 5 Hz, which turns a few near ties.
    assert np.mean((postings.keys[:, None] >> np.arange(22) & 1) == expected) > 0.995


def test_the_papers_settings_find_an_excerpt_by_votes_alone():
    rig = Rig(
        {name: programme(seed, 12) for seed, name in enumerate("abc")},
        audio=PAPER_HASH,
        verify={"enabled": False},
    )
    best, second, *_ = rig.search(cut(programme(1, 12), 4.303, 9) + noise(0, 4.697, 0.002)).candidates
    assert (best.ref, best.speed) == (1, 1)
    assert best.offset == pytest.approx(4.303, abs=0.02)
    assert best.score > 5 * second.score
    assert best.frame_scores.sum() == pytest.approx(best.score)


@pytest.mark.parametrize("assignments", [1, 2, 7, 32])
def test_assignments_flip_the_least_reliable_bits(assignments):
    levels = np.random.default_rng(0).standard_normal((20, 15)).astype(np.float32)
    layout = Layout.named("paper", MODEL)
    keys = Hashes(levels, layout).probes(np.arange(20), assignments=assignments, speed=1).keys
    costs = sorted(sum(ranks) for size in range(5) for ranks in combinations(range(1, 23), size))

    for frame, row in zip(levels, keys, strict=True):
        differences = frame[layout.pairs[0, :, 0]] - frame[layout.pairs[0, :, 1]]
        flipped = (row[:, None] >> np.arange(22) & 1) != (differences > 0)
        assert len(set(row)) == assignments
        assert (flipped @ (np.abs(differences).argsort().argsort() + 1)).tolist() == costs[:assignments]


def test_levels_lose_the_mean_of_the_live_frames_around_them():
    heard = spectrogram(np.concatenate([silence(0.5), programme(2, 1), silence(0.5)]))
    plain = heard.levels(MODEL["zone_bank"], context=0)
    expected = np.zeros_like(plain)
    for frame in np.flatnonzero(heard.live):
        around = slice(max(frame - 20, 0), frame + 21)
        expected[frame] = plain[frame] - plain[around][heard.live[around]].mean(axis=0)
    assert 90 < heard.live.sum() < 110
    np.testing.assert_allclose(heard.levels(MODEL["zone_bank"], context=0.4), expected, atol=1e-4)


@pytest.mark.parametrize("pitch", [0.8, 1, 1.25])
def test_a_shifted_tone_falls_in_the_band_of_its_original(pitch):
    bank = MODEL["detail_bank"]
    levels = spectrogram(tones([2000 * pitch], 1)).levels(bank, context=0, pitch=pitch)
    assert levels[50].argmax() == bank[:, 2000 // BANK_HERTZ].argmax()


def test_a_chunk_stores_only_the_seconds_it_owns_within_3_mb_an_hour():
    first, second = Rig({"a": noise(3, 61.5)}).fingerprints["a"]
    postings, rows = first.postings["audio"], first.sequences["audio.track0"]
    assert 5980 < postings.ticks.max() < 6000
    assert (len(rows), len(second.sequences["audio.track0"])) == (3000, 75)
    assert 60 * (len(postings.keys) * 8.3 + postings.payload.nbytes + rows.nbytes) < 3e6
