"""The page that shows and compares evaluated runs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cbcd.evaluation.hits import Trial
from cbcd.evaluation.records import Truth
from cbcd.evaluation.scoring import Evaluation, Score, natural_order
from cbcd.evaluation.summary import conditions, score_cells, table_rows
from cbcd.report.evaluation_charts import draw_by_transform, draw_det, draw_scores
from cbcd.report.figures import inline_figure
from cbcd.report.page import link_between, write_page

Link = Callable[[Evaluation, Trial], Path | None]
"""Gives the page that explains a miss or a false alarm, if there is one."""


def write_evaluation(
    path: Path, truth: Truth, evaluations: Sequence[Evaluation], link: Link | None = None
) -> None:
    """One page for runs that were scored against the same ``truth``."""

    def errors(evaluation: Evaluation, trials: list[Trial]) -> list[dict[str, Any]]:
        """Highest score first, so that the near misses and the worst false alarms lead."""
        rows = []
        for trial in sorted(trials, key=lambda trial: (0, -trial.result.score) if trial.result else (1, 0)):
            target = link(evaluation, trial) if link else None
            rows.append(
                {
                    "segment": trial.truth or trial.result,
                    "transform": truth.queries[trial.query_id].transform,
                    "score": trial.result.score if trial.result else None,
                    "link": target and link_between(path, target),
                }
            )
        return rows

    runs = [
        {
            "name": run.name,
            "notes": run.notes,
            "conditions": conditions(run),
            "rows": table_rows(run),
            "grid": _grid(run),
            "profile": run.profile,
            "det": _det([(name, score, run) for name, score in run.transforms.items()], width=6),
            "scores": inline_figure(partial(draw_scores, evaluation=run), width=6, height=3.6),
            "misses": errors(run, run.misses),
            "false_alarms": errors(run, run.false_alarms),
            "unknown_queries": run.unknown_queries,
        }
        for run in evaluations
    ]
    write_page(
        path,
        "evaluation.html",
        title="Copy detection scores",
        overview=[{"Run": run.name, **score_cells(run.overall, run.profile)} for run in evaluations],
        det=_det([(run.name, run.overall, run) for run in evaluations], width=9),
        by_transform=inline_figure(partial(draw_by_transform, evaluations=evaluations), width=12, height=8),
        runs=runs,
    )


def _det(curves: list[tuple[str, Score, Evaluation]], width: float) -> str | None:
    """Nothing if there is no curve, or no rate since the queries have no known length."""
    if not curves or not all(score.query_hours for _, score, _ in curves):
        return None
    return inline_figure(partial(draw_det, curves=curves), width=width, height=3.6)


def _grid(evaluation: Evaluation) -> dict[str, dict[Any, Score | None]]:
    """Scores by video and audio transformation, for names such as ``T3+A5``."""
    cells = [
        (*name.split("+"), score) for name, score in evaluation.transforms.items() if name.count("+") == 1
    ]
    table = pd.DataFrame(cells, columns=["video", "audio", "score"])
    grid = table.pivot(index="video", columns="audio", values="score")
    grid = grid.loc[sorted(grid.index, key=natural_order), sorted(grid.columns, key=natural_order)]
    return {str(video): row.where(row.notna(), None).to_dict() for video, row in grid.iterrows()}
