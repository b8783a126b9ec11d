"""Watching a stream: a thread decodes it, so that a search never holds up the sender, nor a sender Ctrl-C."""

import re
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from queue import Empty, Full, Queue

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError
from cbcd.core.results import Copy, Match, QueryResult
from cbcd.engine.announcing import Event
from cbcd.engine.following import Follower
from cbcd.engine.jobs import Setup
from cbcd.engine.loading import current_snapshot, load_pipeline
from cbcd.engine.searching import judged
from cbcd.media.stream import read_stream

_BACKLOG = 60
"""Decoded seconds that may wait, at under 1 MB each. That outlasts compiling the kernels on a first run."""

_POLL_SECONDS = 0.1


def watch(setup: Setup, source: str, stop: threading.Event) -> Generator[Event, None, None]:
    pipeline, name = load_pipeline(setup), _without_secrets(source)
    reader = read_stream(source, picture=pipeline.needs_picture, sound=pipeline.needs_sound)

    def search(chunk: Chunk) -> list[Match]:
        return pipeline.search(chunk, current_snapshot(setup.folder).collection).matches

    def judge(matches: list[Match]) -> tuple[list[Copy], list[Copy]]:
        result = judged(setup, QueryResult(name, name, "ok", matches=matches))
        return result.copies, result.rejected

    follower, failure = Follower(search, judge), ""
    try:
        with closing(_ahead(reader, stop)) as seconds:
            for second in seconds:
                yield from follower.add(second)
    except MediaError as error:
        failure = str(error)
    yield from follower.finish()
    if cause := failure or reader.damage:
        raise MediaError(f"{name}: {cause}")


def _without_secrets(source: str) -> str:
    """The address without a password or a token, since it goes into every event."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", source)


def _ahead(chunks: Iterable[Chunk], stop: threading.Event) -> Generator[Chunk, None, None]:
    """``chunks``, read by a thread, until they end or ``stop`` is set."""
    waiting: Queue[Chunk | Exception | None] = Queue(_BACKLOG)
    unwanted = threading.Event()

    def read() -> None:
        for item in _with_outcome(chunks):
            while not unwanted.is_set():
                with suppress(Full):
                    waiting.put(item, timeout=_POLL_SECONDS)
                    break
            else:
                return

    threading.Thread(target=read, daemon=True).start()
    try:
        while not stop.is_set():
            try:
                item = waiting.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        unwanted.set()


def _with_outcome(chunks: Iterable[Chunk]) -> Iterator[Chunk | Exception | None]:
    """The chunks, and then None or the error that ended them."""
    try:
        yield from chunks
        yield None
    except Exception as error:
        yield error
