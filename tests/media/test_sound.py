import av
import numpy as np
import pytest

from cbcd.core.timeline import SAMPLE_RATE
from cbcd.media.read import read_clip
from tests.media.clips import Recording, heard, noise, read_whole, steady


def sound_file(path, spans, *args, **options):
    with Recording(path) as recording:
        recording.sound(spans, *args, **options)
    return path


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.m4a", "aac", 44_100),
        ("a.mp3", "libmp3lame", 22_050),
        ("a.opus", "libopus", 48_000),
        ("a.flac", "flac", 8_000),
        ("a.wav", "pcm_s24le", 96_000),
        ("a.wav", "pcm_f32le", SAMPLE_RATE),
        ("a.aiff", "pcm_s16be", 11_025),
    ],
)
def test_sound_keeps_its_time_and_level(tmp_path, name, codec, rate):
    frames, (sound,) = read_whole(sound_file(tmp_path / name, [(0, 4)], codec, rate=rate))
    assert len(frames) == 0
    assert len(sound) / SAMPLE_RATE == pytest.approx(4, abs=0.03)
    lags = [at - heard(sound, at) for at in (0.1, 2.9, 3.6)]
    assert np.ptp(lags) < 0.0002
    assert abs(lags[0]) < (0.03 if name == "a.mp3" else 0.0005)  # PyAV 19 writes a shorter delay than LAME's.
    assert sound.std() == pytest.approx(0.1, rel=0.15)


def test_resampling_leaves_no_seams(tmp_path):
    _, (sound,) = read_whole(sound_file(tmp_path / "a.wav", [(0, 7)], "pcm_f32le", rate=44_100))
    assert np.abs(sound - noise(SAMPLE_RATE)[: len(sound)])[100:-100].max() < 0.002


@pytest.mark.parametrize("pitch", [5600, 7000, 12_000])
def test_high_sound_does_not_fold_down(tmp_path, pitch):
    tone = 0.5 * np.sin(2 * np.pi * pitch * np.arange(48_000) / 48_000)
    _, (sound,) = read_whole(sound_file(tmp_path / "a.wav", [(0, 1)], "pcm_f32le", rate=48_000, samples=tone))
    assert np.abs(sound[200:-200]).max() < 0.5 * 10 ** (-55 / 20)


@pytest.mark.parametrize(
    ("layout", "gains"),
    [
        ("stereo", (1, 1)),
        ("stereo", (1, -1)),
        ("stereo", (1, -0.8)),
        ("stereo", (0, 1)),
        ("5.1", (0, 0, 1, 0, 0, 0)),
        ("7.1", (1, 1, 0, 0, 0, 0, 0, 0)),
    ],
)
def test_every_layout_gives_the_programme(tmp_path, layout, gains):
    _, (sound,) = read_whole(
        sound_file(tmp_path / "a.wav", [(0, 3)], "pcm_s16le", layout=layout, gains=gains)
    )
    assert np.corrcoef(sound, noise(SAMPLE_RATE)[: len(sound)])[0, 1] > 0.999
    assert sound.std() > 0.025


def test_late_sound_and_gaps_are_silence(tmp_path):
    with Recording(tmp_path / "a.mkv") as recording:
        recording.picture(steady(10))
        recording.sound([(1.5, 2.5), (2.52, 4), (8, 9)], "pcm_s16le")
    frames, (sound,) = read_whole(tmp_path / "a.mkv")
    assert (len(frames), len(sound)) == (100, pytest.approx(90_000, abs=10))
    assert not sound[:14_900].any() and not sound[40_100:79_900].any()
    assert [heard(sound, at) for at in (1.5, 3.5, 8)] == pytest.approx([1.5, 3.5, 8], abs=0.002)


def test_jittering_timestamps_do_not_tear_the_sound(tmp_path):
    plain = sound_file(tmp_path / "a.mkv", [(0, 4)], "pcm_s16le")
    with av.open(plain) as source, av.open(tmp_path / "b.mkv", "w") as target:
        stream = target.add_stream_from_template(source.streams[0])
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.pts = packet.dts = packet.pts + (0, 45, -10, 30)[number % 4]
            packet.stream = stream
            target.mux(packet)
    assert np.array_equal(read_whole(tmp_path / "b.mkv")[1][0], read_whole(plain)[1][0])


def test_rate_and_layout_may_change(tmp_path):
    first = sound_file(tmp_path / "a.ts", [(0, 2.016)], "mp2", rate=48_000, shift=1)
    options = {"rate": 32_000, "layout": "stereo", "gains": (1, 1), "shift": 1}
    second = sound_file(tmp_path / "b.ts", [(2.5, 5)], "mp2", **options)
    (tmp_path / "c.ts").write_bytes(first.read_bytes() + second.read_bytes())
    _, (sound,) = read_whole(tmp_path / "c.ts")
    assert heard(sound, 4) - heard(sound, 1) == pytest.approx(3, abs=0.002)


def test_every_track_is_read_and_a_clip_takes_the_first(tmp_path):
    with Recording(tmp_path / "a.mp4") as recording:
        recording.sound([(0, 1)], seed=1)
        recording.sound([(0, 5)], seed=2)
    _, (short, long) = read_whole(tmp_path / "a.mp4")
    assert (heard(short, 0.5, seed=1), heard(long, 4, seed=2)) == (0.5, 4)
    assert np.array_equal(
        read_clip(tmp_path / "a.mp4", fps=10, side=32, sample_rate=SAMPLE_RATE).sound, short
    )


def test_samples_are_finite_and_in_range(tmp_path):
    samples = np.tile([np.nan, np.inf, 50, 50, 50, 50], 2000)
    _, (sound,) = read_whole(sound_file(tmp_path / "a.wav", [(0, 0.7)], "pcm_f32le", samples=samples))
    assert np.abs(sound).max() == 1
