"""Examples for the calibration: the labelled matches of edited queries whose truth is known."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

from cbcd.core.results import Match
from cbcd.core.settings import Config
from cbcd.core.timeline import FPS
from cbcd.core.work import Progress
from cbcd.edits.families import Design
from cbcd.edits.queries import QUERIES, TRUTH, make_queries
from cbcd.edits.sources import Source, survey
from cbcd.engine.index import Index
from cbcd.engine.jobs import QueryFiles
from cbcd.evaluation.records import Segment
from cbcd.evaluation.tables import read_truth
from cbcd.fusion.calibration import kind_of, leeway
from cbcd.training import twins

Searches = tuple[tuple[int, Config], ...]
"""Every how many queries are searched with which settings."""

_SEEING = {"modalities": ["global", "local", "spb"]}
_FEW_FRAMES = (2, _SEEING | {"verify": {"all_frames": False}})
"""Stands for copies at a lower frame rate, which lack the very frames that the thumbnails show."""
_PICTURE: Searches = ((1, _SEEING), _FEW_FRAMES)
_EVERY_KIND: Searches = (
    (1, None),
    (2, {"modalities": ["spb"]}),
    (6, {"verify": {"enabled": False}}),
    _FEW_FRAMES,
)
_COPIES = ("copy", "embedded")


@dataclass(frozen=True)
class Round:
    """A query set to learn from; of all references, or only of those with most lookalikes so far."""

    design: Design
    confused_only: bool = False
    searches: Searches = _PICTURE


# Hard queries say most about where copies and lookalikes part, speech the same for sound, and short clean
# copies how little is enough.
ROUNDS = (
    Round(Design("each", 12), searches=_EVERY_KIND),
    Round(Design("hard", 170, types=_COPIES)),
    Round(Design("reupload", 12), searches=_EVERY_KIND),
    Round(Design("trecvid", 21, one_sound=True), searches=_EVERY_KIND),
    Round(Design("hard", 30, types=_COPIES), confused_only=True),
    Round(Design("trecvid", 8, types=_COPIES, one_sound=True), confused_only=True),
    Round(
        Design("trecvid", 150, ["T5"], ["A5", "A6", "A7"], ["copy"]),
        searches=((1, {"modalities": ["audio"]}),),
    ),
    Round(Design("reupload", 120, ["short"], types=_COPIES), searches=((1, None),)),
)


@dataclass(frozen=True)
class Twins:
    """So many pairs of one kind. Second twins are searched as they are, and ``edited`` too.

    Those from ``one_video`` may turn out to be the same picture. ``copies`` are no lookalikes, but true.
    """

    make: twins.Maker
    count: int
    searches: Searches = _PICTURE
    edited: bool = True
    one_video: bool = False
    copies: bool = False


# Without thumbnails there is no telling any but dressed twins apart, and trying would cost every copy.
TWINS = (
    Twins(twins.halves, 170, one_video=True),
    Twins(twins.retakes, 96),
    Twins(twins.dressed, 70, _EVERY_KIND),
    Twins(twins.slides, 30),
    Twins(twins.bannered, 80, one_video=True),
    Twins(twins.moments, 132, edited=False, one_video=True),
    Twins(twins.cards, 48),
    Twins(twins.end_cards, 120, edited=False, copies=True),
)
_TWIN_ROUNDS = {"hard": 5, "trecvid": 16}
"""The families that twins go through, and for how many pairs each of its edits is used once."""
_NEARLY_PLAIN = Design("each", 1, ["T5"], ["A1"], ["copy"])
"""Each first twin whole, in other tones: what the unedited second twins are the false counterpart of."""
_CONFUSED, _DETAILED = 8, 0.4
_REPEATED = {"change": 0.8, "worst_part": 0.8, "visible": 0.8}
"""A "false" match beyond all of these shows footage that a video repeats, or that two files really share."""
_IDENTICAL = {"worst_part": 0.85}
"""Two halves that agree this well are one still picture."""


@dataclass(frozen=True)
class Example:
    """It is ``staged`` if it comes from twins, and not from the footage as it is."""

    match: Match
    is_copy: bool
    staged: bool = False


@dataclass(frozen=True)
class Gatherer:
    """Query sets are made in ``work``. Those that are there already are used as they are."""

    model: Path
    other: Sequence[Path]
    speech: Sequence[Path]
    work: Path
    seed: int
    jobs: int | None

    def gather(self, references: Sequence[Path], progress: Progress) -> list[Example]:
        sources, examples = survey(references)[0], list[Example]()
        with self._index(references) as index:
            for number, round_ in enumerate(ROUNDS):
                progress(number, len(ROUNDS) + len(TWINS))
                confused = _most_confused(examples) if round_.confused_only else None
                chosen = [source.path for source in sources if not confused or source.id in confused]
                queries, truth = self._queries(f"round-{number}", round_.design, chosen)
                if round_.design.family == "each":  # Without its own reference, lookalikes come forward.
                    queries = [replace(q, hidden=frozenset(c.ref_id for c in truth[q.id])) for q in queries]
                examples += _search(index, queries, truth, round_.searches)
        examples = _without_doubts(examples, _refs_beyond(examples, _REPEATED))
        for number, kind in enumerate(TWINS, len(ROUNDS)):
            progress(number, len(ROUNDS) + len(TWINS))
            staged = self._from_twins(kind, [source for source in sources if source.has_picture])
            examples += [replace(example, staged=True) for example in staged]
        return examples

    def _from_twins(self, kind: Twins, sources: Sequence[Source]) -> list[Example]:
        """The first twins are indexed. Both go through the same edits, so that no edit tells them apart."""
        name = kind.make.__name__
        if not (folder := self.work / name).exists():
            with TemporaryDirectory(dir=self.work) as work:
                draft = Path(work, name)
                twins.write_twins(draft, kind.make, sources, count=kind.count, seed=self.seed, jobs=self.jobs)
                draft.rename(folder)
        first, second = (folder / side for side in twins.SIDES)
        with self._index([first]) as index:
            plain = [QueryFiles(path.name, path) for path in sorted(second.iterdir())]
            if kind.copies:
                truth = {query.id: [Segment(query.id, query.id, 0, inf, 0, inf)] for query in plain}
                return _search(index, plain, truth, kind.searches)
            false = _search(index, plain, {}, kind.searches)
            same = _refs_beyond(false, _IDENTICAL) if kind.one_video else set()
            true = _search(index, *self._queries(f"{name}-each-true", _NEARLY_PLAIN, [first]), _PICTURE)
            for family, pairs in _TWIN_ROUNDS.items() if kind.edited else ():
                design = Design(family, 1 + kind.count // pairs, types=_COPIES, one_sound=family == "trecvid")
                true += _search(index, *self._queries(f"{name}-{family}-true", design, [first]), _PICTURE)
                lookalikes, _ = self._queries(f"{name}-{family}-false", design, [second])
                false += _search(index, lookalikes, {}, _PICTURE)
        # First twins may share footage with each other, so their other matches have no known answer.
        return [example for example in true if example.is_copy] + _without_doubts(false, same)

    @contextmanager
    def _index(self, references: Sequence[Path]) -> Iterator[Index]:
        with (
            TemporaryDirectory() as work,
            Index(Path(work, "index"), model=self.model, jobs=self.jobs) as index,
        ):
            index.add(references)
            yield index

    def _queries(
        self, name: str, design: Design, references: Sequence[Path]
    ) -> tuple[list[QueryFiles], dict[str, list[Segment]]]:
        folder = self.work / name
        if not (folder / TRUTH).exists():
            design = replace(design, seed=crc32(f"{self.seed} {name}".encode()))
            make_queries(
                folder, design, references=references, other=self.other, speech=self.speech, jobs=self.jobs
            )
        queries = [QueryFiles(path.name, path) for path in sorted((folder / QUERIES).iterdir())]
        truth: dict[str, list[Segment]] = {query.id: [] for query in queries}
        for copy in read_truth(folder / TRUTH).copies:
            truth[copy.query_id].append(copy)
        return queries, truth


def _search(
    index: Index, queries: list[QueryFiles], truth: Mapping[str, Sequence[Segment]], searches: Searches
) -> list[Example]:
    return [
        example
        for every, config in searches
        for result in index.search(queries[::every], config=config)
        for example in label(result.matches, truth.get(result.query_id, ()))
    ]


def _refs_beyond(examples: Sequence[Example], limits: Mapping[str, float]) -> set[str]:
    """The references with a false match whose evidence exceeds all the limits."""
    false = (example.match for example in examples if not example.is_copy)
    return {m.ref_id for m in false if all(m.evidence.get(name, 0) > least for name, least in limits.items())}


def _without_doubts(examples: Sequence[Example], doubtful: set[str]) -> list[Example]:
    return [example for example in examples if example.is_copy or example.match.ref_id not in doubtful]


def _most_confused(examples: Sequence[Example]) -> set[str]:
    false = (example.match for example in examples if not example.is_copy)
    alike = Counter(match.ref_id for match in false if match.evidence.get("agreeing_detail", 0) > _DETAILED)
    return {ref_id for ref_id, _ in alike.most_common(_CONFUSED)}


def label(matches: Sequence[Match], truth: Sequence[Segment]) -> list[Example]:
    """Each true copy's longest match of each kind, and every match that would be a false alarm.

    A copy's other pieces are left out: they are true, but would teach that scraps of evidence are enough.
    """
    false, true = [], {}
    for match in sorted(matches, key=lambda match: match.query_end - match.query_start):
        earlier, later = leeway(match)
        start, stop = match.line.at(match.query_start), match.line.at(match.query_end)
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
