import numpy as np
import pytest

from cbcd.core.errors import UsageError
from cbcd.edits import synthetic
from cbcd.edits.sound import EDITS, change_speed, edit_sound
from tests.edits.signals import best_match

RATE = 16_000
SOUND = synthetic.sound(1, 3)


def edit(sound, name, speech=None):
    return edit_sound(sound, name, rng=np.random.default_rng(0), sample_rate=RATE, speech=speech)


def tone(hertz, level=0.3):
    return (level * np.sin(2 * np.pi * hertz * np.arange(2 * RATE) / RATE)).astype(np.float32)


def loudness(sound):
    """Of each hundredth of a second."""
    return sound[: len(sound) // 160 * 160].reshape(-1, 160).std(axis=1)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_keeps_length_timing_and_range(name):
    edited = edit(SOUND, name, speech=synthetic.speech(2, 1) / 4)
    assert (edited.shape, edited.dtype) == (SOUND.shape, np.float32)
    assert np.array_equal(edited, SOUND) == (name == "A1")
    assert np.abs(edited).max() <= 1
    part = loudness(edited)[50:250]
    assert best_match(part - part.mean(), loudness(SOUND))[0] == 50


@pytest.mark.parametrize("hertz", [100, 7000])
def test_the_band_limit_removes_what_lies_outside(hertz):
    spectrum = np.abs(np.fft.rfft(edit(tone(hertz) + tone(1200), "A4")))
    assert spectrum[2 * hertz] < spectrum[2 * 1200] / 30


@pytest.mark.parametrize("name", ["A3", "A4", "A6", "A7"])
def test_companding_narrows_the_dynamic_range(name):
    quiet, loud = (edit(tone(1200, level), name, np.zeros(1, np.float32)).std() for level in (0.005, 0.5))
    assert 1 < loud / quiet < 30


def test_speech_is_added_at_the_stated_level():
    speech = synthetic.speech(2, 3) / 4
    added = edit(SOUND, "A5", speech) - SOUND
    assert np.corrcoef(added, speech)[0, 1] > 0.999
    assert 0.6 <= added.std() / speech.std() <= 1.6


@pytest.mark.parametrize("speed", [0.8, 1.25])
@pytest.mark.parametrize("keep_pitch", [False, True])
def test_speed_changes_the_length_and_on_request_not_the_pitch(speed, keep_pitch):
    changed = change_speed(tone(1000), speed, sample_rate=RATE, keep_pitch=keep_pitch)
    assert len(changed) == 2 * RATE / speed
    hertz = np.argmax(np.abs(np.fft.rfft(changed))) * RATE / len(changed)
    assert hertz == pytest.approx(1000 if keep_pitch else 1000 * speed, abs=2)


def test_an_unknown_edit_is_named():
    with pytest.raises(UsageError, match=r"'A8'.*A7"):
        edit(SOUND, "A8")
