import pytest

from cbcd.evaluation.records import Run, Segment
from eval import accuracy, comparison
from eval.peers.search import Measured
from eval.systems import Ours
from pipelines.experiment import Workplace

TRUTH = """query_id,ref_id,query_start,query_end,ref_start,ref_end,query_seconds,copied
trecvid_0_T1_A1.mp4,r,0,60,0,60,60,both
trecvid_0_T1_A2.mp4,r,0,60,0,60,60,both
trecvid_1_T1_A1.mp4,r,0,60,30,90,60,picture
trecvid_2_T1_A1.mp4,,,,,,60,
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "truth.csv").write_text(TRUTH)
    (tmp_path / "queries").mkdir()
    for line in TRUTH.splitlines()[1:]:
        (tmp_path / "queries" / line.split(",")[0]).touch()
    return tmp_path


def test_each_system_is_scored_on_the_copies_that_it_can_find(folder, monkeypatch):
    def measure(system, refs, queries, place):
        """Finds the first picture's copy under both sounds, and the others' less surely than a false one."""
        scores = {"0": 0.9, "1": 0.3, "2": 0.6}
        rows = [Segment(query.id, "r", 0, 60, 0, 60, scores[query.id.split("_")[1]]) for query in queries]
        answered = queries[: -1 if system.name == "picture" else None]
        threshold, elapsed = None if system.name == "peer" else 0.2, {query.id: 1.0 for query in answered}
        return Measured(Run(system.name, rows, threshold=threshold, elapsed=elapsed), 1, None, 0.5)

    monkeypatch.setattr(comparison, "measure", measure)
    monkeypatch.setattr(comparison, "write_evaluation", lambda *arguments: None)
    systems = [
        Ours("fused", None),
        Ours("picture", None, copied="picture"),
        Ours("peer", None, copied="sound"),
    ]
    table = comparison.compare([accuracy.load("trecvid", folder)], systems, folder, Workplace(folder), folder)
    rows = table.splitlines()[2:5]
    assert [row.removeprefix("| trecvid | ").removesuffix(" | - | 30.00 |") for row in rows] == [
        "fused | 4 | 0 | 3 | 2 | 1.5 | 0: 0.0% (0.0-70.8) | 1 | 1: 33.3% (0.8-90.6) | 0.833",
        "picture | 3 | 1 | 2 | 2 | 1.5 | 0: 0.0% (0.0-84.2) | 1 | 1: 50.0% (1.3-98.7) | 0.750",
        "peer | 4 | - | 2 | 1 | 1.0 | - | - | 0: 0.0% (0.0-84.2) | 1.000",
    ]
    assert (folder / "table.md").read_text() == table


def test_in_the_family_each_a_query_has_no_copy_and_its_source_is_hidden(folder):
    each = accuracy.load("each", folder)
    assert each.truth.copies == []
    assert [query.hidden for query in each.queries] == [{"r"}, {"r"}, {"r"}, set()]
