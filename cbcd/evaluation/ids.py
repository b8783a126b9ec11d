"""Matching the ids of results to those of the truth: exactly or, failing that, without the file extension."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from cbcd.core.errors import UsageError
from cbcd.evaluation.records import Run, Truth

# It has a letter, so that "take.1" and "take.2" stay apart.
_EXTENSION = re.compile(r"(?<=[^/])\.(?=\d*[a-zA-Z])[a-zA-Z0-9]{1,5}\Z")


def with_truth_ids(truth: Truth, run: Run) -> Run:
    """``run`` with its ids spelled as in the truth. Ids that the truth lacks stay as they are."""
    queries = match_ids(truth.queries, [*run.elapsed, *(row.query_id for row in run.results)])
    refs = match_ids((copy.ref_id for copy in truth.copies), (row.ref_id for row in run.results))
    return replace(
        run,
        results=[
            replace(row, query_id=queries[row.query_id], ref_id=refs[row.ref_id]) for row in run.results
        ],
        elapsed={queries[query_id]: seconds for query_id, seconds in run.elapsed.items()},
    )


def match_ids(truth_ids: Iterable[str], result_ids: Iterable[str]) -> dict[str, str]:
    """Each result id's name in the truth, or itself. Raises `UsageError` if that is ambiguous."""
    known = set(truth_ids)
    matched = {name: name for name in result_ids}
    by_stem = defaultdict(set)
    for name in known:
        by_stem[_stem(name)].add(name)

    claimed: dict[str, str] = {}
    for name in sorted(matched.keys() - known):
        # One side may lack the extension while its stem still has a dot; else both have one.
        fitting = sorted(by_stem[name] | (known & {_stem(name)}) or by_stem[_stem(name)])
        if len(fitting) > 1:
            raise _ambiguous(name, "results", fitting)
        if fitting and fitting[0] not in matched:
            if claimed.setdefault(fitting[0], name) != name:
                raise _ambiguous(fitting[0], "truth", [claimed[fitting[0]], name])
            matched[name] = fitting[0]
    return matched


def _stem(name: str) -> str:
    return _EXTENSION.sub("", name)


def _ambiguous(name: str, table: str, fitting: list[str]) -> UsageError:
    choices = " or ".join(map(repr, fitting))
    return UsageError(f"the id {name!r} in the {table} is ambiguous: it may be {choices}; write it in full")
