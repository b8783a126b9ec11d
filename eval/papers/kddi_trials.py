"""What the experiments on Uchida et al. share: the queries, each detector's candidates, and the measures."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from math import ceil
from pathlib import Path
from time import process_time
from typing import Any

from cbcd.core.candidates import Candidate
from cbcd.core.chunk import Chunk
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.model import PACKAGED
from cbcd.core.settings import Settings
from cbcd.core.timeline import REF_CHUNK, REF_OVERLAP
from cbcd.detectors import load_detector
from cbcd.detectors.windows import find_windows
from cbcd.edits.families import Design, Recipe
from cbcd.edits.queries import QUERIES, TRUTH
from cbcd.edits.sources import Source
from cbcd.evaluation.hits import choose_hits
from cbcd.evaluation.ndcr import Sweep
from cbcd.evaluation.precision import pair_ap
from cbcd.evaluation.records import Segment
from cbcd.evaluation.tables import read_truth
from cbcd.fusion.consensus import Group, agree
from cbcd.fusion.matches import localise, to_match
from cbcd.media.read import read_chunks
from cbcd.store.memory import collect
from eval.accuracy import build
from eval.footage import clips

MEASURES = ("Ranked first", "Missed before the first false alarm", "Micro-AP")


@dataclass(frozen=True)
class ShortCopies(Design):
    """TRECVID's edits on short copies inside other footage. Every variant finds the long ones."""

    count: int = 30
    types: tuple[str, ...] = (*["embedded"] * 5, "none")
    one_sound: bool = True
    seconds: tuple[float, float] = (2, 10)

    def recipes(self, references: Iterable[Source]) -> list[Recipe]:
        return [
            replace(recipe, treatment=replace(recipe.treatment, seconds=self.seconds))
            for recipe in super().recipes(list(references))
        ]


@dataclass(frozen=True)
class Variant:
    """One detector under settings of its own."""

    modality: str
    settings: Settings = field(default_factory=Settings)

    @classmethod
    def of(cls, modality: str, **changes: Any) -> "Variant":
        return cls(modality, Settings().with_config({modality: changes}))

    @property
    def index(self) -> str:
        """The same for variants that store the same fingerprints."""
        return f"{self.modality} {self.settings.as_config(stored_only=True)}"


@dataclass
class Outcome:
    """A variant's candidates for each query, and the CPU seconds that finding them took."""

    collection: Collection
    candidates: dict[str, list[Candidate]] = field(default_factory=dict)
    seconds: float = 0.0


class Trials:
    """A query set against some references. Each query is one chunk, and each variant is searched once."""

    def __init__(self, references: list[Path], folder: Path) -> None:
        self.truth, self._references, self._folder = read_truth(folder / TRUTH), references, folder / QUERIES
        self.seconds = sum(query.seconds or 0 for query in self.truth.queries.values())
        self._outcomes: dict[Variant, Outcome] = {}
        self._shapes: dict[str, Chunk] = {}  # Without frames, but with their size, which a match needs.

    def __str__(self) -> str:
        return (
            f"{len(self.truth.queries)} queries of {self.seconds / 60:.0f} minutes, with "
            f"{len(self.truth.copies)} copies, against {len(self._references)} references.\n"
        )

    def search(self, variants: Mapping[str, Variant]) -> dict[str, Outcome]:
        """The outcomes by the same names. Every file is decoded once for all the variants that are new."""
        new = [variant for variant in dict.fromkeys(variants.values()) if variant not in self._outcomes]
        if new:
            self._run(new)
        return {name: self._outcomes[variant] for name, variant in variants.items()}

    def _run(self, new: list[Variant]) -> None:
        detectors = {variant: load_detector(variant.modality, PACKAGED, variant.settings) for variant in new}
        indexers = {variant.index: detector for variant, detector in detectors.items()}
        prints: dict[str, dict[str, list[Fingerprints]]] = {index: {} for index in indexers}
        for path in self._references:
            for chunk in read_chunks(path, seconds=REF_CHUNK, overlap=REF_OVERLAP):
                for index, detector in indexers.items():
                    prints[index].setdefault(path.name, []).append(detector.fingerprint(chunk))
        collections = {index: collect(videos) for index, videos in prints.items()}
        self._outcomes |= {variant: Outcome(collections[variant.index]) for variant in new}

        for name, query in self.truth.queries.items():
            (chunk,) = read_chunks(self._folder / name, seconds=ceil(query.seconds or 0) + 1, overlap=0)
            self._shapes[name] = Chunk(0, chunk.seconds, chunk.frames[:0].copy())
            windows = {
                most: find_windows(chunk.frames, most) for most in {v.settings.windows.most for v in new}
            }
            for variant, detector in detectors.items():
                outcome, started = self._outcomes[variant], process_time()
                found = detector.search(chunk, windows[variant.settings.windows.most], outcome.collection)
                outcome.candidates[name] = found.candidates
                outcome.seconds += process_time() - started

    def results(
        self, outcomes: Mapping[str, Outcome], score: Callable[[Group], float], settings: Settings
    ) -> Iterator[Segment]:
        """For each query and reference, the best group of those modalities, localised as in the paper."""
        collection = next(iter(outcomes.values())).collection
        for name, chunk in self._shapes.items():
            groups = agree({key: found.candidates[name] for key, found in outcomes.items()}, settings.fusion)
            for ref, group in {group.ref: group for group in sorted(groups, key=score)}.items():
                match = to_match(localise(group, settings.fusion), group.votes, ref, collection, chunk)
                start, stop = match.query_start, match.query_end
                ref_start, ref_stop = match.line.at(start), match.line.at(stop)
                yield Segment(name, match.ref_id, start, stop, ref_start, ref_stop, score(group))


@cache
def trials(design: Design, footage: Path, out: Path) -> Trials:
    """On the reserved footage. Experiments in one run share it, and later runs reuse its query files."""
    return Trials(clips(footage, "reference", "reserved"), build(design, footage, "reserved", out, jobs=1))


def measures(copies: list[Segment], results: Iterable[Segment]) -> list[str]:
    """The cells under `MEASURES`, for at most one result for each query and reference.

    The right reference at the wrong time is a miss, but no false alarm: a still scene has many right times.
    """
    results = list(results)
    pairs = {(copy.query_id, copy.ref_id) for copy in copies}
    judged = [
        trial
        for trial in choose_hits(copies, results)
        if trial.truth or (trial.result and (trial.query_id, trial.result.ref_id) not in pairs)
    ]
    hits = [trial.result for trial in judged if trial.truth and trial.result]
    first = sum(
        all(row is hit or row.score < hit.score for row in results if row.query_id == hit.query_id)
        for hit in hits
    )
    missed = Sweep.of(judged).before_first_false_alarm().pmiss
    return [f"{first / len(copies):.1%}", f"{missed:.1%}", f"{pair_ap(copies, results):.3f}"]
