"""What a worker does to explain one chunk of a query."""

from functools import lru_cache
from time import perf_counter

import numpy as np

from cbcd.core.errors import MediaError
from cbcd.core.settings import MODALITIES
from cbcd.core.timeline import QUERY_CHUNK
from cbcd.detectors import load_detector
from cbcd.detectors.voting import Ballot, recorded_ballots, vote
from cbcd.engine.explain_records import Histogram, SeenChunk
from cbcd.engine.explain_stages import Describer
from cbcd.engine.jobs import QueryFiles, Setup
from cbcd.engine.loading import current_snapshot, load_pipeline
from cbcd.engine.reading import Files
from cbcd.engine.spans import Stretch
from cbcd.engine.supervisor import LOADING_PATIENCE
from cbcd.engine.tasks import without_ids
from cbcd.engine.worker import heartbeat
from cbcd.fusion.calibration import load_calibration

_MOST_BINS = 400

_detector = lru_cache(maxsize=len(MODALITIES))(load_detector)


def examine(setup: Setup, query: QueryFiles, start: int, ref_id: str | None) -> SeenChunk:
    """Search the chunk at ``start`` as a query does, and keep what each stage made."""
    pipeline = load_pipeline(setup)
    collection = without_ids(current_snapshot(setup.folder).collection, query.hidden)
    refs = {name: ref for ref, name in enumerate(collection.ids)}
    expected = None if ref_id is None else refs.get(ref_id)

    began = perf_counter()
    files = Files(query.picture_path, query.sound_path)
    if not (chunks := list(files.as_query(pipeline, Stretch(start, start + QUERY_CHUNK)))):
        raise MediaError(f"nothing can be read from second {start} on")
    chunk = chunks[0]
    decoding = perf_counter() - began
    heartbeat(LOADING_PATIENCE)  # The chunk is searched again for each histogram.
    result = pipeline.search(chunk, collection)
    result.seconds = {"decoding": decoding, **result.seconds}

    histograms = {}
    for name, findings in result.findings.items():
        ref = next((found.ref for found in findings.candidates), None) if expected is None else expected
        if ref is not None:
            # Detectors number their votes in ways of their own. With one reference in view, all are for it.
            alone = collection.without(other for other in refs.values() if other != ref)
            with recorded_ballots() as ballots:
                _detector(name, setup.folder.model, setup.settings).search(chunk, result.windows, alone)
            histograms[name] = histogram(collection.ids[ref], ballots, chunk.start)
    calibration = load_calibration(setup.folder.model)
    return Describer(chunk, result, collection.ids, expected).describe(
        histograms, setup.settings.active_profile, calibration
    )


def histogram(ref_id: str, ballots: list[Ballot], start: float) -> Histogram:
    """The votes over offsets, for the group and speed with the best peak, in a chunk from ``start``."""
    peaks = [
        (peak, ballot)
        for ballot in ballots
        for peak in vote(*ballot[:4], bin_seconds=ballot.bin_seconds, top=1, speeds=ballot.speeds)
    ]
    total = sum(len(ballot.refs) for ballot in ballots)
    if not peaks:
        return Histogram(ref_id, total, 1.0, 0.0, [], [])
    peak, ballot = max(peaks, key=lambda found: found[0].score)
    own = ballot.refs == peak.ref
    offsets = ballot.ref_times[own] - peak.speed * (ballot.query_times[own] + start)
    bins, which = np.unique(np.rint(offsets / ballot.bin_seconds), return_inverse=True)
    weights = np.bincount(which, None if ballot.weights is None else ballot.weights[own])
    kept = np.sort(np.argsort(-weights, kind="stable")[:_MOST_BINS])
    centres = (bins[kept] * ballot.bin_seconds).round(3).tolist()
    return Histogram(ref_id, total, peak.speed, ballot.bin_seconds, centres, weights[kept].round(3).tolist())
