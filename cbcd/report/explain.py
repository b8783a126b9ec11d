"""The page that shows every stage of one query."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from cbcd.engine.explain_records import STAGES, Explanation, SeenCandidate, SeenChunk
from cbcd.engine.index import Index
from cbcd.report.cards import make_cards
from cbcd.report.explain_charts import draw_groups, draw_modality, draw_traces
from cbcd.report.explain_text import fate_sentence, scope_sentence
from cbcd.report.figures import COLOURS, inline_figure
from cbcd.report.page import write_page
from cbcd.report.stills import Shot, Source, take_stills

_SIDE = 400
_MOST_COPIES, _MOST_REJECTED = 20, 3
_CHART = {"width": 12.4, "height": 2.1}


def write_explanation(
    path: str | os.PathLike[str], index: Index, explanation: Explanation, *, jobs: int | None = None
) -> None:
    """One self-contained page for what `Index.explain` gave. ``jobs`` worker processes read the frames."""
    result = explanation.result
    copies = [
        copy
        for found, most in ((result.copies, _MOST_COPIES), (result.rejected, _MOST_REJECTED))
        for copy in sorted(found, key=lambda copy: (copy.ref_id != explanation.ref_id, -copy.score))[:most]
    ]
    query = Source(result.path, result.seconds)
    refs = {video.id: Source.indexed(video) for video in index.videos()}
    views = [_view(chunk, explanation.ref_id, query, refs) for chunk in explanation.chunks]
    shots = [shot for view in views for shot in (*view["windows"], *view["pair"])]
    write_page(
        Path(path),
        "explain.html",
        title=f"What cbcd saw in {result.query_id}",
        explanation=explanation,
        scope=scope_sentence(explanation),
        fate=fate_sentence(explanation),
        stages=STAGES,
        cards=make_cards(index, copies, [result], jobs=jobs),
        views=views,
        stills=take_stills(index, shots, side=_SIDE, jobs=jobs),
        colours=COLOURS,
    )


def _view(chunk: SeenChunk, ref_id: str | None, query: Source, refs: dict[str, Source]) -> dict[str, Any]:
    """A chunk with its charts, and the frames that it needs."""
    fitted = _fitted(chunk, ref_id, refs)
    pair = []
    if fitted and fitted.inliers:
        pair = [Shot(query, fitted.inliers.query_time), Shot(refs[fitted.ref_id], fitted.inliers.ref_time)]
    kinds = dict.fromkeys(trace.kind for trace in chunk.traces)
    traces = {kind: [trace for trace in chunk.traces if trace.kind == kind] for kind in kinds}
    return {
        "chunk": chunk,
        "windows": [Shot(query, (window.start + window.stop) / 2) for window in chunk.windows],
        "fitted": fitted,
        "pair": pair,
        "charts": {
            name: inline_figure(partial(draw_modality, modality=modality, chunk=chunk), **_CHART)
            for name, modality in chunk.modalities.items()
            if modality.candidates or (modality.histogram and modality.histogram.votes)
        },
        "merged": chunk.groups and inline_figure(partial(draw_groups, chunk=chunk), **_CHART),
        "traces": {
            kind: (own, inline_figure(partial(draw_traces, traces=own, chunk=chunk), **_CHART))
            for kind, own in traces.items()
        },
    }


def _fitted(chunk: SeenChunk, ref_id: str | None, refs: dict[str, Source]) -> SeenCandidate | None:
    """The candidate whose inliers are drawn: the expected reference's best, or else the best."""
    candidates = [found for modality in chunk.modalities.values() for found in modality.candidates]
    fitted = (found for found in candidates if found.inliers and found.ref_id in refs)
    return min(fitted, key=lambda found: found.ref_id != ref_id, default=None)
