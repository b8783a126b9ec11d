import shutil
import socket
from dataclasses import replace

import pytest

from cbcd import CbcdError, Index, UsageError
from cbcd.engine import runner
from tests.engine.clusters import cluster as cluster

pytest.importorskip("distributed", reason="needs the cluster extra")


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(recordings, cluster, tmp_path):
    address, scheduler, workers = cluster
    references = shutil.copytree(recordings.references, tmp_path / "references")
    for number in range(6):
        shutil.copy(recordings.unrelated, references / f"more{number}.wav")
    queries = [recordings.query, recordings.unrelated, references / "long.wav"]

    def search(index, **options):
        return [replace(result, elapsed=0) for result in index.search(queries, **options)]

    local = Index(tmp_path / "local", modalities="audio", jobs=1)
    local.add(references)
    with Index(local.path, scheduler=address) as spread:
        assert search(spread) == search(local)
    with Index(tmp_path / "spread", modalities="audio", scheduler=address) as spread:
        summary = spread.add(references, progress=lambda done, total: done >= 1 and workers[0].kill())
    assert workers[0].wait() == -9
    assert (len(summary.added), summary.failed, spread.verify()) == (9, {}, [])
    assert search(Index(spread.path, jobs=1)) == search(local)

    with (
        Index(tmp_path / "cut off", modalities="audio", scheduler=address) as spread,
        pytest.raises(CbcdError, match="cluster"),
    ):
        spread.add(references, progress=lambda done, total: done >= 1 and scheduler.kill())
    assert spread.verify() == []


def test_a_scheduler_that_does_not_answer_is_named(recordings, monkeypatch):
    monkeypatch.setattr(runner, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(UsageError, match=address):
            Index(recordings.index, scheduler=address).query(recordings.query)
