"""``cbcd watch``."""

import json
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated

import typer

import cbcd
from cbcd.cli.options import ConfigFile, IndexPath, Modalities, Profile
from cbcd.cli.output import emit

Source = Annotated[
    str,
    typer.Argument(metavar="SOURCE", help="- for standard input, or an http(s), HLS, RTSP or UDP address."),
]


def watch(
    path: IndexPath,
    source: Source,
    profile: Profile = None,
    modalities: Modalities = None,
    config: ConfigFile = None,
) -> None:
    """Follow a stream, and print a line of JSON when a copy starts and when it ends."""
    from cbcd.engine.supervisor import ONE_THREAD

    os.environ.update(ONE_THREAD)  # A stream is searched in this process.
    with cbcd.Index(path, config=config, modalities=modalities) as index, _stop_on_signal() as stop:
        for event in index.watch(source, profile=profile, stop=stop):
            line = asdict(event)
            copy = line.pop("copy")
            utc = datetime.now(UTC).isoformat(timespec="seconds")
            emit(json.dumps({**line, "utc": utc, **copy}) + "\n")


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """An event that Ctrl-C or SIGTERM sets. A second signal has its usual effect."""
    stop = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        stop.set()

    for number in usual:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()
