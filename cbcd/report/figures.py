"""Matplotlib figures in the pages' style, as inline images."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from cbcd.report.page import data_uri

# The Okabe-Ito colours, which readers with a colour vision deficiency can tell apart, then three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#7f7f7f", "#882255", "#999933"),
)

_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser draws the text, in any script.
    "svg.hashsalt": "cbcd",  # The same figure gives the same bytes.
    "text.parse_math": False,  # A name with dollar signs is no formula.
}


def inline_figure(draw: Callable[[Figure], None], *, width: float, height: float) -> str:
    """What ``draw`` puts on a figure of that many inches, as the value of a ``src`` attribute."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(figure)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri(svg.getvalue(), "image/svg+xml")
