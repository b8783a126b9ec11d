import numpy as np
import pytest

from cbcd.core.model import PACKAGED, load_part
from cbcd.core.timeline import Line
from cbcd.detectors.audio import evidence
from cbcd.detectors.audio.alignment import Stretch, align
from cbcd.detectors.audio.detail import Detail, query_detail
from cbcd.detectors.audio.spectrum import analyse
from cbcd.edits.sound import change_speed
from tests.detectors.audio.sounds import CONVINCING, RATE, Rig, best_run, cut, noise, programme, silence

SOUND = programme(1, 50)


@pytest.fixture(scope="module")
def rig():
    return Rig(
        {"a": SOUND, "gap": np.concatenate([cut(SOUND, 0, 2), silence(2), cut(SOUND, 4, 6)]), "mute": ()}
    )


def words(seed, count):
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


@pytest.mark.parametrize("keep_pitch", [False, True])
@pytest.mark.parametrize(("speed", "guess"), [(1, 1), (1, 1.018), (1.015, 1), (0.84, 0.855), (1.2, 1.18)])
def test_a_loose_line_from_the_picture_is_refined(rig, speed, guess, keep_pitch):
    query = change_speed(cut(SOUND, 10, 40), speed, sample_rate=RATE, keep_pitch=keep_pitch)
    trace = rig.search(query).compare_sound(0, 10.4 + (speed - guess) * 12, guess, slack=0.5)
    assert trace.speed == pytest.approx(speed, abs=0.001)
    assert trace.offset == pytest.approx(10, abs=0.05)
    assert np.mean(trace.evidence > 1) > 0.9


def test_unrelated_sound_counts_against_a_line(rig):
    findings = rig.search(programme(2, 20))
    traces = [findings.compare_sound(0, offset, 1, slack=0.5) for offset in range(30)]
    assert max(trace.evidence.mean() for trace in traces) < -0.15
    assert np.mean([np.nanmean(trace.agreement) for trace in traces]) == pytest.approx(0.5, abs=0.02)


def test_silence_and_what_lies_outside_the_reference_count_for_nothing(rig):
    trace = rig.search(cut(SOUND, 0, 8)).compare_sound(1, 0, 1, slack=0.1)
    unheard, heard = np.r_[21:39, 61:80], np.r_[1:18, 42:58]
    assert not trace.evidence[unheard].any()
    assert np.isnan(trace.agreement[unheard]).all()
    assert trace.evidence[heard].min() > 2
    assert trace.agreement[heard].mean() > 0.95


def test_a_shared_fifth_of_a_second_proves_little(rig):
    query = np.concatenate([silence(1), cut(SOUND, 5, 5.2), programme(2, 3)])
    assert 3 < best_run(rig.search(query).compare_sound(0, 4, 1, slack=0.1).evidence)[0] < 20


@pytest.mark.parametrize(("ref", "offset"), [(2, 0), (0, 500), (0, -500)])
def test_no_reference_sound_along_the_line_gives_none(rig, ref, offset):
    assert rig.search(cut(SOUND, 0, 3)).compare_sound(ref, offset, 1, slack=0.5) is None


@pytest.mark.parametrize("true", [Line(3.17, 1.0), Line(2.9, 1.0125), Line(3.3, 0.99)])
def test_alignment_recovers_a_line_planted_in_random_bits(true):
    ref, bits = Stretch(200, words(1, 800)), words(2, 2000)
    bits[ref.frames(true)] = ref.rows
    query = Detail(bits, words(3, 2000), words(4, 2000))
    _, found = align(query, ref, Line(3.1, 1.0), slack=0.3, drift=0.02, stride=1)
    assert np.abs(ref.frames(found) - ref.frames(true)).max() <= 1


def test_agreement_is_the_share_of_sure_bits_that_are_equal():
    ref, line = Stretch(0, words(1, 60)), Line(0.1, 1.0)
    query = Detail(words(2, 100), words(3, 100), words(4, 100))
    equal, counted = np.zeros(10), np.zeros(10)
    for frame in range(0, 100, 2):
        sure = int(query.sure[frame])
        equal[frame // 10] += (~int(query.bits[frame] ^ ref.rows[frame // 2 + 5]) & sure).bit_count()
        counted[frame // 10] += sure.bit_count()
    np.testing.assert_allclose(evidence.Comparison.along(line, query, ref).agreement(), equal / counted, 1e-5)


def test_evidence_of_unrelated_sound_is_no_more_than_a_likelihood_ratio_allows(rig):
    findings = rig.search(programme(3, 20))
    traces = [findings.compare_sound(0, offset, 1, slack=0) for offset in np.arange(0, 30, 0.3)]
    assert np.exp([trace.evidence for trace in traces]).mean() < 1


def test_a_faint_copy_adds_up_over_its_whole_length():
    faint = noise(1, 20)
    query = np.concatenate([silence(3), cut(faint, 3, 17), silence(3)]) + noise(2, 20, 0.17)
    nats, start, end = best_run(Rig({"a": faint}).search(query).compare_sound(0, 0, 1, slack=0).evidence)
    assert nats > CONVINCING
    assert (start, end) == pytest.approx((3, 17), abs=1)


def test_the_pauses_of_a_loud_sound_are_quiet():
    query = noise(1, 6, 0.01) + np.concatenate([noise(2, 2), silence(1), noise(3, 3)])
    spectrogram = analyse(query, steps=60, frame_seconds=0.0512, skip_steady=True)
    quiet = query_detail(spectrogram, load_part(PACKAGED, "audio")["detail_bank"], 1.0).quiet
    assert np.bitwise_count(quiet[205:295]).mean() > 60
    assert not quiet[np.r_[:195, 305:595]].any()
