"""Watching a stream: a thread takes it in, so that no search holds up the sender, nor a sender Ctrl-C."""

import re
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from queue import Empty, Full, Queue

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError
from cbcd.core.results import Copy, Match, QueryResult
from cbcd.engine.announcing import Event
from cbcd.engine.following import Follower
from cbcd.engine.jobs import Setup
from cbcd.engine.loading import current_snapshot, load_pipeline
from cbcd.engine.receiving import Seconds, receive
from cbcd.engine.searching import judged
from cbcd.engine.supervisor import Limits
from cbcd.media.playback import Output

_BACKLOG = 60
"""Decoded seconds that may wait, at about 2 MB each. That outlasts compiling the kernels on a first run."""

_POLL_SECONDS = 0.1
_PARTING_SECONDS = 2.0


def watch(setup: Setup, source: str, limits: Limits, stop: threading.Event) -> Generator[Event, None, None]:
    pipeline, name = load_pipeline(setup), _without_secrets(source)
    tracks = None if pipeline.needs_sound else 0
    output = Output(picture=pipeline.needs_picture, sound_tracks=tracks, phases=pipeline.query_phases)
    read = partial(receive, source, output, limits)

    def search(chunk: Chunk) -> list[Match]:
        return pipeline.search(chunk, current_snapshot(setup.folder).collection).matches

    def judge(matches: list[Match]) -> tuple[list[Copy], list[Copy]]:
        result = judged(setup, QueryResult(name, name, "ok", matches=matches))
        return result.copies, result.rejected

    follower, failure = Follower(search, judge), ""
    try:
        with closing(_ahead(read, stop)) as seconds:
            for second in seconds:
                yield from follower.finish() if second is None else follower.add(second)
    except MediaError as error:
        failure = str(error)
    yield from follower.finish()
    if failure:
        raise MediaError(f"{name}: {failure}")


def _without_secrets(source: str) -> str:
    """The address without a password or a token, since it goes into every event."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", source)


def _ahead(read: Callable[[threading.Event], Seconds], stop: threading.Event) -> Seconds:
    """What ``read`` yields in a thread, until it ends or ``stop`` is set. Its event tells it to give up."""
    waiting: Queue[Chunk | Exception | None] = Queue(_BACKLOG)
    unwanted = threading.Event()

    def hand_over(item: Chunk | Exception | None) -> None:
        while not unwanted.is_set():
            with suppress(Full):
                return waiting.put(item, timeout=_POLL_SECONDS)

    def run() -> None:
        try:
            for second in read(unwanted):
                hand_over(second)
            hand_over(StopIteration())
        except Exception as error:
            hand_over(error)

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        while not stop.is_set():
            try:
                item = waiting.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if isinstance(item, StopIteration):
                return
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        unwanted.set()
        thread.join(_PARTING_SECONDS)
