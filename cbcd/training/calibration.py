"""Fitting the confidence: search edited queries whose truth is known, and regress the truth on the evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from cbcd.core.model import Arrays
from cbcd.core.results import Copy, Match
from cbcd.core.settings.fusion import ProfileSettings
from cbcd.edits.families import Design
from cbcd.edits.queries import make_queries
from cbcd.engine.index import Index
from cbcd.engine.jobs import QueryFiles
from cbcd.fusion.calibration import FEATURES, features, kind_of, leeway, log_odds

_PICTURES = {"hard": 72, "reupload": 12, "trecvid": 9, "each": 12}
"""For each edit of each family. Hard queries say most about where copies and lookalikes part."""
_UNVERIFIED_EVERY = 5
"""One query in this many is also searched without verification, for the model of votes alone."""
_LEAST_EXAMPLES = 50
"""Of copies, and of other matches, to refit one kind of match."""
_REGULARISATION = 1.0
_DUPLICATE_ODDS = 12.0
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
    scale: float = 1.0,
) -> Iterator[Example]:
    """Labelled matches of every query family, made from the references and searched with ``model``."""
    with TemporaryDirectory() as work, Index(Path(work, "index"), model=model, jobs=jobs) as index:
        index.add(references)
        for done, (family, pictures) in enumerate(_PICTURES.items()):
            progress(done, len(_PICTURES))
            design = Design(family, max(1, round(pictures * scale)), one_sound=family == "trecvid", seed=seed)
            made = make_queries(
                Path(work, family), design, references=references, other=other, speech=speech, jobs=jobs
            )
            truth = {answer.query_id: answer.copies for answer in made.answers}
            # In the family "each" a query's own reference is hidden, so that its lookalikes come forward.
            queries = [
                QueryFiles(
                    name, made.folder / name, hidden=frozenset(c.ref_id for c in copies if family == "each")
                )
                for name, copies in truth.items()
            ]
            for chosen, verify in ((queries, True), (queries[::_UNVERIFIED_EVERY], False)):
                for result in index.search(chosen, config={"verify": {"enabled": verify}}):
                    yield from label(result.matches, truth[result.query_id])


def label(matches: Sequence[Match], truth: Sequence[Copy]) -> Iterator[Example]:
    """A match is a copy if most of it lies in a true one, and it points into the right reference seconds."""
    for match in matches:
        earlier, later = leeway(match)
        start, stop = (match.speed * time + match.offset for time in (match.query_start, match.query_end))
        yield Example(
            match,
            any(
                copy.ref_id == match.ref_id
                and min(copy.query_end, match.query_end) - max(copy.query_start, match.query_start)
                > (match.query_end - match.query_start) / 2
                and min(copy.ref_end, stop + later) > max(copy.ref_start, start - earlier)
                for copy in truth
            ),
        )


def fit_calibration(examples: Sequence[Example], present: Arrays | None) -> dict[str, np.ndarray]:
    """Weights for each kind of match. A kind with too few examples keeps those of the ``present`` model."""
    profile, arrays = ProfileSettings(), dict(present or {})
    if present:
        examples = [e for e in examples if e.is_copy or log_odds(e.match, profile, present) < _DUPLICATE_ODDS]
    for kind in FEATURES:
        own = [example for example in examples if kind_of(example.match) == kind]
        truth = np.array([example.is_copy for example in own])
        if min(truth.sum(), len(own) - truth.sum()) < _LEAST_EXAMPLES and present:
            continue
        values = np.array([features(example.match, profile) for example in own])
        scaler = StandardScaler().fit(values)
        fitted = LogisticRegression(C=_REGULARISATION, max_iter=1000).fit(scaler.transform(values), truth)
        weights = fitted.coef_[0] / scaler.scale_
        arrays[f"{kind}_weights"] = weights
        arrays[f"{kind}_bias"] = np.array(fitted.intercept_[0] - weights @ scaler.mean_)
        arrays[f"{kind}_index_seconds"] = np.array(own[0].match.evidence["index_seconds"])
    return arrays
