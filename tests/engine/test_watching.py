import gc
import io
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from itertools import takewhile

import av
import numpy as np
import psutil
import pytest

from cbcd import Copy, Index, MediaError, UsageError
from cbcd.core.chunk import Chunk
from cbcd.core.results import Match
from cbcd.edits import synthetic
from cbcd.engine import receiving
from cbcd.engine.announcing import Announcer
from cbcd.engine.following import Follower
from tests.engine import recordings as sounds
from tests.engine.films import film, part
from tests.engine.recordings import radio
from tests.media import clips
from tests.media.senders import rtsp, serve_folder, udp

TIMES = ("query_start", "query_end", "ref_start", "ref_end")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(receiving, "RETRY_WAITS", (0, 0))
    monkeypatch.setattr(receiving, "TASK", "tests.engine.mishaps:next_second")


def as_mpegts(path):
    with av.open(str(path)) as source, av.open(file := io.BytesIO(), "w", "mpegts") as output:
        streams = [output.add_stream_from_template(track) for track in source.streams]
        for packet in source.demux():
            if packet.size:
                packet.stream = streams[packet.stream_index]
                output.mux(packet)
    return file.getvalue()


def talk(seed, seconds):
    return synthetic.speech(seed, seconds, sample_rate=sounds.RATE)


