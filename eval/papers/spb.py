"""Lee et al., section IV: training error, the filters chosen, and the ROC of 5 s queries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cbcd.core.timeline import FPS, FRAME_SIDE, SAMPLE_RATE
from cbcd.detectors.spb.codes import quantise
from cbcd.detectors.spb.features import CGO_COLUMNS, SIDE, block_features, is_blank, shrink
from cbcd.detectors.spb.filters import KINDS, FilterBank, integral_volume
from cbcd.media.read import read_clip
from cbcd.training.spb import PAIRS, ROUNDS, filter_choices
from cbcd.training.spb_boosting import RATE, Pairs, Round, boost, pair_cells
from cbcd.training.spb_pairs import draw_pairs, read_footage
from eval.footage import clips, read_series
from eval.papers.spb_baselines import asymmetric_boost, differential_block_luminance, sign_of_cgo
from eval.papers.spb_distortions import SOURCE_FPS, versions
from eval.papers.spb_plots import plot_rocs, plot_training_errors
from eval.tables import markdown_table

Size = tuple[int, int]
SMALL, QVGA = (SIDE, SIDE), (240, 320)

_TEST_SECONDS = 20
"""Of each clip, so that a few long ones don't make up most pairs."""

_QUERY_FRAMES, _QUERY_HOP = 5 * FPS, 4
_RATES = np.logspace(-5, -1, 41)
_TABLE_RATE = 1e-4


@dataclass(frozen=True)
class Method:
    """``bits`` turns the features of pictures of ``size`` into ``(n, bits)`` booleans."""

    bits: Callable[[np.ndarray], np.ndarray]
    size: Size = SMALL


def run(footage: Path, out: Path) -> str:
    training = sorted((footage / "train").iterdir())
    pairs, qvga_pairs = (
        draw_pairs(read_footage(training, seed=0, size=size), PAIRS, np.random.default_rng(0))
        for size in (SMALL, QVGA)
    )
    trained = dict(_train(pairs))
    errors = {name: _training_errors(rounds[:ROUNDS], pairs.matching) for name, rounds in trained.items()}
    plot_training_errors({name: errors[name] for name in errors if "," not in name}, out / "spb-training.png")

    methods = {"1Q-16 CGO": Method(sign_of_cgo), "DBL-32 BML": Method(differential_block_luminance)}
    for name, rounds in trained.items():
        for bits in (32,) if "," in name else (16, 32):
            methods[name.replace(" ", f"-{bits} ", 1)] = Method(_boosted(rounds, bits))
    methods["SPB-32 both, from QVGA"] = Method(_boosted(_train_both(qvga_pairs), 32), QVGA)

    features = _test_features(footage)
    distortions = [name for name in features[SMALL] if name != "original"]
    misses: dict[str, dict[str, np.ndarray]] = {name: {} for name in methods}
    for name, method in methods.items():
        original, owners = _queries(method, features[method.size], "original")
        for distortion in distortions:
            distorted, _ = _queries(method, features[method.size], distortion)
            misses[name][distortion] = miss_rates(original, distorted, owners, _RATES)
    plot_rocs({name: misses[name] for name in misses if "," not in name}, _RATES, out / "spb-roc.png")

    at = np.abs(_RATES - _TABLE_RATE).argmin()
    return "\n".join(
        [
            f"{pairs.matching.sum():,} matching and {(~pairs.matching).sum():,} non-matching pairs.\n",
            markdown_table(
                ["Boosting", "Error, matching", "Error, non-matching", *(f"({k})" for k in KINDS), "On CGO"],
                [
                    [name, *(f"{error:.1%}" for error in errors[name][:, -1]), *_kinds(rounds[:ROUNDS])]
                    for name, rounds in trained.items()
                ],
            ),
            f"Missed at a false-positive rate of {_TABLE_RATE}: {len(owners):,} matching and "
            f"{(owners[:, None] != owners).sum():,} non-matching pairs from {len(set(owners))} clips.\n",
            markdown_table(
                ["Fingerprint", *distortions],
                [[name, *(f"{curve[at]:.1%}" for curve in row.values())] for name, row in misses.items()],
            ),
        ]
    )


