import os
import struct

import numpy as np
import pytest

from cbcd.core.errors import MediaError
from cbcd.media import container, read
from cbcd.media.read import probe, read_chunks, read_clip, read_stills
from tests.media.clips import (
    Recording,
    assert_in_step,
    card,
    film,
    gather,
    heard,
    numbers,
    read_whole,
    steady,
)

READERS = [
    probe,
    read_whole,
    lambda path: read_clip(path, fps=10, side=32, sample_rate=8000),
    lambda path: read_stills(path, [0], side=32),
]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "not a regular file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("some words\n" * 50), "damaged, or not"),
        (lambda path: path.write_bytes(film(path, 1).read_bytes()[:3000]), "truncated"),
    ],
)
def test_an_unreadable_file_gives_its_cause(tmp_path, reader, make, cause):
    make(tmp_path / "a.mp4")
    with pytest.raises(MediaError, match=cause):
        reader(tmp_path / "a.mp4")


def read_half(path):
    read_whole(path)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2 + 1])
    reader = read_chunks(path, seconds=3, overlap=0)
    result = gather(reader)
    assert reader.damage
    assert 2 < reader.seconds < 5
    return result


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", {}),
        ("a.avi", {"video": "mpeg4"}),
        ("a.flv", {}),
        ("a.ts", {}),
    ],
)
def test_a_truncated_video_is_read_in_part(tmp_path, name, options):
    frames, _ = read_half(film(tmp_path / name, 8, **options))
    assert_in_step(frames[:20], 2, tolerance=0.15)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.ogg", "libopus")],
)
def test_truncated_sound_is_read_in_part(tmp_path, name, codec):
    with Recording(tmp_path / name) as recording:
        recording.sound([(0, 8)], codec)
    assert heard(read_half(tmp_path / name)[1][0], 1) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_reading_goes_on_after_damage_at_the_right_time(tmp_path, name):
    random = np.random.default_rng(0)

    def grainy(number, size):  # Frames that span several transport packets, as real ones do.
        return card(number, size) ^ random.integers(64, size=(96, 160, 1), dtype=np.uint8)

    with Recording(path := tmp_path / name) as recording:
        recording.picture(steady(12), draw=grainy)
        recording.sound([(0, 12)])
    intact, _ = read_whole(path)
    data = bytearray(path.read_bytes())
    data[len(data) // 4 : len(data) // 4 + 5000] = random.bytes(5000)
    path.write_bytes(data)
    reader = read_chunks(path, seconds=3, overlap=0)
    frames, (sound,) = gather(reader)
    assert reader.damage
    assert numbers(frames[90:]).tolist() == numbers(intact[90:]).tolist()
    assert heard(sound, 10) == pytest.approx(numbers(frames)[100] / 25, abs=0.025)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv"])
def test_random_damage_gives_chunks_or_a_media_error(tmp_path, name):
    intact = np.frombuffer(film(tmp_path / name, 1).read_bytes(), np.uint8)
    random = np.random.default_rng(1)
    for _ in range(25):
        data = intact.copy()
        data[random.integers(len(data), size=20)] = random.integers(256, size=20)
        (tmp_path / name).write_bytes(data)
        try:
            chunks = list(read_chunks(tmp_path / name, seconds=3, overlap=1, stop=6))
        except MediaError:
            continue
        assert all(chunk.seconds > 0 and np.isfinite(chunk.sounds[:1]).all() for chunk in chunks)


@pytest.mark.parametrize("stated", [1.0, 900.0])
def test_a_wrong_duration_is_no_damage(tmp_path, stated):
    data = bytearray(film(tmp_path / "a.mkv", 5, audio="flac").read_bytes())
    struct.pack_into(">d", data, data.index(b"\x44\x89\x88") + 3, stated * 1000)
    (tmp_path / "a.mkv").write_bytes(data)
    assert probe(tmp_path / "a.mkv").seconds == stated
    assert_in_step(read_whole(tmp_path / "a.mkv")[0], 5)


def test_tags_in_another_encoding_are_no_damage(tmp_path):
    path = film(tmp_path / "a.mp4", 1)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4\xf6\xff"))
    assert_in_step(read_whole(path)[0], 1)


def test_a_trailer_after_the_last_box_is_no_damage(tmp_path):
    path = film(tmp_path / "a.mp4", 1)
    path.write_bytes(path.read_bytes() + b"a phone's own trailer")
    assert_in_step(read_whole(path)[0], 1)


def test_sound_is_used_when_the_picture_has_no_decoder(tmp_path):
    path = film(tmp_path / "a.mkv", 1)
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_MPEG9/ISO/XYZ"))
    reader = read_chunks(path, seconds=3, overlap=0)
    assert len(gather(reader)[1]) == 1
    assert "no decoder" in reader.damage


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8", ".ffconcat", ".mpd", ""])
@pytest.mark.parametrize(
    "script",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {}\n",
        '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period><AdaptationSet '
        'mimeType="video/mp4"><Representation id="0"><BaseURL>{}</BaseURL></Representation></AdaptationSet>'
        "</Period></MPD>",
    ],
)
def test_a_playlist_opens_no_file_and_no_address(tmp_path, server, script, suffix):
    film(tmp_path / "other.ts", 0.4)
    for target in "other.ts", f"{server.url}/other.ts":
        (path := tmp_path / f"list{suffix}").write_text(script.format(target))
        for reader in READERS:
            with pytest.raises(MediaError):
                reader(path)
    assert server.requests == []


def test_huge_frames_are_refused(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420jpeg\nFRAME\n" + bytes(1000))
    with pytest.raises(MediaError, match="over the limit"):
        read_whole(tmp_path / "a.y4m")


def test_too_many_tracks_are_refused(tmp_path):
    with Recording(tmp_path / "a.mkv") as recording:
        for _ in range(33):
            recording.sound([(0, 0.1)], "pcm_s16le")
    with pytest.raises(MediaError, match="33 sound tracks"):
        probe(tmp_path / "a.mkv")


def test_a_file_that_states_too_long_a_time_is_refused_at_once(tmp_path):
    with Recording(tmp_path / "a.mkv") as recording:
        recording.picture([0, container.MAX_SECONDS + 1], "ffv1")
    with pytest.raises(MediaError, match="72 hours"):
        probe(tmp_path / "a.mkv")


def test_a_file_that_turns_out_too_long_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "MAX_SECONDS", 3)
    with Recording(tmp_path / "a.ts") as recording:
        recording.picture(steady(5))
    with pytest.raises(MediaError, match="longer than the limit"):
        read_whole(tmp_path / "a.ts")
