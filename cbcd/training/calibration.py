"""Fitting the confidence: a regression of labelled matches on their evidence."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from cbcd.core.model import Arrays
from cbcd.core.settings.fusion import ProfileSettings
from cbcd.fusion.calibration import FEATURES, features, kind_of, log_odds
from cbcd.training.examples import Example

_LEAST_EXAMPLES = 50
"""Of copies, and of other matches, to refit one kind of match."""
_NETWORKS, _UNITS, _PENALTY = 8, 32, 4.0
_LINEAR_SHARE = 0.2
"""For pictures a logistic model is averaged with small networks: it is the steadier far from the examples."""
_UNSTAGED_SHARE, _UNSTAGED_C = 0.3, 0.02
"""So is one that has seen no twins, whose rare tricks would otherwise set every copy's odds."""
_DUPLICATE_ODDS = 7.0
"""A "false" match that the present model is this sure of is taken for footage that the files really share."""


def fit_calibration(examples: Sequence[Example], present: Arrays | None) -> dict[str, np.ndarray]:
    """A model for each kind of match. A kind with too few examples keeps the ``present`` one."""
    profile, arrays = ProfileSettings(), dict(present or {})
    if present:
        examples = [e for e in examples if e.is_copy or log_odds(e.match, profile, present) < _DUPLICATE_ODDS]
    for kind in FEATURES:
        own = [example for example in examples if kind_of(example.match) == kind]
        truth = np.array([example.is_copy for example in own])
        if present and min(truth.sum(), len(own) - truth.sum()) < _LEAST_EXAMPLES:
            continue
        values = np.array([features(example.match, profile, FEATURES[kind]) for example in own])
        fitted = _fit(values, truth, networks=kind == "picture")
        real = np.array([not example.staged for example in own])
        if kind == "picture" and len(set(truth[real])) == 2:
            fitted = blended(fitted, values[real], truth[real])
        fitted["features"] = np.array(list(FEATURES[kind]))
        fitted["index_seconds"] = np.array(max(example.match.evidence["index_seconds"] for example in own))
        arrays |= {f"{kind}_{name}": array for name, array in fitted.items()}
    return arrays


def blended(fitted: Arrays, values: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """A model's log-odds, averaged with those of a logistic one for these examples."""
    weights, bias = _logistic(values, truth, _UNSTAGED_C)
    linear: dict[str, np.ndarray | float] = {"weights": weights, "bias": bias, "output": 0.0}
    return dict(fitted) | {
        name: np.array((1 - _UNSTAGED_SHARE) * fitted[name] + _UNSTAGED_SHARE * part)
        for name, part in linear.items()
    }


def _logistic(values: np.ndarray, truth: np.ndarray, freedom: float) -> tuple[np.ndarray, float]:
    """Weights and a bias, fitted to standardised features, for the features as they are."""
    scaler = StandardScaler().fit(values)
    linear = LogisticRegression(C=freedom, max_iter=1000).fit(scaler.transform(values), truth)
    weights = linear.coef_[0] / scaler.scale_
    return weights, linear.intercept_[0] - scaler.mean_ @ weights


def _fit(values: np.ndarray, truth: np.ndarray, *, networks: bool) -> dict[str, np.ndarray]:
    """The arrays that `log_odds` reads, with the standardising of the features folded in."""
    scaler, share = StandardScaler().fit(values), _LINEAR_SHARE if networks else 1.0
    weights, bias = _logistic(values, truth, 0.3 if networks else 100)
    weights, bias = share * weights, share * bias
    values = scaler.transform(values)
    hidden, hidden_bias, output = np.empty((len(weights), 0)), np.empty(0), np.empty(0)
    for seed in range(_NETWORKS if networks else 0):
        network = MLPClassifier((_UNITS,), solver="lbfgs", alpha=_PENALTY, max_iter=150, random_state=seed)
        with warnings.catch_warnings(
            action="ignore", category=ConvergenceWarning
        ):  # Stopping early is meant.
            network.fit(values, truth)
        hidden = np.hstack([hidden, network.coefs_[0] / scaler.scale_[:, None]])
        hidden_bias = np.append(hidden_bias, network.intercepts_[0])
        output = np.append(output, network.coefs_[1] * (1 - share) / _NETWORKS)
        bias += network.intercepts_[1][0] * (1 - share) / _NETWORKS
    return {
        "weights": weights,
        "bias": np.array(bias),
        "hidden_weights": hidden,
        "hidden_bias": hidden_bias - scaler.mean_ @ hidden,
        "output": output,
    }
