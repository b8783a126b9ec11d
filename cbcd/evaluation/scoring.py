"""A run's scores, overall and for each transformation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from cbcd.core.settings import PROFILES, Settings
from cbcd.evaluation.costs import Costs, require_positive
from cbcd.evaluation.hits import Trial, choose_hits
from cbcd.evaluation.ids import with_truth_ids
from cbcd.evaluation.ndcr import Point, Sweep
from cbcd.evaluation.precision import pair_ap, segment_ap
from cbcd.evaluation.records import Run, Truth

_NAMES_IN_A_NOTE = 5


@dataclass(frozen=True)
class Rules:
    """How to score.

    ``threshold`` is for a run that states none; without it, each profile's in ``settings`` applies, and a run
    that names no profile has that of ``settings``. ``query_hours`` replaces the total of the truth's lengths.
    With ``copied`` set to "picture" or "sound", true copies that lack it don't count, nor do their hits.
    """

    reference_hours: float
    query_hours: float | None = None
    threshold: float | None = None
    copied: str | None = None
    costs: Costs = field(default_factory=Costs)
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        require_positive("reference hours", self.reference_hours)
        if self.query_hours is not None:
            require_positive("query hours", self.query_hours)

    def threshold_for(self, run: Run, profile: str) -> float:
        choices = (run.threshold, self.threshold, getattr(self.settings, profile).threshold)
        return next(value for value in choices if value is not None)


@dataclass(frozen=True)
class ProfileScore:
    """NDCR at the run's own threshold and at the best one, and what one false alarm adds to it."""

    false_alarm_cost: float
    actual: Point
    minimal: Point


@dataclass(frozen=True)
class Score:
    """The measures of a group of queries. ``mean_query_time`` is in seconds, if the run gives times."""

    queries: int
    query_hours: float
    sweep: Sweep
    profiles: dict[str, ProfileScore]
    pair_ap: float
    segment_ap: float
    mean_query_time: float | None


@dataclass(frozen=True)
class Evaluation:
    """``profile`` is the run's own. ``notes`` say what a reader must know about the input."""

    name: str
    profile: str
    rules: Rules
    overall: Score
    transforms: dict[str, Score]
    trials: list[Trial]
    unknown_queries: list[str]
    notes: list[str]

    @property
    def actual(self) -> Point:
        """All queries, at the run's own threshold and profile."""
        return self.overall.profiles[self.profile].actual

    @property
    def misses(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.truth and not trial.accepted(self.actual.threshold)]

    @property
    def false_alarms(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.truth and trial.accepted(self.actual.threshold)]


def evaluate(truth: Truth, run: Run, rules: Rules) -> Evaluation:
    """Score ``run``. Results for queries that the truth lacks are not scored, but named."""
    run = with_truth_ids(truth, run)
    results = [row for row in run.results if row.query_id in truth.queries]
    trials = [
        trial
        for trial in choose_hits(truth.copies, results)
        if not (rules.copied and trial.truth) or trial.truth.copied in (rules.copied, "both")
    ]
    hours = _query_hours(truth, rules.query_hours)
    hours_of: dict[str, dict[str, float]] = defaultdict(dict)
    trials_of = defaultdict(list)
    for query_id, query in truth.queries.items():
        hours_of[query.transform][query_id] = hours[query_id]
    for trial in trials:
        trials_of[truth.queries[trial.query_id].transform].append(trial)

    transforms = sorted(hours_of, key=natural_order) if any(hours_of) else []
    profile = run.profile or rules.settings.profile
    unknown = sorted({*run.elapsed, *(row.query_id for row in run.results)} - truth.queries.keys())
    return Evaluation(
        name=run.name,
        profile=profile,
        rules=rules,
        overall=_score(hours, trials, run, rules),
        transforms={
            name or "unnamed": _score(hours_of[name], trials_of[name], run, rules) for name in transforms
        },
        trials=trials,
        unknown_queries=unknown,
        notes=list(_notes(truth, run, rules, profile, unknown)),
    )


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts T2 before T10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


def _score(hours: Mapping[str, float], trials: Sequence[Trial], run: Run, rules: Rules) -> Score:
    sweep, query_hours, profiles = Sweep.of(trials), sum(hours.values()), {}
    for profile in PROFILES:
        cost = rules.costs.of_false_alarm(
            profile, reference_hours=rules.reference_hours, query_hours=query_hours
        )
        profiles[profile] = ProfileScore(
            cost, sweep.at(rules.threshold_for(run, profile), cost), sweep.best(cost)
        )
    copies = [trial.truth for trial in trials if trial.truth]
    results = [trial.result for trial in trials if trial.result]
    times = [run.elapsed[query_id] for query_id in hours if query_id in run.elapsed]
    return Score(
        queries=len(hours),
        query_hours=query_hours,
        sweep=sweep,
        profiles=profiles,
        pair_ap=pair_ap(copies, results),
        segment_ap=segment_ap(copies, results),
        mean_query_time=fmean(times) if times else None,
    )


def _query_hours(truth: Truth, total: float | None) -> dict[str, float]:
    """Each query's length: as stated, else up to the end of its last copy, else the mean of the others."""
    seconds: dict[str, float] = defaultdict(float)
    for copy in truth.copies:
        seconds[copy.query_id] = max(seconds[copy.query_id], copy.query_end)
    seconds |= {query_id: query.seconds for query_id, query in truth.queries.items() if query.seconds}
    mean = fmean(seconds.values()) if seconds else 0.0
    hours = {query_id: seconds.get(query_id, mean) / 3600 for query_id in truth.queries}
    if total is None:
        return hours
    summed = sum(hours.values())
    return {query_id: total * (own / summed if summed else 1 / len(hours)) for query_id, own in hours.items()}


def _notes(truth: Truth, run: Run, rules: Rules, profile: str, unknown: list[str]) -> Iterator[str]:
    if unknown:
        yield f"Not scored, since the truth lacks these queries: {_some(unknown)}."
    if run.elapsed and (absent := [query_id for query_id in truth.queries if query_id not in run.elapsed]):
        yield f"The run has no query time for {_some(absent)}; they may not have been searched."
    if rules.query_hours is None and not all(query.seconds for query in truth.queries.values()):
        yield (
            "Some queries have no query_seconds, so the cost of a false alarm rests on an estimate from the "
            "ends of the true copies. Add that column, or give --query-hours."
        )
    threshold = rules.threshold_for(run, profile)
    if rules.threshold not in (None, threshold):
        yield f"The run states its own threshold, {threshold}, which applies instead of {rules.threshold}."
    if (
        run.threshold is None
        and rules.threshold is None
        and any(row.score < threshold for row in run.results)
    ):
        yield f"Some results lie under the default threshold, {threshold}. Give --threshold to use another."


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_IN_A_NOTE
    return ", ".join(map(repr, names[:_NAMES_IN_A_NOTE])) + (f" and {more} more" if more > 0 else "")
