"""From evidence to the log-odds that a match is a copy, by a small fitted model for each kind of match."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import asinh, log, sqrt
from typing import Literal

import numpy as np

from cbcd.core.model import Arrays
from cbcd.core.results import Match
from cbcd.core.settings.fusion import ProfileSettings

Kind = Literal["picture", "sound", "codes", "votes"]
"""Verified on thumbnails; verified on sound; SPB's own comparison, without thumbnails; not verified."""

_GROWTH = 0.4
"""The odds fall with this power of the index's size, beyond the size that they were fitted at. It is under 1
since only the best few candidates are verified, however many references there are."""
_ALIKE = 0.75
"""Lookalikes agree no better than this in their worst part; beyond it, a detailed picture is the same one."""
_MOST_FUSED = 300.0
"""More votes than this say no more."""


def _sharp(correlation: float) -> float:
    """Spreads out the correlations near 1, where copies and lookalikes part."""
    return -log(1.03 - correlation)


def _log(value: float, least: float) -> float:
    return log(max(value, 0) + least)


FEATURES: dict[Kind, dict[str, Callable[[float], float]]] = {
    "picture": {
        **dict.fromkeys(("similarity", "likeness", "fine_likeness"), _sharp),
        **dict.fromkeys(("worst_part", "middle_part", "best_part"), _sharp),
        **dict.fromkeys(("change", "step_change", "usual_step", "lesser_change", "timing"), float),
        **dict.fromkeys(("moving_agreement", "step_agreement", "differing_area"), float),
        **dict.fromkeys(("shared_change", "shared_steps"), lambda value: asinh(value / 2)),
        **dict.fromkeys(("agreeing_blocks", "conflicting_blocks"), partial(_log, least=0.3)),
        **dict.fromkeys(("query_change", "ref_change", "differing_motion"), partial(_log, least=0.008)),
        **dict.fromkeys(("pairs", "visible"), log),
        **dict.fromkeys(("cut_ends", "loose_ends", "identity"), float),
        **dict.fromkeys(("live_likeness", "live_change", "live_worst_part"), _sharp),
        **dict.fromkeys(("frozen_area", "other_action"), sqrt),
        "agreeing_detail": sqrt,
        "margin": partial(_log, least=0.03),
        "fused": lambda score: _log(min(score, _MOST_FUSED), 0.5),
    },
    "sound": {"nats": partial(_log, least=1)},
    "codes": {"code_score": partial(_log, least=1)},
    "votes": {"fused": partial(_log, least=0.1)},
}
"""The evidence that each model reads, and how each number is scaled. An index keeps the model that it
was made with, which names its features, so a name keeps its meaning."""

_TELLTALES: dict[str, Kind] = {"similarity": "picture", "nats": "sound", "code_score": "codes"}


def kind_of(match: Match) -> Kind:
    return next((kind for name, kind in _TELLTALES.items() if name in match.evidence), "votes")


def leeway(match: Match) -> tuple[float, float]:
    """Seconds by which a still picture might come from earlier, and from later, in the reference."""
    return match.evidence.get("earlier", 0.0), match.evidence.get("later", 0.0)


def fused_score(votes: Mapping[str, float], profile: ProfileSettings) -> float:
    """The paper's score (section 5.1): the sum of normalised scores, and a bonus for their consensus."""
    bonus = profile.bonus[min(len(votes) - 2, len(profile.bonus) - 1)] if len(votes) > 1 else 0.0
    return sum(votes.values()) + bonus


def features(match: Match, profile: ProfileSettings, names: Iterable[str]) -> np.ndarray:
    evidence = {**match.evidence, "fused": fused_score(match.votes, profile)}
    if "worst_part" in evidence:
        evidence["identity"] = evidence["agreeing_detail"] * max(
            0, _sharp(evidence["worst_part"]) - _sharp(_ALIKE)
        )
    return np.array([FEATURES[kind_of(match)][name](evidence[name]) for name in names])


def log_odds(match: Match, profile: ProfileSettings, calibration: Arrays) -> float:
    """A linear term in the features, plus a layer of rectified units, which only pictures have any of."""
    prefix = f"{kind_of(match)}_"
    model = {
        name.removeprefix(prefix): array for name, array in calibration.items() if name.startswith(prefix)
    }
    values = features(match, profile, model["features"].tolist())
    hidden = np.maximum(values @ model["hidden_weights"] + model["hidden_bias"], 0)
    growth = max(1.0, match.evidence["index_seconds"] / float(model["index_seconds"]))
    return float(values @ model["weights"] + model["bias"] + hidden @ model["output"] - _GROWTH * log(growth))
