"""An evaluation as JSON, and as the text cells of a table."""

import math
from dataclasses import asdict
from typing import Any

from cbcd.evaluation.ndcr import Point
from cbcd.evaluation.scoring import Evaluation, Score


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    """Plain values. An infinite one, such as the threshold that rejects everything, is ``None``."""
    profile = evaluation.profile
    return _without_infinity(
        {
            "run": evaluation.name,
            "profile": profile,
            "reference_hours": evaluation.rules.reference_hours,
            "costs": asdict(evaluation.rules.costs),
            "overall": _score_json(evaluation.overall, profile),
            "transforms": {
                name: _score_json(score, profile) for name, score in evaluation.transforms.items()
            },
            "unknown_queries": evaluation.unknown_queries,
            "notes": evaluation.notes,
        }
    )


def table_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    """A row for each transformation, and last one for all queries."""
    groups = [*evaluation.transforms.items(), ("overall", evaluation.overall)]
    return [{"Transform": name, **score_cells(score, evaluation.profile)} for name, score in groups]


def score_cells(score: Score, profile: str) -> dict[str, str]:
    """Cells by their heading. The counts are at the actual threshold of ``profile``."""
    actual = score.profiles[profile].actual
    cells = {
        "Copies": str(score.sweep.copies),
        "Misses": str(actual.misses),
        "PMiss (95% interval)": miss_rate(actual),
        "False alarms": str(actual.false_alarms),
        "F1": f"{actual.f1:.3f}",
        "Query time": "-" if score.mean_query_time is None else f"{score.mean_query_time:.2f} s",
    }
    for name, own in score.profiles.items():
        cells[f"{name.upper()} NDCR"] = ndcr_text(own.actual.ndcr)
        cells[f"{name.upper()} min. NDCR"] = ndcr_text(own.minimal.ndcr)
    return cells | {
        "Pair AP": f"{score.pair_ap:.3f}",
        "Segment AP": f"{score.segment_ap:.3f}",
    }


def conditions(evaluation: Evaluation) -> str:
    """The sentences that a table of NDCR values needs beside it."""
    overall, rules = evaluation.overall, evaluation.rules
    costs = " and ".join(
        f"{ndcr_text(own.false_alarm_cost)} ({name.upper()}, threshold {own.actual.threshold:g})"
        for name, own in overall.profiles.items()
    )
    counted = f" Only copies with {rules.copied} count." if rules.copied else ""
    return (
        f"{overall.queries} queries of {overall.query_hours:.4g} h in all, against "
        f"{rules.reference_hours:.4g} h of references. One false alarm adds {costs} to the overall NDCR. "
        f"Counts are for {evaluation.profile.upper()}. Misses before the first false alarm: "
        f"{overall.sweep.before_first_false_alarm().misses}.{counted}"
    )


def miss_rate(point: Point) -> str:
    low, high = point.pmiss_interval
    return f"{point.pmiss:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def ndcr_text(value: float) -> str:
    return f"{value:.3f}" if value < 10 else f"{value:.1f}"


def _score_json(score: Score, profile: str) -> dict[str, Any]:
    own = score.profiles[profile]
    actual = asdict(own.actual)
    return {
        "queries": score.queries,
        "query_hours": score.query_hours,
        "copies": score.sweep.copies,
        "min_ndcr": own.minimal.ndcr,
        "min_ndcr_threshold": own.minimal.threshold,
        "actual_ndcr": actual.pop("ndcr"),
        **actual,
        "misses_before_first_false_alarm": score.sweep.before_first_false_alarm().misses,
        "pair_ap": score.pair_ap,
        "segment_ap": score.segment_ap,
        "mean_query_time": score.mean_query_time,
        "profiles": {name: asdict(each) for name, each in score.profiles.items()},
    }


def _without_infinity(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_infinity(item) for key, item in value.items()}
    return None if isinstance(value, float) and math.isinf(value) else value
