"""TRECVID run files, one record a line.

``I runId``, ``P NOFA|BALANCED``, ``V threshold``, ``S os``, ``C cpu``, ``M memory``, ``T queryId seconds``
and ``R queryId videoId refStart refEnd score queryStart``.
"""

import math
import os
import platform
from collections import defaultdict
from collections.abc import Iterable

from cbcd.core.cells import escape_word, unescape_word
from cbcd.core.errors import UsageError
from cbcd.evaluation.records import Run, Segment

_FIELDS = {
    "P": "NOFA|BALANCED",
    "V": "threshold",
    "T": "queryId seconds",
    "R": "queryId videoId refStart refEnd score queryStart",
}


def format_run(run: Run) -> str:
    """The text of a run file. Of results that overlap in one reference, only the best is kept."""
    lines = [f"I {escape_word(run.name)}"]
    if run.profile is not None:
        lines.append(f"P {run.profile.upper()}")
    if run.threshold is not None:
        lines.append(f"V {run.threshold}")
    lines += [f"S {platform.system()}", f"C {os.cpu_count()} x {platform.machine()}", f"M {_memory()}"]
    lines += [f"T {escape_word(query_id)} {seconds:.3f}" for query_id, seconds in run.elapsed.items()]
    lines += [
        f"R {escape_word(row.query_id)} {escape_word(row.ref_id)} "
        f"{row.ref_start:.3f} {row.ref_end:.3f} {row.score} {row.query_start:.3f}"
        for row in without_overlaps(run.results)
    ]
    return "\n".join(lines) + "\n"


def without_overlaps(results: Iterable[Segment]) -> list[Segment]:
    """Best first, each result that overlaps no better one of its query on its reference's timeline."""
    kept: dict[tuple[str, str], list[Segment]] = defaultdict(list)
    for row in sorted(results, key=lambda row: (row.query_id, -row.score, row.ref_start - row.ref_end)):
        better = kept[row.query_id, row.ref_id]
        if all(row.ref_overlap(other) <= 0 for other in better):
            better.append(row)
    return [row for rows in kept.values() for row in rows]


def is_run_file(text: str) -> bool:
    """Whether the first line that is no comment is a record, and not the header of a table."""
    first = next((line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"), "")
    return first[:1] in tuple("IPVSCMTR") and first[1:2].isspace()


def parse_run(text: str, name: str) -> Run:
    """Read a run file; ``name`` is for messages, and names a run that has no ``I`` line.

    The format has no query end, so each result is taken to play at its reference's speed.
    """
    run_id, profile, threshold, elapsed, results = name, None, None, {}, []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            match line.split():
                case [] | ["S" | "C" | "M", *_]:
                    pass
                case [comment, *_] if comment.startswith("#"):
                    pass
                case ["I", *words]:
                    run_id = unescape_word(" ".join(words)) or name
                case ["P", word] if word.upper() in ("NOFA", "BALANCED"):
                    profile = word.lower()
                case ["V", value]:
                    threshold = _finite(value)
                case ["T", query_id, seconds]:
                    elapsed[unescape_word(query_id)] = _finite(seconds)
                case ["R", query_id, ref_id, *numbers] if len(numbers) == 4:
                    results.append(_result(query_id, ref_id, *map(_finite, numbers)))
                case [kind, *_] if kind in _FIELDS:
                    raise ValueError(f"expected {kind} {_FIELDS[kind]}")
                case _:
                    raise ValueError("a record begins with I, P, V, S, C, M, T or R")
        except ValueError as error:
            raise UsageError(f"{name}, line {number}: {error}") from error
    return Run(run_id, results, profile, threshold, elapsed)


def _result(query_id: str, ref_id: str, *numbers: float) -> Segment:
    ref_start, ref_end, score, query_start = numbers
    if ref_end < ref_start:
        raise ValueError("refEnd lies before refStart")
    times = (query_start, query_start + ref_end - ref_start, ref_start, ref_end)
    return Segment(unescape_word(query_id), unescape_word(ref_id), *times, score)


def _finite(word: str) -> float:
    if not math.isfinite(value := float(word)):
        raise ValueError(f"{word} is not a finite number")
    return value


def _memory() -> str:
    if not hasattr(os, "sysconf"):
        return "unknown"
    return f"{os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES') / 2**30:.0f} GB"
