"""Uchida et al., section 5, unverified: what each modality adds, and how well equation 3 localises."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from cbcd.core.settings import MODALITIES, Settings
from cbcd.evaluation.hits import choose_hits, location_f1
from cbcd.evaluation.records import Segment
from cbcd.fusion.calibration import fused_score
from eval.papers.kddi_trials import MEASURES, Outcome, ShortCopies, Trials, Variant, measures, trials
from eval.tables import markdown_table

_PENALTIES = (0, 1, 2, 4, 8, 16, 32)
"""Values of alpha + beta, in seconds."""


def run(footage: Path, out: Path) -> str:
    queries = trials(ShortCopies(), footage, out)
    outcomes = queries.search({name: Variant(name) for name in MODALITIES})
    return "\n".join([str(queries), left_out(queries, outcomes), localisation(queries, outcomes)])


def left_out(queries: Trials, outcomes: Mapping[str, Outcome]) -> str:
    subsets = {"All four": outcomes} | {
        f"Without {absent}": {name: outcome for name, outcome in outcomes.items() if name != absent}
        for absent in outcomes
    }
    rows = [
        [name, *measures(queries.truth.copies, _fused(queries, subset, Settings()))]
        for name, subset in subsets.items()
    ]
    return markdown_table(["Modalities", *MEASURES], rows)


def localisation(queries: Trials, outcomes: Mapping[str, Outcome]) -> str:
    """Mean location F1 of all copies, where a miss counts 0, so that every cell is over the same ones."""

    def cell(normalised: bool, penalty: float) -> str:
        fusion = {"normalise_frames": normalised, "alpha": penalty, "beta": 0}
        results = _fused(queries, outcomes, Settings().with_config({"fusion": fusion}))
        judged = choose_hits(queries.truth.copies, results)
        return f"{fmean(location_f1(t.truth, t.result) if t.result else 0 for t in judged if t.truth):.3f}"

    rows = [
        [name, *(cell(normalised, penalty) for penalty in _PENALTIES)]
        for name, normalised in (("Normalised", True), ("As they are", False))
    ]
    return markdown_table(["Frame scores", *(f"{penalty} s" for penalty in _PENALTIES)], rows)


def _fused(queries: Trials, outcomes: Mapping[str, Outcome], settings: Settings) -> list[Segment]:
    profile = settings.active_profile
    return list(queries.results(outcomes, lambda group: fused_score(group.votes, profile), settings))