def test_a_pipe_is_reported_live_and_ctrl_c_ends_the_running_copy(films, tmp_path):
    parts = part(8, 0, 3), part(4, 0, 6), part(8, 3, 11), part(7, 0, 6, sound=11)
    command = [sys.executable, "-m", "cbcd", "watch", films.index, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watcher:
        (deadline := threading.Timer(300, watcher.kill)).start()
        watcher.stdin.write(as_mpegts(film(tmp_path / "live.mp4", *parts)))
        watcher.stdin.flush()
        lines = [watcher.stdout.readline() for _ in range(3)]
        watcher.send_signal(signal.SIGINT)
        lines += watcher.stdout.readlines()
        status = watcher.wait()
        deadline.cancel()
    events = list(map(json.loads, lines))
    assert [(event["event"], event["number"], event["ref_id"], event["copied"]) for event in events] == [
        ("start", 1, "episode2.mp4", "both"),
        ("end", 1, "episode2.mp4", "both"),
        ("start", 2, "holiday.mp4", "picture"),
        ("end", 2, "holiday.mp4", "picture"),
    ]
    assert [events[1][name] for name in TIMES] == pytest.approx([3, 9, 4, 10], abs=0.3)
    assert (events[0]["stream_time"] <= 3 + 5, events[2]["stream_time"] <= 17 + 5, status) == (True, True, 0)


def test_a_web_stream_with_a_jump_and_a_drop_gives_the_copies_of_its_recording(recordings, server, tmp_path):
    first = radio(talk(50, 7), recordings.excerpt("long.wav", 100, 200), talk(51, 9))
    again = recordings.excerpt("first.wav", 5, 12)
    data = first + radio(again, talk(52, 8), again)
    (tmp_path / "recording.ts").write_bytes(data)
    bodies = [data[: len(data) // 376 * 188]]
    server.answer = lambda handler: handler.reply(bodies.pop() if bodies else data, len(data))

    index = Index(recordings.index, jobs=1)
    events = list(index.watch(f"{server.url}/live?token=secret"))
    queried = index.query(tmp_path / "recording.ts")
    assert [copy.ref_id for copy in queried] == ["long.wav", "first.wav", "first.wav"]
    assert [(event.event, event.number) for event in events] == [
        (kind, number) for number in (1, 2, 3) for kind in ("start", "end")
    ]
    for start, end, copy in zip(events[::2], events[1::2], queried, strict=True):
        assert (end.copy.query_id, end.copy.ref_id) == (f"{server.url}/live", copy.ref_id)
        assert [getattr(end.copy, t) for t in TIMES] == pytest.approx(
            [getattr(copy, t) for t in TIMES], abs=0.5
        )
        assert start.stream_time <= copy.query_start + 5
        assert end.stream_time <= copy.query_end + 8


def test_a_lost_stream_ends_its_copy_and_then_is_an_error(recordings, server):
    bodies = [radio(recordings.sounds["first.wav"])]
    server.answer = lambda handler: handler.reply(bodies.pop(), 10**7) if bodies else handler.send_error(503)
    events = Index(recordings.index).watch(server.url)
    assert [next(events).event, next(events).event] == ["start", "end"]
    with pytest.raises(MediaError, match="lost"):
        next(events)


@pytest.fixture(scope="module")
def broadcast(recordings):
    """Forty seconds, with first.wav at 6 to 12 and second.wav at 28 to 34."""
    first, second = recordings.excerpt("first.wav", 5, 11), recordings.excerpt("second.wav", 9, 15)
    return radio(talk(50, 6), first, talk(51, 16), second, talk(52, 6))


def ended(events):
    return [
        (event.number, event.copy.ref_id, round(event.copy.ref_start), round(event.copy.ref_end))
        for event in events
        if event.event != "start"
    ]


BOTH = [(1, "first.wav", 5, 11), (2, "second.wav", 9, 15)]


def test_a_live_playlist_is_followed_as_it_grows(recordings, broadcast, server, tmp_path):
    size = len(broadcast) // (4 * 188) * 188 + 188
    for number in range(4):
        (tmp_path / f"{number}.ts").write_bytes(broadcast[number * size :][:size])
    serve_folder(server, tmp_path)
    send_file = server.answer

    def answer(handler):
        known = min(4, 1 + server.requests.count("/live.m3u8"))
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", *(f"#EXTINF:0.1,\n{n}.ts" for n in range(known))]
        (tmp_path / "live.m3u8").write_text("\n".join([*lines, "#EXT-X-ENDLIST\n" * (known == 4)]))
        send_file(handler)

    server.answer = answer
    assert ended(Index(recordings.index).watch(f"{server.url}/live.m3u8")) == BOTH


def test_rtsp_is_watched(recordings, broadcast):
    assert ended(Index(recordings.index).watch(rtsp(broadcast))) == BOTH


def test_udp_is_watched_and_no_process_is_left_behind(recordings, broadcast):
    others = set(psutil.Process().children())
    with udp(broadcast) as address, closing(Index(recordings.index).watch(address)) as events:
        wanted = {copy[1:] for copy in BOTH}
        while wanted:
            event = next(events)
            wanted -= {copy[1:] for copy in ended([event])}
            assert event.stream_time < 400
    assert set(psutil.Process().children()) <= others


@pytest.mark.parametrize("mishap", ["crash", "hang"])
def test_a_decoder_that_fails_is_replaced(recordings, broadcast, server, monkeypatch, caplog, mishap):
    monkeypatch.setenv("MISHAP", f"{mishap} 22")
    server.answer = lambda handler: handler.reply(broadcast, len(broadcast))
    monkeypatch.setattr(receiving, "_SKIPPED_PACKETS", 10)
    monkeypatch.setattr(receiving, "_STALL_SECONDS", 2)
    events = list(Index(recordings.index).watch(server.url))
    assert ended(events) == BOTH
    assert events[-1].copy.query_start == pytest.approx(26.5, abs=1.5)
    assert caplog.text.count("Opening it again") == 1


def test_a_decoder_that_always_fails_ends_the_watch(recordings, broadcast, server, monkeypatch):
    monkeypatch.setenv("MISHAP", "crash 0")
    server.answer = lambda handler: handler.reply(broadcast, len(broadcast))
    with pytest.raises(MediaError, match=r"lost.*crashed"):
        next(Index(recordings.index).watch(server.url))
    assert len(server.requests) == 3


@pytest.fixture
def watch_pipe(recordings, monkeypatch, caplog):
    """Watches standard input, which gets the parts ``before`` until it is opened anew, then ``after``."""
    monkeypatch.setattr(receiving, "_STALL_SECONDS", 2)
    reading, writing = os.pipe()

    def send(before, after):
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            for data in takewhile(lambda _: "Opening it again" not in caplog.text, before):
                pipe.write(data)
                time.sleep(0.05)
            pipe.write(after)

    def watch(before, after):
        threading.Thread(target=send, args=(before, after), daemon=True).start()
        copies = ended(Index(recordings.index).watch("-"))
        assert caplog.text.count("Opening it again") == 1
        return copies

    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield watch


def test_a_pipe_may_pause_and_goes_on_after_a_crash(broadcast, watch_pipe, monkeypatch):
    monkeypatch.setenv("MISHAP", "crash 22")
    cut = len(broadcast) * 26 // 40
    before = [broadcast[: cut // 2], *[b""] * 60, broadcast[cut // 2 : cut], *[b""] * 2000]
    assert watch_pipe(before, broadcast[cut:]) == BOTH


def test_a_pipe_whose_track_gives_way_to_another_is_followed(recordings, broadcast, watch_pipe):
    moved = radio(talk(53, 2), recordings.excerpt("second.wav", 9, 15), mpegts_start_pid="999")
    stuffing = (b"G\x1f\xff\x10" + bytes(184)) * 7
    assert watch_pipe([broadcast[: len(broadcast) // 376 * 188], *[stuffing] * 2000], moved) == BOTH


def test_a_stream_that_comes_back_with_other_tracks_is_followed(recordings, broadcast, server, tmp_path):
    bodies = [clips.film(tmp_path / "a.ts", 3, audio="mp2").read_bytes()]
    server.answer = lambda handler: (
        handler.reply(broadcast, len(broadcast)) if not bodies else handler.reply(bodies.pop(), 10**7)
    )
    assert ended(Index(recordings.index).watch(server.url)) == BOTH


def test_a_wrong_source_is_refused(recordings, server):
    with pytest.raises(UsageError, match="standard input"):
        next(Index(recordings.index).watch(str(recordings.query)))
    with pytest.raises(MediaError, match="can't be opened"):
        next(Index(recordings.index).watch(server.url))


def test_nothing_piles_up_in_an_hour_of_adverts():
    def search(chunk):
        """An advert fills the first ten seconds of every twenty."""
        end = chunk.start + len(chunk.sounds[0])
        spans = [
            (max(at, chunk.start), min(at + 10, end), at)
            for at in range(int(chunk.start) // 20 * 20, end, 20)
        ]
        return [Match("advert", start, stop, -at, 1, {}, {}) for start, stop, at in spans if stop > start]

    def judge(matches):
        copies = []
        for offset in sorted({match.offset for match in matches}, reverse=True):
            start = min(match.query_start for match in matches if match.offset == offset)
            end = max(match.query_end for match in matches if match.offset == offset)
            copies.append(Copy("-", "advert", start, end, start + offset, end + offset, 1.0))
        return copies, []

    def held():
        return sum(type(thing) in (Match, Copy, Chunk) for thing in gc.get_objects())

    gc.collect()
    follower, before, ends = Follower(search, judge), held(), []
    for second in range(3600):
        events = follower.add(Chunk(second, 1, np.empty((0, 0, 0)), (np.zeros(1),)))
        ends += [(e.event, e.copy.query_start, e.copy.query_end) for e in events if e.event != "start"]
    assert ends == [("end", at, at + 10) for at in range(0, 3600, 20)]
    assert held() - before < 100


def test_a_later_verdict_resumes_or_withdraws_a_copy_under_its_number():
    announcer = Announcer()

    def told(now, *spans, settled=0):
        copies = [Copy("-", "ref", *span, *span, 1.0) for span in spans]
        return [(e.event, e.number) for e in announcer.update(copies, now, settled=settled, last=False)]

    assert told(10, (0, 5)) == [("start", 1), ("end", 1)]
    assert told(12, (0.1, 5.2)) == []
    assert told(14, (0, 14)) == [("start", 1)]
    assert told(30, (0, 20), (27, 30)) == [("end", 1), ("start", 2)]
    assert told(34, (0, 20)) == []
    assert told(45, (0, 22), settled=40) == [("end", 1), ("withdrawn", 2)]