def miss_rates(
    original: np.ndarray, distorted: np.ndarray, owners: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """The share of matching pairs missed at each false-positive rate, which is never exceeded.

    Rows are queries as booleans. Equal rows of the two sides match; rows of different ``owners`` don't.
    """
    left, right = (np.where(side, np.float32(1), np.float32(-1)) for side in (original, distorted))
    distances = (original.shape[1] - left @ right.T) / 2
    unrelated = np.sort(distances[owners[:, None] != owners])
    thresholds = unrelated[(rates * len(unrelated)).astype(int)]
    return (distances.diagonal()[:, None] >= thresholds).mean(axis=0)


def _train(pairs: Pairs) -> Iterator[tuple[str, list[Round]]]:
    filters, choices = filter_choices()
    cells = pair_cells(pairs, filters)
    for feature in ("CGO", "BML"):
        rows = choices[feature.lower()]
        yield f"APB {feature}", list(islice(asymmetric_boost(filters[rows], pairs), 2 * ROUNDS))
        yield f"SPB {feature}", list(islice(boost(filters[rows], cells[rows], pairs.matching), ROUNDS))
    for name, rate in (("SPB both", RATE), ("SPB both, rate 0.5", 0.5), ("SPB both, rate 1", 1)):
        yield name, list(islice(boost(filters, cells, pairs.matching, rate=rate), ROUNDS))


def _train_both(pairs: Pairs) -> list[Round]:
    filters, _ = filter_choices()
    return list(islice(boost(filters, pair_cells(pairs, filters), pairs.matching), ROUNDS))


def _training_errors(rounds: list[Round], matching: np.ndarray) -> np.ndarray:
    """``(2, rounds)``: how often the weighted vote so far is wrong on matching and on non-matching pairs."""
    votes = np.cumsum([np.where(chosen.agrees, 1, -1) * chosen.confidence for chosen in rounds], axis=0)
    wrong = (votes > 0) != matching
    return np.stack([wrong[:, matching].mean(axis=1), wrong[:, ~matching].mean(axis=1)])


def _kinds(rounds: list[Round]) -> list[int]:
    """How many filters there are of each type, and how many read the CGO."""
    filters = np.array([chosen.filter for chosen in rounds])
    return [*np.bincount(filters[:, 0], minlength=len(KINDS)), (filters[:, 2] < CGO_COLUMNS).sum()]


def _boosted(rounds: list[Round], bits: int) -> Callable[[np.ndarray], np.ndarray]:
    symmetric = len(rounds[0].thresholds) > 1
    rounds = rounds[: bits // 2 if symmetric else bits]
    bank = FilterBank(np.array([chosen.filter for chosen in rounds]))
    thresholds = np.array([chosen.thresholds for chosen in rounds])

    def encode(features: np.ndarray) -> np.ndarray:
        responses = bank.responses(integral_volume(features))
        if symmetric:
            return quantise(responses, thresholds)[:, None] >> np.arange(bits) & 1 > 0
        return (responses > thresholds).T

    return encode


def _test_features(footage: Path) -> dict[Size, dict[str, list[np.ndarray]]]:
    """Features of each version of the reserved clips. One clip stands for a series: the rest look alike."""
    series, rng = read_series(footage), np.random.default_rng(0)
    paths = [path for pool in ("reference", "other") for path in clips(footage, pool, "reserved")]
    features: dict[Size, dict[str, list[np.ndarray]]] = {SMALL: {}, QVGA: {}}
    for path in {series.get(f"{p.parent.name}/{p.name}") or p.stem: p for p in paths}.values():
        clip = read_clip(path, 0, _TEST_SECONDS, fps=SOURCE_FPS, side=FRAME_SIDE, sample_rate=SAMPLE_RATE)
        seconds = len(clip.frames) // SOURCE_FPS
        if seconds * FPS >= _QUERY_FRAMES:
            for name, frames in versions(clip.frames[: seconds * SOURCE_FPS], rng):
                for size, of_size in features.items():
                    of_size.setdefault(name, []).append(block_features(shrink(frames, *size)))
    return features


def _queries(
    method: Method, features: dict[str, list[np.ndarray]], version: str
) -> tuple[np.ndarray, np.ndarray]:
    """The bits of each 5 s query whose original has no blank frame, and the number of its clip."""
    queries = []
    for clip, original in zip(features[version], features["original"], strict=True):
        bits = method.bits(clip)
        windows = sliding_window_view(bits, _QUERY_FRAMES - (len(clip) - len(bits)), axis=0)[::_QUERY_HOP]
        blank = sliding_window_view(is_blank(original), _QUERY_FRAMES)[::_QUERY_HOP].any(axis=1)
        queries.append(windows.reshape(len(windows), -1)[~blank])
    return np.concatenate(queries), np.repeat(np.arange(len(queries)), [len(rows) for rows in queries])
