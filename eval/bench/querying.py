"""The rows that search a query set, against one hour and against hundreds."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cbcd
from cbcd.edits.queries import QUERIES, TRUTH
from cbcd.evaluation.records import Run
from cbcd.evaluation.scoring import Rules, evaluate
from cbcd.evaluation.tables import read_run, read_truth
from eval.bench.figures import Figure, ratio
from eval.bench.inputs import SMALL
from eval.bench.rig import CORES, Rig, seconds_in
from eval.bench.usage import Usage, call, command, on_one_core, typical

_QUERY_SECONDS = 30


def query(rig: Rig) -> Iterator[Figure]:
    work, folder = "Query set against 1 h", rig.inputs.query_set(rig.sizes.queries)
    figure, cli = query_cost(rig, f"{work}, CLI", rig.filled(1), most=7)
    yield figure
    index, results = cbcd.Index(rig.filled(1), jobs=CORES), list[cbcd.QueryResult]()
    api = call(lambda: results.extend(index.search(folder / QUERIES)))
    note = _accuracy(folder, index.path, _as_run(index, results))
    yield ratio(f"{work}, API: CPU to bare decode", api.cpu, rig.query_decoding, most=7, note=note)
    alone = on_one_core(*_query_command(rig, index.path, rig.fresh()))
    yield ratio(f"{work}, CLI: one core to two", alone.wall, cli.wall, least=1.8)


def query_cost(rig: Rig, work: str, index: Path, *, most: float) -> tuple[Figure, Usage]:
    """The query set from the shell, with its accuracy beside its cost."""
    folder, rows = rig.inputs.query_set(rig.sizes.queries), rig.fresh().with_suffix(".csv")
    cost = command(*_query_command(rig, index, rows), "--jobs", CORES)
    note = _accuracy(folder, index, read_run(rows))
    return ratio(f"{work}: CPU to bare decode", cost.cpu, rig.query_decoding, most=most, note=note), cost


def scale(rig: Rig) -> Iterator[Figure]:
    folder, film = rig.inputs.query_set(rig.sizes.queries), rig.inputs.montage(SMALL, _QUERY_SECONDS)
    first: tuple[float, float] | None = None
    for hours in rig.sizes.hours:
        index, against = cbcd.Index(rig.filled(hours), jobs=CORES), f"against {hours} h (synthetic)"
        _load_kernels(rig, film)
        results = list(index.search(folder / QUERIES))
        each = _QUERY_SECONDS * sum(r.elapsed for r in results) / sum(r.seconds for r in results)
        stages = _stages(index, film)
        shell = typical(partial(command, "query", index.path, film, memory=True), repeats=3)
        most = 3 if first else None
        first = first or (shell.wall, each)
        work = f"A {_QUERY_SECONDS} s query {against}"
        yield ratio(f"{work}, CLI: time to that against 1 h", shell.wall, first[0], most=most, note=stages)
        yield Figure(f"{work}: memory besides mapped files", shell.megabytes, " MB", most=2000)
        work = f"Query set {against}, API, model loaded: time for {_QUERY_SECONDS} s to that against 1 h"
        yield ratio(
            work, each, first[1], most=most, note=_accuracy(folder, index.path, _as_run(index, results))
        )


def add(rig: Rig) -> Iterator[Figure]:
    clip, hours, empty = rig.inputs.montage(SMALL, _QUERY_SECONDS), rig.sizes.hours[-1], rig.fresh()
    cbcd.Index(empty).add([])

    def adding(index: Path) -> float:
        return typical(lambda: command("index", rig.twin(index), clip)).wall

    work = f"Add one clip to {hours} h (synthetic): time to that for an empty index"
    yield ratio(work, adding(rig.filled(hours)), adding(empty), most=2)


def _load_kernels(rig: Rig, film: Path) -> None:
    """A worker does that in its first query, where it would weigh most on the smallest index."""
    one_each = [cbcd.QueryFiles(str(number), film) for number in range(CORES)]
    list(cbcd.Index(rig.reference_index(), jobs=CORES).search(one_each))


def _query_command(rig: Rig, index: Path, rows: Path) -> tuple[object, ...]:
    queries = rig.inputs.query_set(rig.sizes.queries) / QUERIES
    return "query", index, queries, "--format", "csv", "--output", rows


def _as_run(index: cbcd.Index, results: list[cbcd.QueryResult]) -> Run:
    settings = index.settings()
    return Run.of("API", results, profile=settings.profile, threshold=settings.active_profile.threshold)


def _accuracy(query_set: Path, index: Path, run: Run) -> str:
    """At the default threshold."""
    truth = read_truth(query_set / TRUTH)
    scored = evaluate(truth, run, Rules(seconds_in(index) / 3600))
    return (
        f"{len(truth.queries)} queries, {len(scored.misses)} of {len(truth.copies)} copies missed, "
        f"false alarms: {len(scored.false_alarms)}"
    )


def _stages(index: cbcd.Index, film: Path) -> str:
    seconds = index.explain(film).stage_seconds
    return ", ".join(f"{stage} {1000 * time:.0f} ms" for stage, time in seconds.items())
