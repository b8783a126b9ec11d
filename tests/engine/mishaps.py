"""What runs in a worker in place of a decoder that misbehaves."""

import logging
import os
import time
from pathlib import Path

from cbcd.engine.worker import heartbeat


def hang():
    heartbeat()
    time.sleep(600)


def plod():
    for _ in range(12):
        heartbeat()
        time.sleep(0.05)
    return "done"


def crash():
    os.kill(os.getpid(), 9)


def crash_once(marker):
    if not marker.exists():
        marker.touch()
        crash()
    return "done"


def hoard():
    return len(bytearray(8 * 2**30))


def chatter():
    os.write(1, b"a library's own remark\n")
    logging.getLogger("cbcd").warning("from a worker")
    return "done"


def announce_and_hang(path):
    Path(f"{path}.part").write_text(str(os.getpid()))
    Path(f"{path}.part").rename(path)
    time.sleep(600)


def fingerprint(job, stretch):
    from cbcd.engine import tasks

    return {"hang": hang, "crash": crash}.get(job.path.stem, lambda: tasks.fingerprint(job, stretch))()


def search(job, stretch):
    from cbcd.engine import tasks

    return crash() if stretch and stretch.start == 120 else tasks.search(job, stretch)


def next_second(*arguments):
    """Hardly waits to connect again. With MISHAP set to "NAME SECOND", that befalls each worker there."""
    from cbcd.engine import receiving
    from cbcd.media import stream

    stream.RETRY_WAITS, stream._QUIET_SECONDS = (0, 0), 0.5
    outcome = receiving.next_second(*arguments)
    name, _, second = os.environ.get("MISHAP", "").partition(" ")
    if name and isinstance(outcome, tuple) and outcome[0].start == int(second):
        {"hang": hang, "crash": crash}[name]()
    return outcome


_kept = []


def fill_up():
    """Leaves its process without memory for the next call."""
    if _kept:
        raise MemoryError
    _kept.append(None)
    return "done"
