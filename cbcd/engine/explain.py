"""Explaining one query: an ordinary search, then a close look at the chunks that tell most."""

import math
from collections.abc import Collection, Sequence
from contextlib import closing

from cbcd.core.errors import MediaError, UsageError
from cbcd.core.results import QueryResult
from cbcd.core.settings.fields import nearest
from cbcd.core.timeline import QUERY_CHUNK
from cbcd.engine.explain_records import STAGES, Explanation, Fate, SeenChunk
from cbcd.engine.jobs import QueryFiles, Setup
from cbcd.engine.runner import Runner

TASK = "cbcd.engine.explain_task:examine"

MOST_CHUNKS = 4
"""An explanation of a film is no larger than one of this many chunks."""


def explain_query(
    setup: Setup, runner: Runner, query: QueryFiles, result: QueryResult, ref_id: str | None, at: float | None
) -> Explanation:
    """See `Index.explain`. ``result`` is what the search of ``query`` gave."""
    if at is not None and not 0 <= at < result.seconds:
        raise UsageError(f"second {at:g} is not in {result.path}, which lasts {result.seconds:g} s")

    ids = {video.id for video in setup.folder.read().videos.values() if video.since} - query.hidden
    expected = ref_id if ref_id in ids else None
    starts = range(0, math.ceil(result.seconds), QUERY_CHUNK)
    chosen = _telling(starts, result, expected) if at is None else [starts[int(at // QUERY_CHUNK)]]
    chunks: list[SeenChunk] = []
    with closing(runner.run(TASK, [(setup, query, start, expected) for start in chosen])) as outcomes:
        for _, outcome in outcomes:
            if isinstance(outcome, SeenChunk):
                chunks = sorted([*chunks, outcome], key=lambda chunk: _promise(chunk, expected))
                del chunks[:-MOST_CHUNKS]
            elif result.status != "partial":  # There the search has met this damage, and names it.
                raise MediaError(f"{result.path}: {outcome}")

    settings = setup.settings
    threshold = settings.active_profile.threshold
    return Explanation(
        result,
        settings.profile,
        threshold,
        settings.modalities,
        settings.verify.enabled,
        ref_id,
        None if ref_id is None else _fate(ref_id, ids, result, chunks, threshold),
        len(starts),
        sorted(chunks, key=lambda chunk: chunk.start),
    )


def _telling(starts: Sequence[int], result: QueryResult, ref_id: str | None) -> Sequence[int]:
    """The chunks with the best copies; or all, if the expected reference may have been lost in any."""
    copies = [copy for copy in result.copies + result.rejected if ref_id in (None, copy.ref_id)]
    if ref_id is not None and not copies:
        return starts

    def worth(start: int) -> float:
        """Where a copy begins comes before its other chunks, so that one long copy doesn't take all."""
        stop = start + QUERY_CHUNK
        inside = [copy for copy in copies if copy.query_start < stop and copy.query_end > start]
        return max((copy.score / (2 if copy.query_start < start else 1) for copy in inside), default=-1)

    return sorted(starts, key=worth, reverse=True)[:MOST_CHUNKS]


def _promise(chunk: SeenChunk, ref_id: str | None) -> tuple[int, float, float]:
    """Sorts last the chunk where the reference got furthest, and among equals the first."""
    fate, strength = _chunk_fate(chunk, ref_id)
    return STAGES.index(fate.stage), strength, -chunk.start


def _fate(
    ref_id: str, ids: Collection[str], result: QueryResult, chunks: Sequence[SeenChunk], threshold: float
) -> Fate:
    """``chunks`` are in the order of `_promise`."""
    if ref_id not in ids:
        hint = f"; the nearest is {nearest(ref_id, sorted(ids))}" if ids else ""
        return Fate("not indexed", f"no searchable video has this id{hint}")
    if own := [copy for copy in result.copies + result.rejected if copy.ref_id == ref_id]:
        best = max(own, key=lambda copy: copy.score)
        return Fate(
            "found" if best in result.copies else "under the threshold",
            f"its seconds {best.ref_start:g} to {best.ref_end:g} have a confidence of {best.score:g}, "
            f"and the threshold is {threshold:g}",
        )
    if result.status == "blank" or not chunks:
        return Fate("no votes", result.message)
    return _chunk_fate(chunks[-1], ref_id)[0]


def _chunk_fate(chunk: SeenChunk, ref_id: str | None) -> tuple[Fate, float]:
    """How far a reference that makes no copy got in one chunk, and its strength at that stage."""
    where = f"in seconds {chunk.start:g} to {chunk.stop:g}"
    if odds := [seen.log_odds for seen in chunk.matches if seen.match.ref_id == ref_id]:
        return Fate("under the threshold", f"its segment {where} is too short to be a copy"), max(odds)
    if group := next((group for group in chunk.groups if group.ref_id == ref_id), None):
        traced = any(trace.ref_id == ref_id for trace in chunk.traces)
        reason = (
            f"{where} it was shortlisted by {', '.join(group.votes)}, with normalised scores that sum to "
            f"{sum(group.votes.values()):.2f} (rank {group.rank}), but "
            + (
                "no stretch along its line agreed well enough"
                if traced
                else "it was too weak to be tried, or failed the first quick trial"
            )
        )
        return Fate("failed verification", reason), group.fused
    votes = {
        name: seen.histogram
        for name, seen in chunk.modalities.items()
        if seen.histogram and seen.histogram.ref_id == ref_id and seen.histogram.votes
    }
    if votes:
        counts = ", ".join(f"{histogram.votes} from {name}" for name, histogram in votes.items())
        reason = f"{where} it has votes ({counts}), but they made no detector's list of candidates"
        return Fate("not shortlisted", reason), sum(max(h.weights, default=0) for h in votes.values())
    return Fate("no votes", "no feature of the query matched one of its fingerprints"), 0
