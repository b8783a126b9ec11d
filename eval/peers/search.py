"""A peer's run over a query set. Hashes are saved, so a second run only votes."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from cbcd import MediaError, QueryFiles
from cbcd.cli.console import progress_bar
from cbcd.core.files import write_atomically
from cbcd.evaluation.records import Run
from cbcd.media.read import probe
from eval.peers import tools
from eval.peers.voting import Hashes, Voter
from pipelines import saved
from pipelines.experiment import Workplace
from pipelines.queries import media_in


@dataclass(frozen=True)
class Measured:
    """A run, with the CPU seconds for each second of references and of queries, where known."""

    run: Run
    reference_hours: float
    index_cost: float | None
    query_cost: float | None


def search(peer: tools.Peer, refs: Path, queries: Sequence[QueryFiles], place: Workplace) -> Measured:
    ref_files = {file.id: file.path for file in media_in(refs)}
    query_files = {
        query.id: Path((peer.copied == "sound" and query.sound_path) or query.picture_path)
        for query in queries
    }
    ref_views, ref_seconds = _hash_all(peer, "reference", ref_files, place)
    query_views, query_seconds = _hash_all(peer, "query", query_files, place)

    voter = Voter({name: hashes for name, (hashes,) in ref_views.items()}, peer.tolerance)
    results, elapsed = [], {}
    for query in queries:
        if (views := query_views.get(query.id)) is not None:
            began = time.process_time()
            results += [row for row in voter.search(query.id, views) if row.ref_id not in query.hidden]
            elapsed[query.id] = time.process_time() - began + sum(view.cpu_seconds for view in views)
    return Measured(
        Run(peer.name, results, elapsed=elapsed),
        reference_hours=ref_seconds / 3600,
        index_cost=sum(hashes.cpu_seconds for (hashes,) in ref_views.values()) / ref_seconds,
        query_cost=sum(elapsed.values()) / query_seconds,
    )


def _hash_all(
    peer: tools.Peer, role: str, files: dict[str, Path], place: Workplace
) -> tuple[dict[str, list[Hashes]], float]:
    """The hashes of each file that can be read, and those files' seconds."""
    folder = place.out / "saved" / f"{peer.name}-{role}-{saved.content_key([Path(tools.__file__)])}"
    folder.mkdir(parents=True, exist_ok=True)
    calls = (delayed(_hash)(peer, role, path, folder) for path in files.values())
    hashes, seconds = {}, 0.0
    with progress_bar(f"Hashing for {peer.name}") as progress:
        outcomes = Parallel(place.jobs or -1, return_as="generator")(calls)
        for done, (name, outcome) in enumerate(zip(files, outcomes, strict=True), 1):
            if isinstance(outcome, MediaError):
                logging.getLogger("cbcd").warning("%s: %s", name, outcome)
            else:
                hashes[name] = outcome
                seconds += probe(files[name]).seconds or 0
            progress(done, len(files))
    if not seconds:
        raise MediaError(f"{peer.name} can read no {role}")
    return hashes, seconds


def _hash(peer: tools.Peer, role: str, path: Path, folder: Path) -> list[Hashes] | MediaError:
    file = folder / f"{saved.file_key(path)}.npz"
    if not file.exists():
        try:
            views = peer.query(path) if role == "query" else [peer.reference(path)]
        except MediaError as error:
            return error
        with write_atomically(file) as target:
            np.savez(target, *(part for view in views for part in (view.times, view.codes, view.cpu_seconds)))
    with np.load(file) as stored:
        arrays = iter(stored.values())
        return [Hashes(times, codes, float(cpu)) for times, codes, cpu in zip(*[arrays] * 3, strict=True)]
