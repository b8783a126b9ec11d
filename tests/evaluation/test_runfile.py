import os

import pytest

from cbcd.core.errors import UsageError
from cbcd.core.results import Copy, QueryResult
from cbcd.evaluation.records import Run, Segment
from cbcd.evaluation.runfile import format_run, parse_run


def test_a_search_is_written_in_nists_field_order():
    found, doubtful = Copy("7", "v.mp4", 2, 5, 10, 13, 0.95), Copy("7", "w.mp4", 0, 1, 0, 1, 0.25)
    outcome = QueryResult("7", "7.mp4", "ok", elapsed=1.5, copies=[found], rejected=[doubtful])
    lines = format_run(Run.of("mine", [outcome], profile="nofa", threshold=0.9)).splitlines()
    assert lines[:3] == ["I mine", "P NOFA", "V 0.9"]
    assert [line[0] for line in lines[3:6]] == ["S", "C", "M"]
    assert lines[6:] == [
        "T 7 1.500",
        "R 7 v.mp4 10.000 13.000 0.95 2.000",
        "R 7 w.mp4 0.000 1.000 0.25 0.000",
    ]


@pytest.mark.parametrize(
    "name", ["a b.mp4", "a\nR b", "a\\u0020b", "a%20b", os.fsdecode(b"\xff.mp4"), "日本.mp4"]
)
def test_odd_names_and_exact_scores_come_back(name):
    run = Run(name, [Segment(name, name, 1, 3, 5, 7, 0.1 + 0.2)], "balanced", 0.3, {name: 2.0})
    assert parse_run(format_run(run).encode().decode(), "file") == run


def test_only_the_best_of_overlapping_rows_is_written():
    spans = [("r", 0, 10, 0.5), ("r", 8, 20, 0.9), ("r", 20, 30, 0.1), ("r", 0, 7, 0.2), ("s", 8, 20, 0.3)]
    run = Run("run", [Segment("q", ref, 0, 1, start, end, score) for ref, start, end, score in spans])
    assert sorted(row.score for row in parse_run(format_run(run), "file").results) == [0.1, 0.2, 0.3, 0.9]


@pytest.mark.parametrize(
    "line", ["R q v 1 2 0.5", "R q v 2 1 0.5 0", "R q v 1 2 nan 0", "P FAST", "V", "X 1"]
)
def test_a_wrong_record_is_named_by_its_line(line):
    with pytest.raises(UsageError, match="file, line 3"):
        parse_run(f"I run\n\n{line}\n", "file")
