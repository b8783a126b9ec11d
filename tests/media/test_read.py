import os
import tracemalloc

import numpy as np
import pytest

from cbcd.core.timeline import SAMPLE_RATE
from cbcd.media import feed
from cbcd.media.read import MediaInfo, probe, read_chunks, read_clip, read_stills
from tests.media.clips import Recording, assert_in_step, film, heard, numbers, read_whole, steady


@pytest.fixture(scope="module")
def eleven(tmp_path_factory):
    """Eleven seconds, to the sample."""
    return film(tmp_path_factory.mktemp("media") / "a.mov", 11, audio="pcm_s16le")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"seconds": 4, "overlap": 1}, [(0, 4, 50), (4, 4, 50), (8, 3, 30)]),
        ({"seconds": 5, "overlap": 1}, [(0, 5, 60), (5, 6, 60)]),
        ({"seconds": 5, "overlap": 2}, [(0, 5, 70), (5, 6, 60)]),
        ({"seconds": 11, "overlap": 0}, [(0, 11, 110)]),
        ({"seconds": 5, "overlap": 2, "stop": 10}, [(0, 5, 70), (5, 5, 60)]),
        ({"seconds": 5, "overlap": 2, "start": 10}, [(10, 1, 10)]),
        ({"seconds": 4, "overlap": 1, "start": 2, "stop": 7}, [(2, 4, 50), (6, 1, 20)]),
        ({"seconds": 4, "overlap": 1, "start": 11}, []),
        ({"seconds": 4, "overlap": 1, "start": 40}, []),
    ],
)
def test_chunks_own_each_second_once(eleven, options, expected):
    reader = read_chunks(eleven, **options)
    chunks = list(reader)
    assert [(chunk.start, round(chunk.seconds, 6), len(chunk.frames)) for chunk in chunks] == expected
    assert reader.seconds == pytest.approx(options.get("stop", 11))
    for chunk in chunks:
        assert numbers(chunk.frames)[0] == 25 * chunk.start
        assert len(chunk.sounds[0]) == len(chunk.frames) * SAMPLE_RATE // 10
        assert heard(chunk.sounds[0], 0) == chunk.start


@pytest.mark.parametrize(
    ("name", "video", "audio", "seekable"),
    [
        ("a.mp4", "libx264", "aac", True),
        ("a.mkv", "libx264", "flac", True),
        ("a.avi", "mpeg4", "libmp3lame", True),
        ("a.mxf", "mpeg2video", "pcm_s16le", True),
        ("a.ts", "libx264", "mp2", False),
    ],
)
def test_a_span_equals_the_same_chunks_of_a_whole_read(tmp_path, name, video, audio, seekable):
    with Recording(tmp_path / name) as recording:
        recording.picture(steady(10), video, g="40", bf="2")
        recording.sound([(0, 10)], audio, rate=48_000)
    assert probe(tmp_path / name).seekable == seekable
    whole = list(read_chunks(tmp_path / name, seconds=2, overlap=1))
    span = list(read_chunks(tmp_path / name, seconds=2, overlap=1, start=4, stop=8))
    for expected, chunk in zip(whole[2:4], span, strict=True):
        assert np.array_equal(chunk.frames, expected.frames)
        assert np.abs(chunk.sounds[0] - expected.sounds[0]).max() < 0.002


@pytest.mark.parametrize(("rate", "stride"), [(12, 1), (25, 1), (30, 1), (60, 2)])
def test_phases_add_the_pictures_between_the_same_frames(tmp_path, rate, stride):
    with Recording(tmp_path / "a.mp4") as recording:
        recording.picture(steady(7, rate), rate=rate, bf="2")
    plain, dense = (read_chunks(tmp_path / "a.mp4", seconds=2, overlap=1, start=2, phases=n) for n in (1, 3))
    for expected, chunk in zip(plain, dense, strict=True):
        assert np.array_equal(chunk.frames, expected.frames) and not expected.between
        shown = numbers(np.array([*chunk.frames, *chunk.between.values()]))
        times = chunk.start + np.r_[: 3 * len(chunk.frames) : 3, list(chunk.between)] / 30
        assert set(shown) >= set(range(rate * chunk.start, rate * (chunk.start + 3), stride))
        assert np.abs(shown / rate - times).max() <= 0.5 / rate + 0.001


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_span_of_sparse_reordered_frames_starts_with_the_right_picture(tmp_path, name):
    times = np.cumsum([0, *np.random.default_rng(0).choice([0.04, 0.04, 0.4, 2], 40)])
    with Recording(tmp_path / name) as recording:
        recording.picture(times, g="5")
    for start in range(int(times[-1])):
        (chunk,) = read_chunks(tmp_path / name, seconds=1, overlap=0, start=start, stop=start + 1)
        assert numbers(chunk.frames)[0] == np.searchsorted(times, start + 0.01) - 1


