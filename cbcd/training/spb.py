"""The SPB part of a model: for each choice of feature, boosted filters and how far unrelated codes lie."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from cbcd.core.timeline import FPS
from cbcd.detectors.spb.codes import quantise
from cbcd.detectors.spb.features import BML, CGO
from cbcd.detectors.spb.filters import SPAN, FilterBank, all_filters, integral_volume
from cbcd.training.spb_boosting import Round, boost, pair_cells
from cbcd.training.spb_pairs import Footage, draw_pairs, read_footage

PAIRS = 20_000
"""Of each label, as in table II."""

ROUNDS = 16
"""Two bits each. The 16-bit code is the first eight rounds."""

QUERY_STEPS = 5 * FPS - SPAN + 1
"""The codes of the paper's 5 s query, for which false-positive rates are stated."""

_UNRELATED_PAIRS, _QUANTILES = 100_000, 2001
_READING_SHARE = 0.6
"""Of the time that training takes, roughly."""


def train_spb(
    paths: Sequence[Path], *, seed: int, jobs: int = 1, progress: Callable[[float, float], None] | None = None
) -> dict[str, np.ndarray]:
    """The model's arrays, which don't depend on ``jobs``. Raises `UsageError` for too little picture."""
    report = progress or (lambda done, total: None)
    footage = read_footage(
        paths, seed=seed, jobs=jobs, progress=lambda done: report(done * _READING_SHARE, 1)
    )
    random = np.random.default_rng(seed)
    pairs = draw_pairs(footage, PAIRS, random)
    filters, choices = filter_choices()
    cells = pair_cells(pairs, filters, jobs)
    arrays: dict[str, np.ndarray] = {}
    for done, (feature, rows) in enumerate(choices.items(), 1):
        rounds = list(islice(boost(filters[rows], cells[rows], pairs.matching, jobs=jobs), ROUNDS))
        arrays |= {f"{feature}_{name}": array for name, array in describe(rounds, footage, random).items()}
        report(1 - (1 - _READING_SHARE) * (1 - done / len(choices)), 1)
    return arrays


def filter_choices() -> tuple[np.ndarray, dict[str, slice]]:
    """Every filter, and the rows of them that each value of the ``spb.feature`` setting draws on."""
    cgo, bml = all_filters(CGO), all_filters(BML)
    return np.concatenate([cgo, bml]), {
        "cgo": slice(len(cgo)),
        "bml": slice(len(cgo), None),
        "both": slice(None),
    }


def describe(rounds: list[Round], footage: Footage, random: np.random.Generator) -> dict[str, np.ndarray]:
    """The filters and thresholds, how far edits move each response, and quantiles of unrelated distances."""
    filters = np.array([chosen.filter for chosen in rounds], np.uint8)
    thresholds = np.array([chosen.thresholds for chosen in rounds], np.float32)
    original, edited = (
        FilterBank(filters).responses(integral_volume(side)) for side in (footage.original, footage.edited)
    )
    noise = np.abs(original - edited).mean(axis=1) + np.finfo(np.float32).eps
    arrays = {"filters": filters, "thresholds": thresholds, "noise": noise}
    starts = footage.unrelated(_UNRELATED_PAIRS, SPAN, random)
    first, second = (starts[..., None] + np.arange(QUERY_STEPS)) % original.shape[1]
    differences = quantise(original, thresholds)[first] ^ quantise(edited, thresholds)[second]
    for bits in (16, 32):
        distances = np.bitwise_count(differences & np.uint32(2**bits - 1)).mean(axis=1)
        arrays[f"unrelated_{bits}"] = np.quantile(distances, np.linspace(0, 1, _QUANTILES)).astype(np.float32)
    return arrays
