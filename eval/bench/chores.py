"""The rows for the other commands, each at a usual size and at ten times it."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import cbcd
from cbcd.edits import synthetic
from cbcd.edits.truth import COLUMNS
from cbcd.media.write import write_video
from eval.bench.figures import Figure, ratio
from eval.bench.inputs import SMALL
from eval.bench.rig import CORES, Rig, seconds_in
from eval.bench.usage import Usage, bare_decode, command, python

_STREAM_LAP = 30
_POOL_OPTIONS = {"references": "reference", "other": "other", "speech": "speech"}


def train(rig: Rig) -> Iterator[Figure]:
    def run(seconds: int) -> Usage:
        return command("train", rig.fresh(), rig.inputs.montage(SMALL, seconds), "--jobs", CORES, memory=True)

    yield _growth("train", "s of footage", 30, run)


def make_queries(rig: Rig) -> Iterator[Figure]:
    pools = [f"--{option}={rig.inputs.footage / pool}" for option, pool in _POOL_OPTIONS.items()]

    def run(count: int) -> Usage:
        design = ("--edits", "T4,T8", "--one-sound", "--count", count // 2)
        return command("make-queries", rig.fresh(), *pools, *design, "--jobs", CORES, memory=True)

    yield _growth("make-queries", "queries", 2, run)


def evaluate(rig: Rig) -> Iterator[Figure]:
    def run(count: int) -> Usage:
        copies = [(f"q{n}", f"r{n % 97}", 0, 10, n % 50, n % 50 + 10) for n in range(count)]
        hits = [(*copy, n * 7 % 100 / 100) for n, copy in enumerate(copies)]
        false = [(query, "unrelated", *times, score / 2) for query, _, *times, score in hits]
        truth = _write_csv(rig.fresh(), "query_seconds", [(*copy, 30) for copy in copies])
        results = _write_csv(rig.fresh(), "score", hits + false)
        return command("evaluate", truth, results, "--reference-hours", 400, memory=True)

    yield _growth("evaluate", "queries", 1000, run)


def upkeep(rig: Rig) -> Iterator[Figure]:
    twins = {hours: rig.twin(rig.filled(hours)) for hours in (1, 10)}

    def remove(hours: int) -> Usage:
        return command("remove", twins[hours], *(v.id for v in cbcd.Index(twins[hours]).videos()[::10]))

    yield _growth("remove", "h, a tenth of the videos", 1, remove)
    yield _growth("compact", "h, after that", 1, lambda hours: command("compact", twins[hours], memory=True))


def dedupe(rig: Rig) -> Iterator[Figure]:
    minutes = []

    def run(count: int) -> Usage:
        index = rig.twin(rig.reference_index())
        cbcd.Index(index).remove(video.id for video in cbcd.Index(index).videos()[count:])
        cbcd.Index(index).compact()
        minutes.append(seconds_in(index) / 60)
        return command("dedupe", index, "--jobs", CORES, memory=True)

    figure = _growth("dedupe", "videos", 3, run)
    yield replace(figure, basis=f"{figure.basis}; {minutes[1]:.1f} min against {minutes[0]:.1f} min")


def series(rig: Rig) -> Iterator[Figure]:
    intro = synthetic.footage(0, 5)

    def run(count: int) -> Usage:
        (episodes := rig.fresh()).mkdir()
        for seed in range(1, count + 1):
            parts = zip(intro, synthetic.footage(seed, 7), strict=True)
            write_video(episodes / f"{seed}.mp4", *map(np.concatenate, parts))
        cbcd.Index(index := rig.fresh()).add(episodes)
        return command("dedupe", index, "--jobs", CORES, memory=True)

    yield _growth("dedupe", "generated episodes with one intro", 6, run)


def watch(rig: Rig) -> Iterator[Figure]:
    stream = rig.inputs.montage(SMALL, _STREAM_LAP, times=2, suffix=".ts")
    cost = python("-m", "cbcd", "watch", rig.filled(1), "-", stdin=stream, memory=True)
    events = len(cost.output.splitlines())
    note = (
        f"{cost.cpu / bare_decode([stream]):.0f}x the bare decode, {cost.megabytes:.0f} MB, {events} events"
    )
    yield ratio("`watch` against 1 h: CPU to stream time", cost.cpu, 2 * _STREAM_LAP, note=note)


def _growth(name: str, unit: str, usual: int, run: Callable[[int], Usage]) -> Figure:
    small, large = run(usual), run(10 * usual)
    note = f"{large.megabytes:.0f} MB against {small.megabytes:.0f} MB" if small.megabytes else ""
    return ratio(f"`{name}`: time for {10 * usual:,} to {usual:,} {unit}", large.wall, small.wall, note=note)


def _write_csv(path: Path, last_column: str, rows: Sequence[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([(*COLUMNS[:6], last_column), *rows])
    return path
