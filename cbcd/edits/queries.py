"""Making a query set and its truth table from the user's own footage."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from joblib import Parallel, delayed

from cbcd.core.errors import MediaError, UsageError
from cbcd.core.work import check_jobs
from cbcd.edits.assembly import Assembly, Workshop
from cbcd.edits.effect import NOMINAL_SIDE
from cbcd.edits.families import Design, Recipe
from cbcd.edits.sources import check_apart, survey
from cbcd.edits.truth import Answer, write_truth

QUERIES, TRUTH = "queries", "truth.csv"
SIDES = (64, 1920)
"""The range of the long side: edits need some pixels to work on, and nothing is gained beyond HD."""


@dataclass(frozen=True)
class QuerySet:
    """Where the files are, what is in them, and a message for each source file that could not be used."""

    folder: Path
    truth: Path
    answers: list[Answer]
    failures: list[str]


def make_queries(
    out: Path,
    design: Design,
    *,
    references: Sequence[Path],
    other: Sequence[Path],
    speech: Sequence[Path] = (),
    side: int = NOMINAL_SIDE,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> QuerySet:
    """Write ``out/queries`` and ``out/truth.csv``, which appear when both are complete and replace nothing.

    ``other`` and ``speech`` must copy no reference. ``side`` is the long side of the frames before any edit.
    ``jobs`` is the number of processes, by default one for each core; the files don't depend on it.
    """
    _check_request(out, [*references, *other, *speech], side, jobs)
    (refs, others, voices), unusable = zip(*map(survey, (references, other, speech)), strict=True)
    failures = [failure for group in unusable for failure in group]
    for needed, present in (
        ("reference", refs),
        ("other footage with a picture", any(source.has_picture for source in others)),
        ("speech", not speech or any(source.has_sound for source in voices)),
    ):
        if not present:
            raise UsageError("; ".join([f"no {needed} was found", *failures[:3]]))
    check_apart(refs, [*others, *voices])
    recipes = design.recipes(refs)

    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=out) as name:
        draft = Path(name).absolute()
        (draft / QUERIES).mkdir()
        workshop = Workshop(draft / QUERIES, others, voices, side, design.seed)
        answers = _build_all(recipes, workshop, jobs, progress, failures)
        if not answers:
            raise MediaError("; ".join(["no query could be made", *failures[:3]]))
        write_truth(draft / TRUTH, answers)
        _check_vacant(out)
        for made in (QUERIES, TRUTH):
            (draft / made).rename(out / made)
    return QuerySet(out / QUERIES, out / TRUTH, answers, list(dict.fromkeys(failures)))


def _check_request(out: Path, sources: Sequence[Path], side: int, jobs: int | None) -> None:
    if not SIDES[0] <= side <= SIDES[1]:
        raise UsageError(f"the side must be from {SIDES[0]} to {SIDES[1]} pixels")
    check_jobs(jobs)
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is not a folder")
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()):
            raise UsageError(f"{out} lies in {source}, where the queries would be taken for footage")
    _check_vacant(out)


def _check_vacant(out: Path) -> None:
    for path in (out / QUERIES, out / TRUTH):
        if path.exists() or path.is_symlink():
            raise UsageError(f"{path} exists already; remove it, or name another folder")


def _build_all(
    recipes: list[Recipe],
    workshop: Workshop,
    jobs: int | None,
    progress: Callable[[int, int], None] | None,
    failures: list[str],
) -> list[Answer]:
    """The answers in the order of the recipes. Sources that can't be read are added to ``failures``."""
    answers: list[Answer] = []
    outcomes = Parallel(jobs or -1, return_as="generator")(
        delayed(_build)(recipe, workshop) for recipe in recipes
    )
    for done, (recipe, outcome) in enumerate(zip(recipes, outcomes, strict=True), 1):
        if isinstance(outcome, MediaError):
            failures.append(str(outcome))
        elif outcome:
            answers += outcome
        else:
            blank = recipe.references[0][0].id
            logging.getLogger("cbcd").warning("%s is left out: %s has nothing to find", recipe.name, blank)
        if progress:
            progress(done, len(recipes))
    return answers


def _build(recipe: Recipe, workshop: Workshop) -> list[Answer] | MediaError:
    """One job, on one core: OpenCV's own threads would compete with the other jobs."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        return Assembly(recipe, workshop).build()
    except MediaError as error:
        return error
    finally:
        cv2.setNumThreads(threads)
