"""Fitting the confidence: search edited queries with a known truth, and regress that on the evidence."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from cbcd.core.model import Arrays
from cbcd.core.results import Copy, Match
from cbcd.core.settings import Config
from cbcd.core.settings.fusion import ProfileSettings
from cbcd.core.timeline import FPS
from cbcd.edits.families import Design
from cbcd.edits.queries import make_queries
from cbcd.edits.sources import survey
from cbcd.engine.index import Index
from cbcd.engine.jobs import QueryFiles
from cbcd.fusion.calibration import FEATURES, features, kind_of, leeway, log_odds
from cbcd.training.decoys import dress_alike, freeze, halve, retake

Searches = tuple[tuple[int, Config], ...]
"""Every how many queries are searched with which settings."""

_EVERY_KIND: Searches = ((1, None), (2, {"modalities": ["spb"]}), (6, {"verify": {"enabled": False}}))


@dataclass(frozen=True)
class Round:
    """A query set to learn from; of all references, or only of those with most lookalikes so far."""

    design: Design
    confused_only: bool = False
    searches: Searches = _EVERY_KIND


# Hard queries say most about where copies and lookalikes part, speech the same for sound, and short clean
# copies how little is enough.
ROUNDS = (
    Round(Design("hard", 90)),
    Round(Design("reupload", 12)),
    Round(Design("trecvid", 9, one_sound=True)),
    Round(Design("each", 12)),
    Round(Design("hard", 12), confused_only=True),
    Round(Design("trecvid", 6, one_sound=True), confused_only=True),
    Round(
        Design("trecvid", 150, ["T5"], ["A5", "A6", "A7"], ["copy"]),
        searches=((1, {"modalities": ["audio"]}),),
    ),
    Round(Design("reupload", 200, ["short"], types=["copy", "embedded"]), searches=((1, None),)),
)
_CONFUSED, _DECOYS = 8, 120
_RETAKE_VOTES = 25
"""A made-up retake with more votes than this is no other take, but a copy with something moving over it."""
_STILL, _IDENTICAL = 0.01, 0.85
_LEAST_EXAMPLES = 50
"""Of copies, and of other matches, to refit one kind of match."""
_NETWORKS, _UNITS, _PENALTY = 8, 8, 4.0
_LINEAR_SHARE = 0.3
"""For pictures a logistic model is averaged with small networks: it is the steadier far from the examples."""
_DUPLICATE_ODDS = 7.0
"""A "false" match that the present model is this sure of is taken for footage that the files really share."""


@dataclass(frozen=True)
class Example:
    match: Match
    is_copy: bool


def gather_examples(
    model: Path,
    references: Sequence[Path],
    other: Sequence[Path],
    speech: Sequence[Path],
    *,
    seed: int,
    jobs: int | None,
    progress: Callable[[float, float], None],
) -> list[Example]:
    """Labelled matches of every query family, made from the references and searched with ``model``."""
    sources, examples = survey(references)[0], list[Example]()
    with TemporaryDirectory() as work, Index(Path(work, "index"), model=model, jobs=jobs) as index:
        index.add(references)
        for number, round_ in enumerate(ROUNDS):
            progress(number, len(ROUNDS) + 1)
            confused = _most_confused(examples) if round_.confused_only else None
            chosen = [source.path for source in sources if not confused or source.id in confused]
            design = replace(round_.design, seed=len(ROUNDS) * seed + number)
            made = make_queries(
                Path(work, str(number)), design, references=chosen, other=other, speech=speech, jobs=jobs
            )
            truth = {answer.query_id: answer.copies for answer in made.answers}
            # In the family "each" a query's own reference is hidden, so that its lookalikes come forward.
            hidden = {n: frozenset(c.ref_id for c in truth[n] if design.family == "each") for n in truth}
            queries = [QueryFiles(name, made.folder / name, hidden=hidden[name]) for name in truth]
            examples += _search(index, queries, truth, round_.searches)
    pictured = [source for source in sources if source.has_picture]
    examples += _search_decoys(partial(dress_alike, pictured, pairs=_DECOYS, seed=seed), model, jobs)
    examples += _search_decoys(partial(freeze, pictured, seed=seed), model, jobs, copies=True)
    retakes = _search_decoys(partial(retake, pictured, seed=seed), model, jobs)
    examples += [
        e for e in retakes if kind_of(e.match) == "picture" and sum(e.match.votes.values()) < _RETAKE_VOTES
    ]
    halves = _search_decoys(partial(halve, pictured, seed=seed), model, jobs)
    return examples + [example for example in halves if _tells_moments_apart(example.match)]


def _search_decoys(
    make: Callable[[Path, Path], None], model: Path, jobs: int | None, *, copies: bool = False
) -> list[Example]:
    """With ``copies``, each query is a whole copy of the reference of its name."""
    with TemporaryDirectory() as references, TemporaryDirectory() as queries, TemporaryDirectory() as work:
        make(Path(references), Path(queries))
        files = [QueryFiles(path.name, path) for path in sorted(Path(queries).iterdir())]
        truth = {file.id: [Copy(file.id, file.id, 0, inf, 0, inf, 1)] for file in files if copies}
        with Index(Path(work, "index"), model=model, jobs=jobs) as index:
            index.add(references)
            return _search(index, files, truth)


def _tells_moments_apart(match: Match) -> bool:
    """Two moments of a still or looping video really are the same picture, so they are no false alarm."""
    evidence = match.evidence
    return (
        kind_of(match) == "picture"
        and evidence["ref_change"] > _STILL
        and evidence["worst_part"] < _IDENTICAL
    )


def _search(
    index: Index,
    queries: list[QueryFiles],
    truth: Mapping[str, Sequence[Copy]],
    searches: Searches = _EVERY_KIND,
) -> list[Example]:
    return [
        example
        for every, config in searches
        for result in index.search(queries[::every], config=config)
        for example in label(result.matches, truth.get(result.query_id, ()))
    ]


def _most_confused(examples: Sequence[Example]) -> set[str]:
    alike = Counter(
        e.match.ref_id for e in examples if not e.is_copy and e.match.evidence.get("agreeing_detail", 0) > 0.4
    )
    return {ref_id for ref_id, _ in alike.most_common(_CONFUSED)}


def label(matches: Sequence[Match], truth: Sequence[Copy]) -> list[Example]:
    """Each true copy's longest match of each kind, and every match that would be a false alarm.

    A copy's other pieces are left out: they are true, but would teach that scraps of evidence are enough.
    """
    false, true = [], {}
    for match in sorted(matches, key=lambda match: match.query_end - match.query_start):
        earlier, later = leeway(match)
        start, stop = (match.speed * time + match.offset for time in (match.query_start, match.query_end))
        hits = [
            number
            for number, copy in enumerate(truth)
            if copy.ref_id == match.ref_id
            and min(copy.query_end, match.query_end) >= max(copy.query_start, match.query_start) - 1 / FPS
            and min(copy.ref_end, stop + later) >= max(copy.ref_start, start - earlier) - 1 / FPS
        ]
        if hits:
            true[hits[0], kind_of(match)] = Example(match, is_copy=True)
        else:
            false.append(Example(match, is_copy=False))
    return [*true.values(), *false]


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
        fitted = _fit(
            np.array([features(e.match, profile, FEATURES[kind]) for e in own]),
            truth,
            networks=kind == "picture",
        )
        fitted["features"] = np.array(list(FEATURES[kind]))
        fitted["index_seconds"] = np.array(max(example.match.evidence["index_seconds"] for example in own))
        arrays |= {f"{kind}_{name}": array for name, array in fitted.items()}
    return arrays


def _fit(values: np.ndarray, truth: np.ndarray, *, networks: bool) -> dict[str, np.ndarray]:
    """The arrays that `log_odds` reads, with the standardising of the features folded in."""
    scaler, share = StandardScaler().fit(values), _LINEAR_SHARE if networks else 1.0
    values = scaler.transform(values)
    linear = LogisticRegression(C=1 if networks else 100, max_iter=1000).fit(values, truth)
    weights, bias = share * linear.coef_[0] / scaler.scale_, share * linear.intercept_[0]
    hidden, hidden_bias, output = np.empty((len(weights), 0)), np.empty(0), np.empty(0)
    for seed in range(_NETWORKS if networks else 0):
        network = MLPClassifier((_UNITS,), solver="lbfgs", alpha=_PENALTY, max_iter=200, random_state=seed)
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
        "bias": np.array(bias - scaler.mean_ @ weights),
        "hidden_weights": hidden,
        "hidden_bias": hidden_bias - scaler.mean_ @ hidden,
        "output": output,
    }
