import os
import threading
from itertools import islice

import numpy as np
import pytest

from cbcd.core.errors import MediaError, UsageError
from cbcd.media import stream
from cbcd.media.playback import Output
from cbcd.media.stream import check_source, read_stream
from tests.media.clips import Recording, film, gather, heard, numbers, read_whole, steady
from tests.media.senders import rtsp, serve_folder, udp


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(stream, "RETRY_WAITS", (0, 0, 0))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return film(tmp_path_factory.mktemp("media") / "a.ts", 12, start=50)


@pytest.fixture
def pipe():
    """The writing end of a pipe, whose ``outlet`` is the descriptor of the other."""
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "wb", buffering=0) as end:
        end.outlet = reading
        yield end


def send(pipe, *parts):
    """Write bytes, and wait for events, in the background; then close."""

    def run():
        with pipe:
            for part in parts:
                pipe.write(part) if isinstance(part, bytes) else part.wait(10)

    threading.Thread(target=run, daemon=True).start()


def assert_same_as_file(reader, path):
    (frames, (sound,)), (expected_frames, (expected_sound,)) = gather(reader), read_whole(path)
    assert np.array_equal(frames, expected_frames)
    assert np.allclose(sound, expected_sound, atol=1e-4)
    assert reader.damage == ""


def test_a_pipe_with_jumps_reads_as_its_recording(pipe, recording, tmp_path):
    (tmp_path / "twice.ts").write_bytes(data := recording.read_bytes() * 2)
    send(pipe, data)
    assert_same_as_file(read_stream(pipe.outlet), tmp_path / "twice.ts")


@pytest.mark.parametrize("sound_seconds", [12, 1])
def test_chunks_come_while_the_stream_is_open_even_if_a_track_has_stopped(pipe, tmp_path, sound_seconds):
    with Recording(tmp_path / "a.ts") as recording:
        recording.picture(steady(12))
        recording.sound([(0, sound_seconds)])
    send(pipe, (tmp_path / "a.ts").read_bytes(), done := threading.Event())
    chunks = list(islice(read_stream(pipe.outlet), 9))
    assert not pipe.closed
    done.set()
    assert [(chunk.start, chunk.seconds, len(chunk.frames)) for chunk in chunks] == [
        (n, 1, 10) for n in range(9)
    ]


@pytest.mark.parametrize("with_length", [True, False])
def test_a_finished_web_stream_is_read_once(server, recording, with_length):
    data = recording.read_bytes()
    server.answer = lambda handler: handler.reply(data, len(data) if with_length else None)
    assert_same_as_file(read_stream(f"{server.url}/live"), recording)


def test_a_stream_that_is_sent_again_after_a_drop_is_resumed(server, recording):
    data = recording.read_bytes()
    bodies = [data[: len(data) // 376 * 188]]
    server.answer = lambda handler: handler.reply(bodies.pop() if bodies else data, len(data))
    reader = read_stream(f"{server.url}/live")
    assert numbers(gather(reader)[0]).tolist() == pytest.approx(numbers(read_whole(recording)[0]), abs=3)
    assert reader.damage == ""


@pytest.mark.parametrize("promised", [None, 10**9])
def test_a_live_stream_goes_on_after_a_drop(server, recording, tmp_path, promised):
    later = film(tmp_path / "b.ts", 4, start=900).read_bytes()
    bodies = [(later, None), None, (recording.read_bytes(), promised)]

    def answer(handler):
        body = bodies.pop() if bodies else None
        handler.reply(*body) if body else handler.send_error(503)

    server.answer = answer
    reader = read_stream(f"{server.url}/live")
    frames, (sound,) = gather(reader)
    assert len(frames) == pytest.approx(160, abs=3)
    assert heard(sound, 14) == pytest.approx(numbers(frames)[140] / 25, abs=0.025)
    assert reader.damage == ""


def test_a_stream_that_stays_away_ends_as_lost(server, recording):
    bodies = [recording.read_bytes()]
    server.answer = lambda handler: handler.reply(bodies.pop(), 10**9) if bodies else handler.send_error(503)
    reader = read_stream(f"{server.url}/live")
    assert len(gather(reader)[0]) >= 115
    assert "lost" in reader.damage
    assert len(server.requests) == 1 + len(stream.RETRY_WAITS)


def test_hls_is_followed_to_its_end(server, tmp_path):
    film(tmp_path / "a.m3u8", 6, start=1, hls_time="2", hls_list_size="0")
    (tmp_path / "all.ts").write_bytes(b"".join(path.read_bytes() for path in sorted(tmp_path.glob("a?.ts"))))
    serve_folder(server, tmp_path)
    assert_same_as_file(read_stream(f"{server.url}/a.m3u8"), tmp_path / "all.ts")


@pytest.mark.parametrize("prefix", ["file://", "file:", "crypto+file://", "concat:"])
def test_a_remote_playlist_opens_no_local_file(server, recording, tmp_path, prefix):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\n{prefix}{recording}\n#EXT-X-ENDLIST\n"
    (tmp_path / "a.m3u8").write_text(playlist)
    serve_folder(server, tmp_path)
    with pytest.raises(MediaError, match="can't be opened"):
        list(read_stream(f"{server.url}/a.m3u8"))


def test_udp_is_read_until_it_falls_silent(recording, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT", 1.5)
    with udp(recording.read_bytes()) as address:
        chunks = iter(read_stream(address))
        frames, _ = gather(islice(chunks, 14))
    with pytest.raises(MediaError, match="no data"):
        list(chunks)
    assert len(frames) == 140
    assert np.isin(np.diff(numbers(frames)), [2, 3]).mean() > 0.7


def test_rtsp_is_read(recording):
    frames, (sound,) = gather(read_stream(rtsp(recording.read_bytes())))
    assert len(frames) == pytest.approx(120, abs=3)
    assert heard(sound, 8) == pytest.approx(numbers(frames)[80] / 25, abs=0.025)


def test_a_stream_without_the_wanted_track_is_an_error(pipe, tmp_path):
    with Recording(tmp_path / "a.ts") as recording:
        recording.picture(steady(1))
    send(pipe, (tmp_path / "a.ts").read_bytes())
    with pytest.raises(MediaError, match="has no sound to"):
        list(read_stream(pipe.outlet, Output(picture=False)))


def test_an_absent_stream_is_an_error_at_once(server):
    with pytest.raises(MediaError, match="404"):
        list(read_stream(f"{server.url}/live"))
    assert len(server.requests) == 1


@pytest.mark.parametrize("source", ["a.ts", "file:///a.ts", "concat:a.ts|b.ts", "http", "-"])
def test_other_sources_and_a_closed_input_are_wrong_usage(source, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(UsageError):
        check_source(source)
