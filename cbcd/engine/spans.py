"""Splitting long files into spans, so that one file can use every core and its work can be resumed."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from cbcd.core.timeline import QUERY_CHUNK, REF_CHUNK
from cbcd.core.work import Progress
from cbcd.engine.runner import Runner

SPAN = math.lcm(REF_CHUNK, QUERY_CHUNK)
"""Seconds. Whole chunks, and independent of the number of jobs, so that results are too."""


class Stretch(NamedTuple):
    """Seconds of a file. Without a ``stop`` it runs to the end, wherever the header says that is.

    ``bookmark`` leads to the start in a file that can't seek. It is pickled, so only workers load a decoder.
    """

    start: int = 0
    stop: int | None = None
    bookmark: bytes = b""


class Split(NamedTuple):
    """A worker's answer for a file that is too long for one call."""

    stretches: list[Stretch]


class Done(NamedTuple):
    """The outcome of one call for job ``number``; ``last`` if no other is left for that job."""

    number: int
    outcome: Any
    last: bool


def split(seconds: float, bookmarks: Mapping[int, bytes] | None = None) -> Split | None:
    """None for a file so short that seeking would cost more than it gains. With bookmarks, only at those."""
    if seconds <= 2 * SPAN:
        return None
    cuts = [
        cut
        for cut in range(SPAN, round(seconds / SPAN) * SPAN, SPAN)
        if bookmarks is None or cut in bookmarks
    ]
    bounds = zip([0, *cuts], [*cuts, None], strict=True)
    return Split([Stretch(start, stop, (bookmarks or {}).get(start, b"")) for start, stop in bounds])


def run_in_spans(
    runner: Runner,
    name: str,
    jobs: Sequence[Any],
    progress: Progress | None,
    stored: Callable[[int], Collection[int]] = lambda number: (),
) -> Generator[Done, None, None]:
    """Call ``name(job, None)`` for each job, then ``name(job, stretch)`` for those that answer `Split`.

    ``stored`` gives the starts of a job's stretches that need no call. Progress counts files.
    """
    report = progress or (lambda done, total: None)
    report(done := 0.0, len(jobs))
    later: list[tuple[int, Stretch]] = []
    with closing(runner.run(name, [(job, None) for job in jobs])) as outcomes:
        for number, outcome in outcomes:
            if isinstance(outcome, Split):
                later += [(number, part) for part in outcome.stretches if part.start not in stored(number)]
            else:
                report(done := done + 1, len(jobs))
                yield Done(number, outcome, last=True)

    later.sort(key=lambda call: (call[0], call[1].start))
    counts = Counter(number for number, _ in later)
    left = counts.copy()
    with closing(runner.run(name, [(jobs[number], part) for number, part in later])) as outcomes:
        for call, outcome in outcomes:
            number = later[call][0]
            left[number] -= 1
            done += 1 / counts[number]
            report(done if left.total() else len(jobs), len(jobs))
            yield Done(number, outcome, last=not left[number])
