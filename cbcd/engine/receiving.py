"""Receiving a stream through a worker process, which is replaced when its decoder hangs or crashes."""

import logging
import math
import os
import sys
import threading
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace

from cbcd.core.chunk import Chunk
from cbcd.core.errors import MediaError
from cbcd.engine.supervisor import Limits, Worker
from cbcd.engine.worker import heartbeat
from cbcd.media.playback import Output
from cbcd.media.stream import RETRY_WAITS, TIMEOUT, Position, check_source, read_stream

Seconds = Generator[Chunk | None, None, None]
"""``None`` marks a break, after which time goes on, but the tracks and their size may be others."""

TASK = "cbcd.engine.receiving:next_second"

_STALL_SECONDS = 1.5 * TIMEOUT
"""A live stream is lost for as long as a hang lasts, so the limit is just above that of a silent server."""

_SKIPPED_PACKETS = 100
"""Passed over, a second or two, if a stream comes again from its start: the harmful one is among the next."""

_reading: Generator[tuple[Chunk, Position] | str, None, None] | None = None


def receive(source: str, output: Output, limits: Limits, stop: threading.Event) -> Seconds:
    """The seconds of a stream until it ends or ``stop`` is set. Raises `MediaError` if it is lost."""
    check_source(source)
    limits = replace(limits, stall_seconds=_STALL_SECONDS)
    position, reached, attempts = Position(), 0, 0
    while True:
        offset = reached
        with ExitStack() as stack:
            # A worker's own standard input carries its calls.
            shared = (os.dup(sys.stdin.fileno()),) if source == "-" else ()
            for descriptor in shared:
                stack.callback(os.close, descriptor)
            worker = Worker(shared)
            stack.callback(worker.stop)
            arguments = (shared[0] if shared else source, output, position)
            try:
                while isinstance(outcome := worker.call(TASK, arguments, limits, stop), tuple):
                    second, position = outcome
                    reached, attempts = offset + math.ceil(second.start + second.seconds), 0
                    yield replace(second, start=offset + second.start)
            except MediaError as error:
                outcome = error
            else:
                if outcome == "":
                    return
                if isinstance(outcome, str) or not (reached or attempts):
                    raise MediaError(str(outcome))
        if stop.is_set():
            return
        if attempts == len(RETRY_WAITS):
            raise MediaError(f"the stream was lost ({outcome})")
        logging.getLogger("cbcd").warning("The stream broke off: %s. Opening it again.", outcome)
        yield None
        if stop.wait(RETRY_WAITS[attempts]):
            return
        attempts += 1
        position.packets += _SKIPPED_PACKETS


def next_second(source: str | int, output: Output, position: Position) -> tuple[Chunk, Position] | str:
    """Runs in the worker, whose first call opens the stream. At the end, why it was lost, or ``""``."""
    global _reading
    heartbeat()
    _reading = _reading or _seconds(source, output, position)
    return next(_reading)


def _seconds(
    source: str | int, output: Output, position: Position
) -> Generator[tuple[Chunk, Position] | str, None, None]:
    reader = read_stream(source, output, position=position, waiting=heartbeat)
    for second in reader:
        yield second, position
    yield reader.damage
