"""What Lee et al. compare SPB with: asymmetric pairwise boosting (APB), the sign of the CGO, and DBL."""

from collections.abc import Iterator

import numpy as np

from cbcd.detectors.spb.features import BML, CGO
from cbcd.detectors.spb.filters import FilterBank, integral_volume
from cbcd.training.spb_boosting import Pairs, Round, log_odds

_BATCH = 256

_DBL_MEMORY = 0.95
"""The weight of the previous frame. Under 1, a still picture gives its layout rather than noise."""


def asymmetric_boost(filters: np.ndarray, pairs: Pairs) -> Iterator[Round]:
    """One bit a round, cut at the filter's median. Only the matching pairs are ever weighted anew."""
    volume, medians, agreements = integral_volume(pairs.features), [], []
    for start in range(0, len(filters), _BATCH):
        responses = FilterBank(filters[start : start + _BATCH]).responses(volume)
        medians.append(np.median(responses[:, ::8], axis=1, keepdims=True))
        above = responses > medians[-1]
        agreements.append(above.take(pairs.first, axis=1) == above.take(pairs.second, axis=1))
    misses = [~batch.compress(pairs.matching, axis=1) for batch in agreements]
    false_matches = np.concatenate(
        [batch.compress(~pairs.matching, axis=1).mean(axis=1) for batch in agreements]
    )
    weights = np.ones(pairs.matching.sum(), np.float32)
    while True:
        weights /= weights.sum()
        errors = (
            np.concatenate([batch.astype(np.float32) @ weights for batch in misses]) + false_matches
        ) / 2
        best = int(errors.argmin())
        batch, row = divmod(best, _BATCH)
        confidence = log_odds(errors[best])
        yield Round(filters[best], medians[batch][row], confidence, agreements[batch][row].copy())
        weights[misses[batch][row]] *= np.exp(confidence)


def sign_of_cgo(features: np.ndarray) -> np.ndarray:
    """The paper's 1Q-16, as ``(n, 16)`` booleans."""
    return (features[:, :, CGO] > 0).reshape(-1, 16)


def differential_block_luminance(features: np.ndarray) -> np.ndarray:
    """The paper's DBL-32, as ``(n - 1, 32)`` booleans."""
    across = np.diff(features[:, :, BML], axis=2)
    return (across[1:] > _DBL_MEMORY * across[:-1]).reshape(-1, 32)
