"""The charts of the explanation page. A line has the colour of its row in the table beside it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cbcd.engine.explain_records import SeenChunk, SeenModality, Series, Trace
from cbcd.report.figures import COLOURS

_SEGMENT = "#ffb000"
_LEAST_OFFSETS = 5.0
"""Seconds shown on each side of a histogram, so that a lone peak doesn't fill it."""
_CHANCE_AGREEMENT = 0.5


def draw_modality(figure: Figure, modality: SeenModality, chunk: SeenChunk) -> None:
    """The vote histogram over offsets, and the candidates' frame scores."""
    votes, scores = figure.subplots(1, 2)
    votes.set(xlabel="Offset: reference time minus query time (s)", ylabel="Votes")
    if (histogram := modality.histogram) and histogram.offsets:
        votes.vlines(histogram.offsets, 0, histogram.weights, color="#1c2128", linewidth=1.5)
        votes.set_xlim(histogram.offsets[0] - _LEAST_OFFSETS, histogram.offsets[-1] + _LEAST_OFFSETS)
    else:
        votes.set(xticks=[], yticks=[])
        votes.text(0.5, 0.5, "No votes", ha="center", transform=votes.transAxes)
    votes.set_ylim(0, None)
    _lines(scores, [candidate.frame_scores for candidate in modality.candidates], chunk, "Frame score")


def draw_groups(figure: Figure, chunk: SeenChunk) -> None:
    """The groups' merged frame scores, over the chosen segments."""
    axes = figure.subplots()
    _lines(axes, [group.frame_scores for group in chunk.groups], chunk, "Merged frame score")
    _shade(axes, chunk, "votes", "picture", "sound")


def draw_traces(figure: Figure, traces: Sequence[Trace], chunk: SeenChunk) -> None:
    """Traces of one kind, over the segments that were cut from them."""
    axes, kind = figure.subplots(), traces[0].kind
    _lines(
        axes, [trace.agreement for trace in traces], chunk, "Equal bits" if kind == "sound" else "Similarity"
    )
    axes.set_ylim(0, 1.02)
    if kind == "sound":
        axes.axhline(_CHANCE_AGREEMENT, color="black", linestyle="--", linewidth=0.8)
    _shade(axes, chunk, kind)


def _lines(axes: Axes, lines: Sequence[Series], chunk: SeenChunk, label: str) -> None:
    for row, line in enumerate(lines):
        values = np.array(line.values, float)
        axes.plot(line.times, values, color=COLOURS[row], linewidth=1 if row else 1.6, zorder=3 - row / 100)
    axes.set(xlim=(chunk.start, chunk.stop), ylim=(0, None), xlabel="Query time (s)", ylabel=label)


def _shade(axes: Axes, chunk: SeenChunk, *kinds: str) -> None:
    """The best segment of these kinds, and any other that is more likely a copy than not."""
    for rank, seen in enumerate(seen for seen in chunk.matches if seen.kind in kinds):
        if not rank or seen.log_odds > 0:
            axes.axvspan(
                seen.match.query_start, seen.match.query_end, color=_SEGMENT, alpha=0.12, linewidth=0
            )
