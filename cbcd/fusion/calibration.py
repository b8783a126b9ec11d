"""From evidence to log-odds that a match is a copy: a logistic model for each kind of match."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from cbcd.core.model import Arrays
from cbcd.core.results import Match
from cbcd.core.settings.fusion import ProfileSettings

Kind = Literal["picture", "sound", "votes"]
Evidence = Mapping[str, float]


def _sharp(correlation: float) -> float:
    """Spreads out the correlations near 1, where copies and lookalikes part."""
    return -np.log(1.03 - correlation)


FEATURES: dict[Kind, dict[str, Callable[[Evidence], float]]] = {
    "picture": {
        "similarity": lambda e: _sharp(e["similarity"]),
        "shared_change": lambda e: np.arcsinh(e["shared_change"]),
    },
    "sound": {
        "nats": lambda e: np.log(max(e["nats"], 1)),
    },
    "votes": {
        "fused": lambda e: np.log(e["fused"] + 0.1),
    },
}


def kind_of(match: Match) -> Kind:
    return "picture" if "similarity" in match.evidence else "sound" if "nats" in match.evidence else "votes"


def leeway(match: Match) -> tuple[float, float]:
    """Seconds by which a still picture might come from earlier, and from later, in the reference."""
    return match.evidence.get("earlier", 0.0), match.evidence.get("later", 0.0)


def fused_score(votes: Mapping[str, float], profile: ProfileSettings) -> float:
    """The paper's score (section 5.1): the sum of normalised scores, and a bonus for their consensus."""
    bonus = profile.bonus[min(len(votes) - 2, len(profile.bonus) - 1)] if len(votes) > 1 else 0.0
    return sum(votes.values()) + bonus


def features(match: Match, profile: ProfileSettings) -> np.ndarray:
    evidence = {**match.evidence, "fused": fused_score(match.votes, profile)}
    return np.array([feature(evidence) for feature in FEATURES[kind_of(match)].values()])


def log_odds(match: Match, profile: ProfileSettings, calibration: Arrays) -> float:
    """More references bring more chance matches, so the odds fall once the index outgrows the fitted one."""
    kind = kind_of(match)
    growth = np.log(max(1.0, match.evidence["index_seconds"] / float(calibration["index_seconds"])))
    return float(
        features(match, profile) @ calibration[f"{kind}_weights"] + calibration[f"{kind}_bias"] - growth
    )
