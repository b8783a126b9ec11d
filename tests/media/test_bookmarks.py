import numpy as np
import pytest

from cbcd.core.errors import MediaError
from cbcd.media import bookmarks, packets
from cbcd.media.read import read_chunks
from tests.media.clips import Recording, film, heard, steady


def survey(path, every=4):
    return bookmarks.survey(path, every, lambda: None)


def assert_spans_equal_the_whole(path, starts, **wanted):
    seconds, marks = survey(path)
    assert list(marks) == starts
    whole = list(reader := read_chunks(path, seconds=4, overlap=1, **wanted))
    assert seconds == pytest.approx(reader.seconds, abs=0.15)
    for start, mark in marks.items():
        span = read_chunks(path, seconds=4, overlap=1, start=start, stop=start + 4, bookmark=mark, **wanted)
        (chunk,), expected = span, whole[start // 4]
        assert span.damage == ""
        assert np.array_equal(chunk.frames, expected.frames)
        for sound, expected_sound in zip(chunk.sounds, expected.sounds, strict=True):
            # Some formats stamp whole milliseconds.
            assert len(sound) == pytest.approx(len(expected_sound), abs=10)
            assert heard(sound, 0) == pytest.approx(heard(expected_sound, 0), abs=0.001)


@pytest.mark.parametrize(
    ("name", "video", "audio", "options"),
    [
        ("a.ts", "libx264", "mp2", {}),
        ("a.m2ts", "mpeg2video", "mp2", {}),
        ("a.mpg", "mpeg2video", "mp2", {}),
        ("a.flv", "libx264", "aac", {}),
        ("a.ogv", "libvpx", "flac", {}),
        ("a.opus", None, "libopus", {}),
        ("a.wmv", "wmv2", "pcm_s16le", {}),
        ("a.ivf", "libvpx", None, {}),
        ("a.mkv", "libx264", "flac", {"live": "1"}),
    ],
)
def test_a_read_from_a_bookmark_equals_a_whole_read(tmp_path, name, video, audio, options):
    with Recording(tmp_path / name, **options) as recording:
        if video:
            recording.picture(steady(11), video, g="25")
        if audio:
            recording.sound([(0, 11)], audio, rate=48_000)
    assert_spans_equal_the_whole(tmp_path / name, [4, 8])


def test_dv_takes_bookmarks(tmp_path):
    with Recording(tmp_path / "a.dv") as recording:
        recording.picture(steady(5.4), "dvvideo", size=(720, 576))
        recording.sound([(0, 5.4)], "pcm_s16le", rate=48_000, layout="stereo", gains=(1, 1))
    assert_spans_equal_the_whole(tmp_path / "a.dv", [4])


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    """Timestamps that wrap, jump ahead, jump back and repeat."""
    path = tmp_path_factory.mktemp("media") / "a.ts"
    starts = (2**33 / 90_000 - 2, 5000, 20, 20)
    path.write_bytes(b"".join(film(path, 4.6, start=start, audio="mp2").read_bytes() for start in starts))
    return path


@pytest.mark.parametrize("wanted", [{}, {"picture": False}, {"sound": False}])
def test_bookmarks_keep_the_time_across_jumps(joined, wanted):
    assert_spans_equal_the_whole(joined, [4, 8, 12, 16], **wanted)


def test_a_bookmark_saves_reading_what_lies_before_it(joined, monkeypatch):
    mark, positions, demux = survey(joined)[1][16], [], packets.demux

    def noting(*arguments):
        for packet in demux(*arguments):
            positions.append(packet.pos)
            yield packet

    for module in packets, bookmarks:
        monkeypatch.setattr(module, "demux", noting)
    list(read_chunks(joined, seconds=4, overlap=0, start=16, bookmark=mark))
    assert min(filter(None, positions)) > joined.stat().st_size / 2


def test_a_codec_header_that_changed_earlier_is_used(tmp_path):
    for name, start, size in ("a.flv", 0, (160, 96)), ("b.flv", 2, (320, 192)):
        with Recording(tmp_path / name) as recording:
            recording.picture(steady(2 + 3.5 * start, start=start), size=size)
    flv_header = 13
    (path := tmp_path / "c.flv").write_bytes(
        (tmp_path / "a.flv").read_bytes() + (tmp_path / "b.flv").read_bytes()[flv_header:]
    )
    assert_spans_equal_the_whole(path, [4, 8])


def test_there_is_no_bookmark_without_a_key_frame_or_a_timestamp(tmp_path):
    with Recording(tmp_path / "a.ts") as recording:
        recording.picture(steady(14), g="160")
    with Recording(tmp_path / "a.mp3") as recording:
        recording.sound([(0, 9)], "libmp3lame")
    assert (list(survey(tmp_path / "a.ts")[1]), survey(tmp_path / "a.mp3")[1]) == ([8], {})


def test_a_bookmark_of_other_content_is_an_error(joined, tmp_path):
    other = film(tmp_path / "a.ts", 2)
    with pytest.raises(MediaError, match="changed"):
        list(read_chunks(other, seconds=4, overlap=0, start=8, bookmark=survey(joined)[1][8]))


def test_a_survey_refuses_a_file_that_is_too_long(joined, monkeypatch):
    monkeypatch.setattr(bookmarks, "MAX_SECONDS", 10)
    with pytest.raises(MediaError, match="longer"):
        survey(joined)
