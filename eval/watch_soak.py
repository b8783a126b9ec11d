"""Pipe hours of generated MPEG-TS through `cbcd watch`, as fast as it takes them.

    python -m eval.watch_soak --hours 3

Unrelated footage, looped, is broken about once a minute by an excerpt of a reference: as it is, mirrored, or
under other sound. It fails if a copy is missed, false, late or unlike what `query` finds in the recording, or
if memory grows.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import av
import numpy as np
import psutil

import cbcd
from cbcd.edits import synthetic
from cbcd.media.write import write_video

FPS, RATE, SIZE = 10, 16_000, (160, 90)
REFERENCES, SECONDS = 4, 70
MOST_DELAY = 5.0
TOLERANCE = 0.5
MOST_GROWTH = 1.15
"""From the peak of the first half of the run to that of the second."""

Footage = tuple[np.ndarray, np.ndarray]
Line = dict[str, Any]


class Planted(NamedTuple):
    ref_id: str
    start: int
    end: int


def footage(seed: int) -> Footage:
    return synthetic.footage(seed, SECONDS, fps=FPS, size=SIZE, sample_rate=RATE)


def programme(references: dict[str, Footage], seconds: float, planted: list[Planted]) -> Iterator[Footage]:
    """Filler and excerpts in turn. Each excerpt is noted in ``planted``."""
    rng, filler, now = random.Random(0), footage(REFERENCES), 0

    def excerpt(source: Footage, length: int) -> Footage:
        start = rng.randint(0, SECONDS - length)
        return source[0][start * FPS :][: length * FPS], source[1][start * RATE :][: length * RATE]

    while now < seconds:
        pause, length = rng.randint(10, 60), rng.choice((4, 8, 15, 30, 60))
        yield excerpt(filler, pause)
        ref_id = rng.choice(sorted(references))
        frames, sound = excerpt(references[ref_id], length)
        yield rng.choice([(frames, sound), (frames[:, :, ::-1], sound), (frames, excerpt(filler, length)[1])])
        planted.append(Planted(ref_id, now + pause, now := now + pause + length))
    yield excerpt(filler, 10)


def write_stream(path: Path, parts: Iterable[Footage]) -> None:
    """H.264 and MP2 in MPEG-TS. Each part lasts whole seconds."""
    with av.open(str(path), "w", "mpegts") as output:
        picture = output.add_stream("libx264", FPS, {"preset": "ultrafast", "g": str(2 * FPS)})
        picture.width, picture.height = SIZE
        voice = output.add_stream("mp2", RATE, layout="mono", bit_rate=64_000)
        steps = count()
        for frames, sound in parts:
            for pixels, samples in zip(frames, sound.reshape(len(frames), 1, -1), strict=True):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
                audio = av.AudioFrame.from_ndarray(samples.astype(np.float32), "flt", "mono")
                frame.pts = next(steps)
                audio.pts, audio.sample_rate = frame.pts * RATE // FPS, RATE
                output.mux([*picture.encode(frame), *voice.encode(audio)])
        output.mux([*picture.encode(), *voice.encode()])


def usage(watcher: psutil.Process) -> Line:
    """The megabytes that it and its decoder hold, and the CPU seconds that they have used."""
    megabytes, cpu = watcher.memory_info().rss / 1e6, sum(watcher.cpu_times()[:4])
    for decoder in watcher.children():
        with suppress(psutil.NoSuchProcess):  # It ends with the stream, before the last lines.
            megabytes += decoder.memory_info().rss / 1e6
            cpu += sum(decoder.cpu_times()[:2])
    return {"megabytes": megabytes, "cpu": cpu}


def run_watch(index: Path, recording: Path) -> list[Line]:
    """The lines that it prints, each with its `usage` at that time."""
    command, lines = [sys.executable, "-m", "cbcd", "watch", str(index), "-"], []
    with (
        subprocess.Popen(["cat", str(recording)], stdout=subprocess.PIPE) as sender,
        psutil.Popen(command, stdin=sender.stdout, stdout=subprocess.PIPE) as watcher,
    ):
        for line in watcher.stdout:
            lines.append(json.loads(line) | usage(watcher))
    if watcher.returncode:
        sys.exit(f"cbcd watch ended with status {watcher.returncode}")
    return lines


def faults(lines: list[Line], planted: list[Planted], queried: list[cbcd.Copy]) -> Iterator[str]:
    """Prints the figures, and yields what is wrong with them."""
    firsts = {line["number"]: line for line in reversed(lines)}
    ends = [line for line in {line["number"]: line for line in lines}.values() if line["event"] == "end"]
    hits = [
        (true, end)
        for true in planted
        for end in ends
        if end["ref_id"] == true.ref_id and end["query_start"] < true.end and end["query_end"] > true.start
    ]
    found = len({true for true, _ in hits})
    print(f"copies: {len(planted)} planted, {found} found, {len(ends) - found} false or in pieces")
    print(f"lines that overturn an earlier one: {len(lines) - 2 * len(ends)}")
    for true in planted:
        if (rows := sum(true == hit for hit, _ in hits)) != 1:
            yield f"{true} was found {rows} times"
    for end in ends:
        if not any(end is hit for _, hit in hits):
            yield f"a false copy: {end}"
    delays = {
        "start": [firsts[end["number"]]["stream_time"] - true.start for true, end in hits],
        "end": [end["stream_time"] - true.end for true, end in hits],
    }
    for name, seconds in delays.items():
        print(f"delay of the {name}: median {median(seconds):.1f} s, most {max(seconds):.1f} s")
    for (true, _), delay in zip(hits, delays["start"], strict=True):
        if delay > MOST_DELAY:
            yield f"{true} was confirmed after {delay:.0f} s"

    times = ("query_start", "query_end", "ref_start", "ref_end")
    if [end["ref_id"] for end in ends] != [copy.ref_id for copy in queried]:
        yield "query finds other copies in the recording"
    else:
        pairs = zip(ends, queried, strict=True)
        apart = max(abs(end[time] - getattr(copy, time)) for end, copy in pairs for time in times)
        print(f"query finds the same copies in the recording, at most {apart:.2f} s apart")
        if apart > TOLERANCE:
            yield "query finds other times in the recording"

    sixths = np.array_split([line["megabytes"] for line in lines], min(6, len(lines)))
    peaks = [sixth.max() for sixth in sixths]
    print("most memory at an event, in MB, by sixth of the run:", *(f"{peak:.0f}" for peak in peaks))
    print(f"CPU: {1000 * lines[-1]['cpu'] / lines[-1]['stream_time']:.0f} ms for each second of stream")
    if max(peaks) > MOST_GROWTH * max(peaks[:3]):
        yield "memory grows"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hours", type=float, default=3)
    seconds = parser.parse_args().hours * 3600
    references = {f"reference{seed}.mp4": footage(seed) for seed in range(REFERENCES)}
    planted: list[Planted] = []
    with tempfile.TemporaryDirectory() as name, cbcd.Index(Path(name, "index")) as index:
        for ref_id, (frames, sound) in references.items():
            write_video(Path(name, ref_id), frames, sound, fps=FPS, sample_rate=RATE)
        index.add(Path(name, ref_id) for ref_id in references)
        write_stream(recording := Path(name, "stream.ts"), programme(references, seconds, planted))
        wrong = list(faults(run_watch(index.path, recording), planted, index.query(recording)))
    sys.exit("\n".join(wrong) or None)


if __name__ == "__main__":
    main()
