import numpy as np
import pytest

from cbcd.edits import synthetic
from cbcd.edits.sound import edit_sound
from cbcd.media.read import read_clip
from tests.detectors.audio.sounds import CONVINCING, RATE, Rig, best_run, cut, noise, silence, song, tones

STEADY = {
    "silence": silence(8),
    "dither": np.round(noise(0, 8, 0.5)) / 2**15,
    "hum": tones([50], 8, harmonics=30),
    "tone": tones([440], 8),
    "chord": tones([261.63, 329.63, 392], 8, harmonics=15),
    "beating chord": tones([65.41, 98, 130.81, 164.81, 233.08], 8, harmonics=30),
}


def strongest(reference, query, **config):
    """The most nats of any candidate, or of the line that a picture detector might ask about."""
    rig = Rig({"reference": reference}, **config)
    traces = [trace for _, trace in rig.traces(query, nats=0)]
    traces.append(rig.search(query).compare_sound(0, 0, 1, slack=0.5))
    return max(best_run(trace.evidence)[0] for trace in traces)


def as_mp3(sound):
    return edit_sound(sound.astype(np.float32), "A2", rng=np.random.default_rng(0), sample_rate=RATE)


def out_of_silence(speech):
    starts = np.arange(0, len(speech) / RATE - 1, 0.8)
    return np.concatenate([np.append(silence(0.5), cut(speech, start, start + 0.4)) for start in starts])


@pytest.mark.parametrize("name", STEADY)
def test_steady_sound_is_neither_stored_nor_searched(name):
    rig = Rig({name: STEADY[name]})
    findings = rig.search(STEADY[name])
    assert len(rig.fingerprints[name][0].postings["audio"].keys) == 0
    assert findings.candidates == []
    assert not findings.searchable.any()


@pytest.mark.parametrize("name", STEADY)
def test_steady_sound_does_not_match_itself_through_a_codec_or_noise(name):
    sound = np.concatenate([silence(1), STEADY[name], silence(1)])
    assert strongest(as_mp3(sound), as_mp3(sound)) < 20
    assert strongest(sound + noise(1, 10, 0.01), sound + noise(2, 10, 0.01)) < 20


@pytest.mark.parametrize("level", [0, 0.01, 0.026, 0.04])
@pytest.mark.parametrize("skip_steady", [True, False])
@pytest.mark.parametrize("name", ["chord", "beating chord"])
def test_a_chord_that_is_stored_still_does_not_match_itself(name, skip_steady, level):
    """Enough noise hides that a chord is held, while its beats can still be heard."""
    noisy = (STEADY[name] + noise(seed, 8, level) for seed in (1, 2))
    assert strongest(*noisy, audio={"skip_steady": skip_steady}) < 20


def test_a_beep_every_second_does_not_match_itself():
    beeps = as_mp3(np.tile(np.append(tones([1000], 0.3), silence(0.7)), 12))
    assert strongest(beeps, beeps) < 20


def test_static_does_not_match_other_static():
    assert strongest(noise(1, 60), noise(2, 45)) < 20


@pytest.mark.parametrize("prepare", [np.asarray, out_of_silence])
def test_one_generated_voice_saying_other_things_does_not_match(prepare):
    voice = synthetic.speech(1, 80, sample_rate=RATE)
    assert strongest(prepare(cut(voice, 0, 40)), prepare(cut(voice, 41, 80))) < 20


@pytest.mark.parametrize("prepare", [np.asarray, out_of_silence])
def test_one_real_speaker_saying_other_words_does_not_match(shared, prepare):
    voice = read_clip(shared / "footage/speech/speech0.m4a", fps=1, side=32, sample_rate=RATE).sound
    assert strongest(prepare(cut(voice, 0, 33)), prepare(cut(voice, 34, 66))) < 20


@pytest.mark.parametrize("drums", [0.1, 0.3, 1])
@pytest.mark.parametrize("seed", [1, 3, 5])
def test_another_tune_over_the_same_drum_loop_does_not_match(seed, drums):
    assert strongest(song(seed, 30, drums=drums), song(seed + 1, 30, drums=drums)) < CONVINCING
