"""Our counterparts of figures 8 to 10 of Lee et al."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

_COLOURS = {"CGO": "#0072b2", "BML": "#d55e00", "both": "#000000"}
_DASHES = {"SPB": "-", "APB": "--", "1Q": ":", "DBL": ":"}
_DPI = 80


def plot_training_errors(errors: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure((9, 3.2), layout="constrained")
    for side, (axes, label) in enumerate(
        zip(figure.subplots(1, 2), ("Matching", "Non-matching"), strict=True)
    ):
        for name, curves in errors.items():
            axes.plot(np.arange(curves.shape[1]) + 1, 100 * curves[side], **_style(name))
        axes.set(title=f"{label} pairs", xlabel="Round", ylabel="Training error, %", ylim=(0, None))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=_DPI)


def plot_rocs(misses: dict[str, dict[str, np.ndarray]], rates: np.ndarray, path: Path) -> None:
    """A panel for each distortion. ``misses`` has each method's curve for each distortion."""
    figure = Figure((13, 6), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True).ravel()
    for name, curves in misses.items():
        for axes, (distortion, curve) in zip(panels, curves.items(), strict=True):
            axes.semilogx(rates, 1 - curve, **_style(name))
            axes.set(title=distortion, ylim=(0.7, 1.005))
    figure.supxlabel("False-positive rate")
    figure.supylabel("True-positive rate")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=_DPI)


def _style(name: str) -> dict[str, Any]:
    """Colour says the feature, dashes the method, and a thin line 16 bits."""
    method, feature = name.split()
    kind, _, bits = method.partition("-")
    width = 0.9 if bits == "16" else 1.8
    return {"label": name, "color": _COLOURS[feature], "linestyle": _DASHES[kind], "linewidth": width}
