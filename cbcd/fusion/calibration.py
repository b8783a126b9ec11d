"""From evidence to the log-odds that a match is a copy, by a small fitted model for each kind of match."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from math import asinh, log, sqrt
from pathlib import Path
from typing import Literal

import numpy as np

from cbcd.core.model import PACKAGED, Arrays, load_part
from cbcd.core.results import Match
from cbcd.core.settings import MODALITIES
from cbcd.core.settings.fusion import ProfileSettings

Kind = Literal["picture", "sound", "codes", "votes"]
"""Verified on thumbnails; verified on sound; SPB's own comparison, without thumbnails; not verified."""

STILL_MARGIN = 0.1
"""A picture whose line beats other places in the reference by less than this hardly changes."""
_GROWTH = 0.4
"""The odds fall with this power of the index's size, beyond the size that they were fitted at. It is under 1
since only the best few candidates are verified, however many references there are."""
_LEAST_CORRELATION = -0.3
_ALIKE = 0.75
"""Lookalikes agree no better than this in their worst part; beyond it, a detailed picture is the same one."""
_MOST_VOTES = 300.0
"""More votes than this say no more."""


def _sharp(correlation: float) -> float:
    """Spreads out the correlations near 1, where copies and lookalikes part."""
    return -log(1.03 - max(correlation, _LEAST_CORRELATION))


def _floored(least: float) -> Callable[[float], float]:
    return lambda value: log(max(value, 0) + least)


def _votes(score: float) -> float:
    return log(min(score, _MOST_VOTES) + 0.5)


def _each(scale: Callable[[float], float], *parts: str) -> dict[str, Callable[[float], float]]:
    """One scale for the names that take a word from each of the parts in turn."""
    return {"_".join(words): scale for words in product(*map(str.split, parts))}


_ZONES, _SIDES = "clear covered cropped", "ref query joint"
FEATURES: dict[Kind, dict[str, Callable[[float], float]]] = {
    "picture": {
        **_each(_sharp, "similarity worst_cell usual_cell soft fine along across"),
        **_each(_sharp, "worst middle best clear_worst clear_middle clear_best", "part"),
        **_each(_floored(0.004), "fine along across", "query ref"),
        **_each(sqrt, "agreeing_detail clear_agreeing_detail covered_share change_spread unevenness slant"),
        **_each(sqrt, _ZONES, "area"),
        **_each(_sharp, _ZONES, "likeness change inner action"),
        **_each(_floored(0.004), _ZONES, "change inner action", "query ref"),
        **_each(_floored(0.1), _ZONES, "likeness", "query ref"),
        **_each(float, "change step_change usual_step lesser_change timing moving_agreement step_agreement"),
        **_each(float, "detail ref_change time", "spread"),
        **_each(float, "differing_area covered_outwardness other_speed cut_ends loose_ends identity"),
        **_each(lambda value: asinh(value / 2), "shared_change shared_steps"),
        **_each(_floored(0.3), "agreeing conflicting", "blocks"),
        **_each(_floored(0.2), _SIDES, "busy"),
        **_each(_sharp, _SIDES, "busy_looks busy_acts"),
        **_each(_floored(0.02), _SIDES, "busy_conflict"),
        **_each(_sharp, "busiest", "looks acts"),
        **_each(_floored(0.01), "busiest_query busiest_ref differing_motion"),
        **_each(log, "pairs visible size"),
        **_each(_votes, "fused global local spb"),
        "shared_action": lambda value: asinh(5 * value),
        "pan": _floored(0.2),
        "wander": _floored(0.05),
        "margin": _floored(0.03),
    },
    "sound": {"nats": _floored(1)},
    "codes": {"code_score": _floored(1)},
    "votes": {"fused": _floored(0.1)},
}
"""The evidence that each model reads, and how each number is scaled."""

_TELLTALES: dict[str, Kind] = {"similarity": "picture", "nats": "sound", "code_score": "codes"}


def load_calibration(model: Path) -> Arrays:
    """A model's calibration. A kind of match that it would judge by other evidence gets the packaged one."""
    arrays = dict(load_part(model, "calibration"))
    for kind, known in FEATURES.items():
        if not known.keys() >= set(arrays[f"{kind}_features"]):
            packaged = load_part(PACKAGED, "calibration")
            arrays |= {name: array for name, array in packaged.items() if name.startswith(f"{kind}_")}
    return arrays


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
    votes = dict.fromkeys(MODALITIES, 0.0) | match.votes | {"fused": fused_score(match.votes, profile)}
    evidence, scales = match.evidence | votes, FEATURES[kind_of(match)]
    if "worst_part" in evidence:
        excess = _sharp(evidence["worst_part"]) - _sharp(_ALIKE)
        evidence["identity"] = evidence["agreeing_detail"] * max(0, excess)
    return np.array([scales[name](evidence[name]) for name in names])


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