def test_a_span_keeps_the_sound_before_a_late_picture(tmp_path):
    with Recording(tmp_path / "a.mp4") as recording:
        recording.picture(steady(1, start=6))
        recording.sound([(0, 7)])
    (chunk,) = read_chunks(tmp_path / "a.mp4", seconds=2, overlap=0, start=2, stop=4)
    assert heard(chunk.sounds[0], 0) == 2


def test_only_what_is_asked_for_is_read(eleven, tmp_path):
    (silent,) = read_chunks(eleven, seconds=20, overlap=0, sound=False)
    (blind,) = read_chunks(eleven, seconds=20, overlap=0, picture=False)
    assert (len(silent.frames), silent.sounds, len(blind.frames), len(blind.sounds)) == (110, (), 0, 1)
    with Recording(tmp_path / "a.wav") as recording:
        recording.sound([(0, 1)], "pcm_s16le")
    assert list(read_chunks(tmp_path / "a.wav", seconds=20, overlap=0, sound=False)) == []


@pytest.mark.parametrize(("picture", "sound", "interleave"), [(30, 30, False), (30, 1, True), (1, 30, True)])
def test_few_packets_wait_however_the_tracks_lie(tmp_path, monkeypatch, picture, sound, interleave):
    with Recording(tmp_path / "a.mkv", interleave=interleave) as recording:
        recording.picture(steady(picture))
        recording.sound([(0, sound)], "pcm_s16le")
    expected = read_whole(tmp_path / "a.mkv")
    waiting, pull = [], feed.Feed.pull

    def counting_pull(self, *arguments):
        waiting.append(sum(map(len, self._queues.values())))
        return pull(self, *arguments)

    monkeypatch.setattr(feed.Feed, "pull", counting_pull)
    monkeypatch.setattr(feed, "MAX_BACKLOG", 100 * feed.PACKET_OVERHEAD)
    frames, (samples,) = read_whole(tmp_path / "a.mkv")
    assert max(waiting) <= 101
    assert_in_step(frames, picture)
    assert np.array_equal(frames, expected[0]) and np.array_equal(samples, expected[1][0])
    assert len(samples) == sound * SAMPLE_RATE


def test_chunks_that_were_read_are_not_kept(eleven):
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in read_chunks(eleven, seconds=1, overlap=1)]
    tracemalloc.stop()
    assert max(held[3:]) < 1.1 * held[2]


def test_a_clip_has_the_asked_rates_and_times(eleven):
    clip = read_clip(eleven, 0.6, 10.8, fps=25, side=80, sample_rate=SAMPLE_RATE)
    assert clip.frames.shape == (255, 48, 80, 3)
    assert numbers(clip.frames).tolist() == list(range(15, 270))
    assert (len(clip.sound), heard(clip.sound, 9.8)) == (102_000, 10.4)


def test_a_clip_is_in_colour(tmp_path):
    with Recording(tmp_path / "a.mp4") as recording:
        recording.picture(steady(0.2), draw=lambda *_: np.full((96, 160, 3), (200, 100, 30), np.uint8))
    clip = read_clip(tmp_path / "a.mp4", fps=25, side=32, sample_rate=8000)
    assert clip.frames[0, 0, 0].tolist() == pytest.approx([200, 100, 30], abs=4)
    assert clip.sound.shape == (0,)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_stills_come_in_the_asked_order_and_stay_within_the_track(tmp_path, name):
    with Recording(tmp_path / name) as recording:
        recording.picture(steady(6))
    stills = read_stills(tmp_path / name, [4.2, -1, 1.96, 99], side=160)
    assert numbers(np.stack(stills)).tolist() == [105, 0, 49, 149]


def test_probe_describes_the_file(eleven):
    assert probe(eleven) == MediaInfo(11, True, 1, 160, 96, 25, True)


@pytest.mark.parametrize("name", [b"-a b.MP4", b"concat:x|[1]%03d\n.mp4", b"\xff\xfe", "видео.jpg".encode()])
def test_the_name_does_not_matter(eleven, tmp_path, name):
    (path := tmp_path / os.fsdecode(name)).write_bytes(eleven.read_bytes())
    assert len(read_whole(path)[0]) == 110
