import numpy as np
import pytest

from cbcd import Index, MediaError, QueryFiles, UsageError
from cbcd.detectors.voting import recorded_ballots, vote
from cbcd.engine import explain
from cbcd.engine.explain_task import histogram
from tests.engine.recordings import RATE, write_wav


def peak(found):
    return found.offsets[np.argmax(found.weights)]


def test_every_modality_shows_the_true_offset(films):
    index = Index(films.index, jobs=1)
    query = QueryFiles("q", films.archive / "episode3.mp4", hidden=frozenset({"episode3.mp4"}))
    seen = index.explain(query, ref="episode2.mp4")
    assert (seen.fate.stage, seen.result.copies) == ("found", index.query(query))
    (chunk,) = seen.chunks
    assert list(seen.stage_seconds) == ["decoding", "windows", "global", "local", "audio", "spb", "fusion"]
    for modality in chunk.modalities.values():
        best = next(found for found in modality.candidates if found.ref_id == "episode2.mp4")
        assert 5 * best.speed + best.offset == pytest.approx(2, abs=0.6)
        assert 5 * modality.histogram.speed + peak(modality.histogram) == pytest.approx(2, abs=0.6)
        assert 4 < np.average(best.frame_scores.times, weights=best.frame_scores.values) < 6
    points = np.array(chunk.modalities["local"].candidates[0].inliers.points)
    assert np.median(np.abs(points[:, :2] - points[:, 2:])) < 0.02
    assert {trace.kind for trace in chunk.traces if trace.ref_id == "episode2.mp4"} == {"picture", "sound"}
    assert "episode3.mp4" not in {group.ref_id for group in chunk.groups}


@pytest.mark.parametrize(
    ("query", "ref", "config", "stage"),
    [
        ("song.m4a", "dance", {"modalities": ["audio"]}, "not indexed"),
        ("song.m4a", "dance.mp4", {"modalities": ["spb"]}, "no votes"),
        ("song.m4a", "holiday.mp4", {"modalities": ["audio"], "audio": {"candidates": 1}}, "not shortlisted"),
        (
            "intro.mp4",
            "episode2.mp4",
            {"modalities": ["global"], "verify": {"least_votes": 1e9}},
            "failed verification",
        ),
        (
            "song.m4a",
            "dance.mp4",
            {"modalities": ["audio"], "verify": {"enabled": False}, "fusion": {"audio_floor": 1e9}},
            "under the threshold",
        ),
    ],
)
def test_the_stage_that_lost_a_reference_is_named(films, query, ref, config, stage):
    assert Index(films.index, jobs=1).explain(films.root / query, ref=ref, config=config).fate.stage == stage


def test_a_long_query_shows_the_chunk_that_matters_on_its_own_timeline(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr(explain, "MOST_CHUNKS", 1)
    sound = np.concatenate([np.zeros(90 * RATE), recordings.excerpt("first.wav", 5, 15)])
    index, query = Index(recordings.index, jobs=1), write_wav(tmp_path / "late.wav", sound)
    seen = index.explain(query)
    (chunk,) = seen.chunks
    audio = chunk.modalities["audio"]
    assert (seen.all_chunks, chunk.start, chunk.groups[0].matched) == (3, 80, True)
    assert [audio.candidates[0].offset, peak(audio.histogram)] == pytest.approx([-85, -85], abs=0.05)
    assert [chunk.start for chunk in index.explain(query, at=45).chunks] == [40]
    lost = index.explain(query, ref="long.wav")
    assert [chunk.start for chunk in lost.chunks] == [80], lost.fate


def test_a_wrong_request_is_a_clear_error(recordings, tmp_path):
    index = Index(recordings.index, jobs=1)
    with pytest.raises(UsageError, match="is a folder"):
        index.explain(tmp_path)
    with pytest.raises(UsageError, match="lasts 10 s"):
        index.explain(recordings.query, at=10)
    (tmp_path / "notes.txt").write_text("words")
    for name in ("absent.mp4", "notes.txt"):
        with pytest.raises(MediaError, match=name):
            index.explain(tmp_path / name)


def test_the_histogram_counts_the_recorded_votes_of_the_best_group():
    groups, query, ref = np.array([[1, 1, 1, 1, 0], [0, 1, 2, 2, 0], [7, 8, 9, 30, 50]])
    with recorded_ballots() as ballots:
        vote(groups, query, ref, bin_seconds=1, top=1)
    vote(groups, query, ref, bin_seconds=1, top=1)
    found = histogram("r", ballots, start=40)
    assert (found.votes, found.offsets, found.weights) == (5, [-33, -12], [3, 1])
