"""Uchida et al., section 3.2: 1, 16 and 256 codebooks beside faiss's IVFPQ, all with codes of 8 bytes.

All share the packaged coarse words. They are trained on the training footage and tested on the reserved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned, search_preassigned

from cbcd.core.fingerprints import Fingerprints, Postings
from cbcd.core.model import PACKAGED, load_part
from cbcd.core.timeline import FPS, TICKS
from cbcd.detectors.local.product import PARTS, ProductQuantiser
from cbcd.detectors.local.scanning import nearest_postings
from cbcd.detectors.sift import LENGTH, NAMED, SCALE, UNDO
from cbcd.detectors.vocabulary import Vocabulary
from cbcd.edits.sources import survey
from cbcd.store.memory import collect
from cbcd.training.codebooks import train_product_quantiser
from cbcd.training.descriptors import POINTS, sample_descriptors
from eval.footage import clips
from eval.tables import markdown_table

_TRAINING, _STORED, _SOUGHT = 700_000, 300_000, 60_000
"""Keypoints to ask for; plain frames have fewer. With their mirror images, enough for 256 codebooks."""
_QUERIES, _PROBES, _RANKS = 5000, 8, (1, 3)


@dataclass(frozen=True)
class Task:
    """Stored descriptors with their cells, and queries with the ``(n, probes)`` cells that they search."""

    stored: np.ndarray
    cells: np.ndarray
    queries: np.ndarray
    probes: np.ndarray


Answer = tuple[np.ndarray, np.ndarray]
"""The stored descriptors as their codes give them back, and the rows nearest to each query, -1 for none."""


def run(footage: Path, out: Path) -> str:
    arrays, random = load_part(PACKAGED, "local"), np.random.default_rng(0)
    vocabulary = Vocabulary.load(arrays, "coarse")
    words = vocabulary.words
    # The packaged words come from seed 0, so these are other frames, varied in other ways.
    training = _descriptors([footage / "train"], _TRAINING, seed=1)
    training = random.permutation(np.concatenate([training, training[:, UNDO[NAMED["mirrored"]]]]))
    cells = vocabulary.nearest(training)[:, 0]
    unseen = [path for pool in ("reference", "other") for path in clips(footage, pool, "reserved")]
    stored, queries = _descriptors(unseen, _STORED, seed=2), _descriptors(unseen, _SOUGHT, seed=3)
    queries = random.permutation(queries)[:_QUERIES]
    task = Task(stored, vocabulary.nearest(stored)[:, 0], queries, vocabulary.nearest(queries, _PROBES))

    answers = {"faiss IVFPQ": with_faiss(task, words, training.astype(np.float32) - words[cells])}
    for count in (1, 16, 256):
        quantiser = train_product_quantiser(words, training, cells, count, random)
        answers[f"M = {quantiser.codebooks.shape[1]}"] = with_codebooks(task, quantiser)
    packaged = ProductQuantiser(words, arrays["pointers"], arrays["codebooks"])
    answers[f"M = {packaged.codebooks.shape[1]}, packaged"] = with_codebooks(task, packaged)

    true = faiss.knn(queries.astype(np.float32), stored.astype(np.float32), 1)[1]
    reachable = (task.cells[true] == task.probes).any(1).mean()
    rows = [
        [name, _error(stored, decoded), *(f"{(found[:, :k] == true).any(1).mean():.1%}" for k in _RANKS)]
        for name, (decoded, found) in answers.items()
    ]
    return (
        f"{len(training):,} descriptors to train on, {len(stored):,} stored and {len(queries):,} sought. "
        f"The coarse words alone leave an error of {_error(stored, words[task.cells])}, and "
        f"the {_PROBES} cells searched hold {reachable:.1%} of the nearest neighbours.\n\n"
    ) + markdown_table(["Quantiser", "Mean squared error", *(f"Recall at {k}" for k in _RANKS)], rows)


def with_faiss(task: Task, words: np.ndarray, residuals: np.ndarray) -> Answer:
    coarse = faiss.IndexFlatL2(LENGTH)
    coarse.add(words.astype(np.float32))
    index = faiss.IndexIVFPQ(coarse, LENGTH, len(words), PARTS, 8)
    index.pq.train(residuals)
    index.is_trained, index.nprobe = True, task.probes.shape[1]
    add_preassigned(index, task.stored.astype(np.float32), task.cells.astype(np.int64))
    _, found = search_preassigned(
        index, task.queries.astype(np.float32), max(_RANKS), task.probes.astype(np.int64)
    )
    return index.reconstruct_n(0, index.ntotal), found


def with_codebooks(task: Task, quantiser: ProductQuantiser) -> Answer:
    """Searched as the local detector does. A posting's tick is its row."""
    codes, count = quantiser.encode(task.stored, task.cells), len(task.stored)
    postings = Postings(task.cells.astype(np.uint32), np.arange(count, dtype=np.uint32), codes)
    tables = collect({"all": [Fingerprints(0, count / TICKS, {"local": postings})]}).tables("local")
    hits, distances = nearest_postings(
        quantiser, tables, task.queries, task.probes, distance=2, most=max(_RANKS), limit=count, width=PARTS
    )
    found = np.full((len(task.queries), max(_RANKS)), -1)
    order = np.lexsort((hits.ticks, distances, hits.rows))
    rows = hits.rows[order]
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept = rank < max(_RANKS)
    found[rows[kept], rank[kept]] = hits.ticks[order][kept]
    entries = quantiser.codebooks[np.arange(PARTS), quantiser.pointers[task.cells], codes]
    return quantiser.words[task.cells].astype(np.float32) + entries.reshape(count, LENGTH), found


def _descriptors(paths: Sequence[Path], count: int, *, seed: int) -> np.ndarray:
    sources = [source for source in survey(paths)[0] if source.has_picture]
    share = count / POINTS / FPS / sum(source.seconds for source in sources)
    return np.concatenate(
        [sample_descriptors(s.path, share=share, seed=(seed, n)).local for n, s in enumerate(sources)]
    )


def _error(descriptors: np.ndarray, decoded: np.ndarray) -> str:
    """For descriptors of norm 1."""
    return f"{np.square(descriptors.astype(np.float32) - decoded).sum(1).mean() / SCALE**2:.4f}"
