import io

import av
import numpy as np
import pytest

from cbcd.core.errors import MediaError
from cbcd.edits import synthetic
from cbcd.media.write import encode_picture, filter_sound, recode_mp3, recode_picture, write_video


@pytest.fixture(scope="module")
def footage():
    return synthetic.footage(1, 2)


def test_a_written_file_plays_the_same_picture_and_sound_from_time_zero(tmp_path, footage):
    frames, sound = footage
    write_video(tmp_path / "a.mp4", frames, sound)

    with av.open(tmp_path / "a.mp4") as file:
        assert [(s.codec_context.name, s.start_time) for s in file.streams] == [("h264", 0), ("aac", 0)]
        shown = np.stack([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])
    with av.open(tmp_path / "a.mp4") as file:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    assert np.abs(shown.astype(int) - frames).mean() < 6
    assert np.corrcoef(heard[: len(sound)], sound)[0, 1] > 0.98


@pytest.mark.parametrize("kind", ["video", "audio"])
def test_either_track_may_be_left_out(tmp_path, footage, kind):
    write_video(tmp_path / "a.mp4", *((footage[0], None) if kind == "video" else (None, footage[1])))
    with av.open(tmp_path / "a.mp4") as file:
        assert [stream.type for stream in file.streams] == [kind]


@pytest.mark.parametrize("bit_rate", [16_000, 40_000, 90_000])
def test_two_seconds_keep_to_the_bit_rate_and_encode_alike_each_time(footage, bit_rate):
    encoded = encode_picture(footage[0], fps=25, bit_rate=bit_rate)
    with av.open(io.BytesIO(encoded)) as file:
        assert sum(packet.size for packet in file.demux()) * 8 / 2 == pytest.approx(bit_rate, rel=0.25)
    assert encode_picture(footage[0], fps=25, bit_rate=bit_rate) == encoded


@pytest.mark.parametrize("channels", [0, slice(None)], ids=["grey", "rgb"])
def test_a_round_trip_keeps_an_odd_shape_and_loses_more_at_a_lower_rate(footage, channels):
    frames = footage[0][:, :101, :151, channels]
    errors = [
        np.abs(recode_picture(frames, fps=25, bit_rate=rate).astype(int) - frames).mean()
        for rate in (10_000, 400_000)
    ]
    assert errors[1] < min(4, errors[0] / 2)


@pytest.mark.parametrize("sample_rate", [10_000, 24_000])
def test_mp3_changes_the_sound_without_delaying_it(sample_rate):
    sound = synthetic.sound(1, 2, sample_rate=sample_rate)
    recoded = recode_mp3(sound, sample_rate=sample_rate, bit_rate=32_000)
    assert 0.98 < np.corrcoef(recoded, sound)[0, 1] < 0.99999


def test_filters_run_in_turn(footage):
    filtered = filter_sound(footage[1], "volume=0.5", "areverse", sample_rate=16_000)
    np.testing.assert_allclose(filtered, footage[1][::-1] / 2, atol=1e-6)


def test_a_file_that_cannot_be_written_is_named(tmp_path, footage):
    with pytest.raises(MediaError, match=r"can't write .*a\.mp4"):
        write_video(tmp_path / "missing" / "a.mp4", None, footage[1])


@pytest.mark.parametrize("tracks", [(None, None), ([], None), (None, np.empty(0, np.float32))])
def test_an_empty_track_is_refused_and_leaves_no_file(tmp_path, tracks):
    with pytest.raises(MediaError, match="no "):
        write_video(tmp_path / "a.mp4", *tracks)
    assert not list(tmp_path.iterdir())
