import pytest

from cbcd.media.read import probe
from tests.media.clips import assert_in_step, film, heard, numbers, read_whole


def assert_together(frames, sound, steps):
    """At each of ``steps``, picture and sound are at the same point of their source."""
    for step in steps:
        assert heard(sound, step / 10) == pytest.approx(numbers(frames)[step] / 25, abs=0.025)


@pytest.mark.parametrize(("name", "start"), [("a.mp4", 10), ("a.mkv", 500), ("a.ts", 2**33 / 90_000 - 2)])
def test_time_counts_from_the_start_even_across_a_wrap(tmp_path, name, start):
    frames, (sound,) = read_whole(film(tmp_path / name, 4, start=start))
    assert_in_step(frames[:40], 4, tolerance=0.09)  # The sound codec's run-up comes first.
    assert len(frames) <= 42
    assert_together(frames, sound, [5, 35])


@pytest.mark.parametrize("starts", [(1, 1, 1), (100, 5000, 20), (3000, 1, 90_000)])
@pytest.mark.parametrize(("name", "codecs"), [("ts", ("libx264", "aac")), ("mpg", ("mpeg2video", "mp2"))])
def test_joined_recordings_follow_each_other(tmp_path, starts, name, codecs):
    video, audio = codecs
    parts = [
        film(tmp_path / f"a.{name}", 3, start=start, video=video, audio=audio).read_bytes()
        for start in starts
    ]
    (path := tmp_path / f"joined.{name}").write_bytes(b"".join(parts))
    frames, (sound,) = read_whole(path)
    length = probe(tmp_path / f"a.{name}").seconds
    assert len(frames) / 10 == pytest.approx(3 * length, abs=0.2)
    expected = [1.5, 4.5 - length, 7.5 - 2 * length]
    assert numbers(frames)[[15, 45, 75]] / 25 == pytest.approx(expected, abs=0.2)
    assert_together(frames, sound, [15, 45, 75])


def test_a_short_loss_of_signal_stays_a_gap(tmp_path):
    parts = [film(tmp_path / "a.ts", 2, start=start).read_bytes() for start in (1, 6)]
    (tmp_path / "b.ts").write_bytes(b"".join(parts))
    frames, (sound,) = read_whole(tmp_path / "b.ts")
    assert set(numbers(frames[22:50])) == {49}
    assert not sound[22_000:49_000].any()
    assert heard(sound, 6) == pytest.approx(1, abs=0.07)
