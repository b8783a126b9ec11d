"""The charts of the evaluation page."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cbcd.core.settings import PROFILES
from cbcd.evaluation.scoring import Evaluation, Score
from cbcd.report.figures import COLOURS
from cbcd.report.words import printable

_LINEAR_BELOW = 0.01  # Miss rates are on a log scale above this, so that 0 has a place.
_OFF_SCALE = 1.1  # Where an NDCR above 1 is drawn: one false alarm can add millions.
_SCORE_BINS = 40
_LONGEST_LABEL = 24


def draw_det(figure: Figure, curves: Sequence[tuple[str, Score, Evaluation]]) -> None:
    """A DET curve for each named score of an evaluation, with a dot at its actual threshold."""
    axes = figure.subplots()
    named = len(curves) <= len(COLOURS)
    rules = curves[0][2].rules
    steps, lines = [], []
    for _, score, evaluation in curves:
        steps.append(step := 1 / rules.costs.exposure(rules.reference_hours, score.query_hours))
        rates = score.sweep.false_alarms * step
        colour, alpha = (None, 1) if named else (COLOURS[0], 0.3)
        lines += axes.step(rates, score.sweep.pmiss, where="post", clip_on=False, color=colour, alpha=alpha)
        actual = score.profiles[evaluation.profile].actual
        axes.plot(actual.false_alarms * step, actual.pmiss, "o", color=lines[-1].get_color(), clip_on=False)
    axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(min(steps))), linscale=0.5)
    axes.set_yscale("symlog", linthresh=_LINEAR_BELOW, linscale=0.5)
    axes.set_xlim(0, max(axes.dataLim.x1 * 1.2, 10 * max(steps)))
    unit = "query hour" if rules.costs.per_query_hour else "reference hour and query hour"
    axes.set(ylim=(0, 1), xlabel=f"False alarms per {unit}", ylabel="PMiss")
    axes.spines[["left", "bottom"]].set_position(("outward", 6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if named:
        figure.legend(lines, [_label(name) for name, *_ in curves], loc="outside right upper")


def draw_by_transform(figure: Figure, evaluations: Sequence[Evaluation]) -> None:
    """NDCR of both profiles, location F1 and query time, after figures 14 and 15 of Uchida et al."""
    timed = any(evaluation.overall.mean_query_time is not None for evaluation in evaluations)
    panels = figure.subplots(3 + timed, sharex=True)
    names = [*evaluations[0].transforms, "overall"]
    legend = []
    for number, evaluation in enumerate(evaluations):
        scores = [*evaluation.transforms.values(), evaluation.overall]
        places = np.arange(len(scores)) + 0.7 * ((number + 0.5) / len(evaluations) - 0.5)
        colour = COLOURS[number % len(COLOURS)]
        for axes, profile in zip(panels, PROFILES, strict=False):
            actual = np.array([score.profiles[profile].actual.ndcr for score in scores])
            minimal = [score.profiles[profile].minimal.ndcr for score in scores]
            axes.vlines(places, minimal, actual.clip(max=_OFF_SCALE), color=colour, linewidth=0.7)
            axes.plot(places, minimal, "s", color=colour, fillstyle="none")
            _dots(axes, places[actual <= 1], actual[actual <= 1].tolist(), colour)
            axes.plot(places[actual > 1], np.full((actual > 1).sum(), _OFF_SCALE), "^", color=colour)
        points = [score.profiles[evaluation.profile].actual for score in scores]
        legend.append(_dots(panels[2], places, [point.f1 or None for point in points], colour))
        if timed:
            _dots(panels[3], places, [score.mean_query_time for score in scores], colour)

    for axes, profile in zip(panels, PROFILES, strict=False):
        axes.set(ylim=(-0.05, _OFF_SCALE + 0.05), ylabel=f"NDCR, {profile.upper()}")
    panels[2].set(ylabel="Location F1", ylim=(np.clip(panels[2].dataLim.y0 - 0.02, 0, 0.9), 1.005))
    if timed:
        panels[3].set(ylabel="Query time (s)", ylim=(0, None))
    panels[-1].set_xticks(range(len(names)), list(map(_label, names)), rotation=90 * (len(names) > 8))
    panels[-1].set_xlim(-0.6, len(names) - 0.4)
    labels = [_label(evaluation.name) for evaluation in evaluations]
    figure.legend(legend, labels, loc="outside upper center", ncols=min(len(labels), 5))


def draw_scores(figure: Figure, evaluation: Evaluation) -> None:
    """Histograms of the scores of right and wrong results, on either side of the threshold."""
    axes = figure.subplots()
    right = [trial.result.score for trial in evaluation.trials if trial.result and trial.truth]
    wrong = [trial.result.score for trial in evaluation.trials if trial.result and not trial.truth]
    threshold = evaluation.actual.threshold
    bins = np.histogram_bin_edges([0, 1, *right, *wrong], _SCORE_BINS).tolist()
    axes.hist([right, wrong], bins, label=["true copies", "others"], rwidth=0.9)
    axes.axvline(threshold, color="black", linestyle="--", linewidth=0.8, label=f"threshold {threshold:g}")
    if axes.dataLim.y1 > 100:  # Else the few results near the threshold would vanish.
        axes.set_yscale("symlog", linthresh=1)
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Score", ylabel="Results")
    figure.legend(loc="outside upper center", ncols=3)


def _label(name: str) -> str:
    shown = printable(name)
    return shown if len(shown) <= _LONGEST_LABEL else f"…{shown[-_LONGEST_LABEL:]}"


def _dots(axes: Axes, places: np.ndarray, values: Sequence[float | None], colour: str) -> Line2D:
    return axes.plot(places, np.array(values, float), "o", color=colour, markersize=4)[0]
