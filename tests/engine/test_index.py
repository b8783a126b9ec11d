"""The API with real workers, files and detectors."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from cbcd import DamagedIndexError, Index, Limits, MediaError, QueryFiles
from cbcd.edits import synthetic
from cbcd.engine import adding, searching
from cbcd.media.write import write_video
from cbcd.store.folder import IndexFolder
from tests.engine.recordings import LENGTHS, RATE, radio, write_wav


@pytest.fixture
def index(recordings, tmp_path):
    return Index(shutil.copytree(recordings.index, tmp_path / "index"), jobs=1)


def spans(copies):
    return [
        (c.ref_id, *(round(t) for t in (c.query_start, c.query_end, c.ref_start, c.ref_end))) for c in copies
    ]


def test_a_query_finds_its_excerpt(recordings, index):
    assert {video.id: round(video.seconds) for video in index.videos()} == LENGTHS
    assert spans(index.query(recordings.query)) == [("first.wav", 0, 10, 5, 15)]


def test_a_copy_across_the_spans_of_both_files_is_one_row_for_any_number_of_jobs(recordings, index, tmp_path):
    query = write_wav(tmp_path / "most.wav", recordings.excerpt("long.wav", 50, 300))
    other = Index(tmp_path / "other", modalities="audio", jobs=2)
    other.add(recordings.references)
    assert spans(copies := index.query(query)) == [("long.wav", 0, 250, 50, 300)]
    assert other.query(query) == copies


@pytest.fixture(scope="module")
def broadcast(recordings, tmp_path_factory):
    """long.wav as MPEG-TS, whose timestamps start afresh in the middle."""
    path = tmp_path_factory.mktemp("broadcast") / "long.ts"
    halves = [radio(recordings.excerpt("long.wav", start, start + 185)) for start in (0, 185)]
    path.write_bytes(b"".join(halves))
    return path


def test_a_long_transport_stream_resumes_and_is_shared_with_the_same_result(
    recordings, broadcast, tmp_path, monkeypatch
):
    monkeypatch.setattr(adding, "COMMIT_SECONDS", 0)
    resumed, shared = (Index(tmp_path / str(jobs), modalities="audio", jobs=jobs) for jobs in (1, 2))

    def stop_late(done, total):
        if done > 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        resumed.add(broadcast, progress=stop_late)
    (work,) = IndexFolder(resumed.path).read().unfinished.values()
    assert [span.start for span in work.spans] == [0, 120]
    steps = []
    resumed.add(broadcast, progress=lambda done, total: steps.append(done))
    shared.add(broadcast)
    query = write_wav(tmp_path / "most.wav", recordings.excerpt("long.wav", 200, 300))
    assert (steps, spans(copies := resumed.query(query))) == ([0, 1], [("long.ts", 0, 100, 200, 300)])
    assert shared.query(query) == copies


def test_a_long_transport_stream_is_queried_in_spans(index, broadcast):
    steps = []
    (result,) = index.search(broadcast, progress=lambda done, total: steps.append(done))
    assert (len(steps), result.status, spans(result.copies)) == (4, "ok", [("long.wav", 0, 370, 0, 370)])


def test_a_search_gives_each_file_a_status_in_order(recordings, index, tmp_path):
    (junk := tmp_path / "junk.mp4").write_bytes(b"not a video")
    silence = write_wav(tmp_path / "silence.wav", np.zeros(5 * RATE))
    twin = write_wav(tmp_path / "other" / "query.wav", recordings.excerpt("second.wav", 0, 8))
    paths = [junk, recordings.query, tmp_path / "absent.mp4", silence, recordings.unrelated, twin]
    results = Index(index.path, jobs=2).search(paths)
    assert [(result.query_id, result.status, len(result.copies)) for result in results] == [
        ("junk.mp4", "failed", 0),
        ("query.wav", "ok", 1),
        ("absent.mp4", "failed", 0),
        ("silence.wav", "blank", 0),
        ("unrelated.wav", "ok", 0),
        ("other/query.wav", "ok", 1),
    ]
    with pytest.raises(MediaError, match=r"junk\.mp4"):
        index.query(junk)


def test_a_pair_takes_its_sound_from_the_second_file_and_may_hide_references(recordings, index, tmp_path):
    picture = tmp_path / "picture.mp4"
    frames = synthetic.picture(1, 8, fps=5, size=(64, 36))
    write_video(picture, frames, recordings.excerpt("second.wav", 0, 8), fps=5)
    pair = QueryFiles("pair", picture, recordings.query)
    assert [(copy.query_id, copy.ref_id) for copy in index.query(pair)] == [("pair", "first.wav")]
    assert index.query(replace(pair, hidden=frozenset({"first.wav", "no such id"}))) == []
    with pytest.raises(MediaError, match=r"absent\.wav"):
        index.query(replace(pair, sound_path=tmp_path / "absent.wav"))


def test_saved_matches_are_judged_again_without_the_file(recordings, index, tmp_path):
    query = write_wav(tmp_path / "brief.wav", recordings.excerpt("first.wav", 5, 15))
    (result,) = index.search(query)
    query.unlink()
    assert index.decide(replace(result, copies=[], rejected=[])) == result
    lenient = index.decide(result, profile="nofa", config={"nofa": {"threshold": 0}})
    assert lenient.copies and not lenient.rejected


def test_a_warm_worker_notices_a_removal_and_a_cut_segment(recordings, index):
    assert index.query(recordings.query)
    index.remove("first.wav")
    assert index.query(recordings.query) == []
    for segment in (index.path / "segments").iterdir():
        with segment.open("r+b") as file:
            file.truncate(100)
    with pytest.raises(DamagedIndexError):
        index.query(recordings.query)


def test_threads_may_share_an_index(recordings, index):
    shared = Index(index.path, jobs=2)
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(shared.query, [recordings.query, recordings.unrelated] * 4))
    assert answers == [index.query(recordings.query), []] * 4


def test_a_hang_or_a_crash_costs_that_file_alone(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr(adding, "TASK", "tests.engine.mishaps:fingerprint")
    paths = [shutil.copy(recordings.query, tmp_path / f"{name}.wav") for name in ("crash", "good", "hang")]
    index = Index(tmp_path / "index", modalities="audio", jobs=2, limits=Limits(stall_seconds=2))
    summary = index.add(paths)
    assert (summary.added, set(summary.failed)) == (["good.wav"], {paths[0], paths[2]})


def test_a_crash_in_one_span_leaves_a_partial_result(recordings, index, monkeypatch):
    monkeypatch.setattr(searching, "TASK", "tests.engine.mishaps:search")
    (result,) = index.search(recordings.references / "long.wav")
    assert result.status == "partial"
    assert [copy.ref_id for copy in result.copies] == ["long.wav", "long.wav"]


def test_a_video_added_during_a_long_query_is_not_half_reported(recordings, index):
    index.remove("long.wav")

    def add_after_the_first_span(done, total):
        if 0 < done < 0.5:
            index.add(recordings.references)

    (result,) = index.search(recordings.references / "long.wav", progress=add_after_the_first_span)
    assert "long.wav" in [video.id for video in index.videos()]
    assert result.copies == []


def test_a_script_needs_no_main_guard_and_loads_no_decoder(recordings, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, cbcd\n"
        "with cbcd.Index('new', modalities='audio', jobs=2) as index:\n"
        "    index.add(sys.argv[1:])\n"
        "    print(len(index.query(sys.argv[1])), {'av', 'cv2', 'faiss', 'numba'} & set(sys.modules))\n"
    )
    command = [sys.executable, script, recordings.query, recordings.unrelated]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "1 set()\n"
