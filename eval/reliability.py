"""The reliability plot: how often candidates of each confidence are really copies."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cbcd.evaluation.hits import Trial

EDGES = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0001)


def reliability(trials: Sequence[Trial]) -> list[tuple[float, float, int]]:
    """For each band of confidence that has candidates: their mean score, share of hits, and number."""
    scored = np.array([(trial.result.score, bool(trial.truth)) for trial in trials if trial.result]).reshape(
        -1, 2
    )
    bands = np.digitize(scored[:, 0], EDGES)
    groups = (scored[bands == band] for band in np.unique(bands))
    return [(group[:, 0].mean(), group[:, 1].mean(), len(group)) for group in groups]


def plot_reliability(trials: Sequence[Trial], path: Path) -> None:
    figure, bands = Figure(figsize=(5, 3.6), layout="constrained"), reliability(trials)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="grey", label="perfectly calibrated")
    axes.plot([band[0] for band in bands], [band[1] for band in bands], "o-", label="measured, with counts")
    for at, (score, share, count) in enumerate(bands):
        axes.annotate(
            str(count), (score, share), xytext=(2, 6 if at % 2 else -12), textcoords="offset points"
        )
    axes.set(xlabel="Confidence", ylabel="Share that are copies", xlim=(-0.05, 1.12), ylim=(-0.1, 1.12))
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)
