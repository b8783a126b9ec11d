"""What a command, a call of the library, or a bare decode costs."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import av
import psutil

import cbcd

_SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Usage:
    """Seconds of wall and CPU time, workers included, and what was printed.

    ``megabytes`` is the peak of all processes together, besides mapped files; 0 unless it was asked for.
    """

    wall: float
    cpu: float
    megabytes: float = 0.0
    output: str = ""
    messages: str = ""


def python(
    *arguments: object, memory: bool = False, stdin: Path | None = None, env: Mapping[str, str] | None = None
) -> Usage:
    """Run a new interpreter. Raises `CbcdError` if it fails, since a failure is soon over and looks fast."""
    words = [sys.executable, *map(str, arguments)]
    with (
        TemporaryFile() as output,
        TemporaryFile() as messages,
        Path(stdin or os.devnull).open("rb") as source,
    ):
        cpu, began, peak = _children_cpu(), time.perf_counter(), 0
        with psutil.Popen(
            words, stdin=source, stdout=output, stderr=messages, env={**os.environ, **(env or {})}
        ) as process:
            while memory and process.poll() is None:
                peak = max(peak, _private_bytes(process))
                time.sleep(_SAMPLE_SECONDS)
        wall = time.perf_counter() - began
        output.seek(0)
        messages.seek(0)
        usage = Usage(
            wall, _children_cpu() - cpu, peak / 1e6, output.read().decode(), messages.read().decode()
        )
    if process.returncode:
        raise cbcd.CbcdError(
            f"{' '.join(words[1:5])} ended with status {process.returncode}: {usage.messages}"
        )
    return usage


def command(*arguments: object, memory: bool = False) -> Usage:
    """Run ``cbcd`` as from the shell."""
    return python("-m", "cbcd", *arguments, memory=memory)


def on_one_core(*arguments: object) -> Usage:
    """The command with one job. Where the system allows, its coordinator can't use a second core either."""
    with _confined() if sys.platform != "darwin" else nullcontext():
        return command(*arguments, "--jobs", 1)


@contextmanager
def _confined() -> Iterator[None]:
    """Keep this process, and those that it starts, on one core."""
    process = psutil.Process()
    cores = process.cpu_affinity() or []
    process.cpu_affinity(cores[:1])
    try:
        yield
    finally:
        process.cpu_affinity(cores)


def call(work: Callable[[], object]) -> Usage:
    """Run ``work`` in this process, with workers that start and end within the measure."""
    before, began = _children_cpu() + time.process_time(), time.perf_counter()
    work()
    return Usage(time.perf_counter() - began, _children_cpu() + time.process_time() - before)


def typical(measure: Callable[[], Usage], repeats: int = 5) -> Usage:
    """The run with the median wall time."""
    return sorted((measure() for _ in range(repeats)), key=lambda usage: usage.wall)[repeats // 2]


def bare_decode(paths: Iterable[Path]) -> float:
    """CPU seconds to decode all picture and sound on one thread, and do nothing with them."""
    began = time.process_time()
    for path in paths:
        with av.open(str(path)) as container:
            streams: list[av.VideoStream | av.AudioStream] = [
                *container.streams.video,
                *container.streams.audio,
            ]
            for stream in streams:
                stream.codec_context.thread_count = 1
            for packet in container.demux(*streams):
                packet.decode()
    return time.process_time() - began


def _children_cpu() -> float:
    """Only a process that has ended is counted, so the idle workers are ended first."""
    cbcd.stop_workers()
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def _private_bytes(process: psutil.Process) -> int:
    """Linux alone says how much of the resident memory is mapped files; elsewhere they count."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            info = member.memory_info()
            total += info.rss - getattr(info, "shared", 0)
    return total
