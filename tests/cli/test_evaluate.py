import json
import os

import pytest

from cbcd.cli.app import main
from cbcd.core.cells import escape_cell

HEADER = "query_id,ref_id,query_start,query_end,ref_start,ref_end"
ODD = os.fsdecode(b"=[red]\xff\x1b")


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    truth = (
        f"{HEADER},transform,query_seconds\n{escape_cell(ODD)},r,0,10,5,15,[b]\x1b,1800\nnone,,,,,,T2,1800\n"
    )
    rows = [
        f"{escape_cell(ODD + '.mp4')},r.mp4,0,5,5,10,0.8",
        "none.mp4,r.mp4,0,1,0,1,0.6",
        "x,r.mp4,0,1,0,1,1",
    ]
    (tmp_path / "truth.csv").write_text(truth)
    (tmp_path / "results.csv").write_text("\n".join([f"{HEADER},score", *rows]))
    (tmp_path / "empty.run").write_text("I nothing\nP NOFA\nV 3\n")

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["evaluate", "truth.csv", *arguments, "--reference-hours", "400"])
        return stopped.value.code, *capsys.readouterr()

    return run


def test_json_has_the_overall_measures_and_unknown_queries_are_reported(evaluate):
    status, out, err = evaluate("results.csv", "--threshold", "0.5", "--format", "json")
    expected = {"min_ndcr": 0, "actual_ndcr": 0.5, "misses": 0, "false_alarms": 1, "f1": 2 / 3}
    assert {name: json.loads(out)["overall"][name] for name in expected} == pytest.approx(expected)
    assert (status, json.loads(out)["unknown_queries"]) == (0, ["x"])
    assert "the truth lacks these queries: 'x'" in err


def test_several_runs_are_compared_in_strict_json_and_one_page(evaluate, tmp_path):
    _, out, _ = evaluate("results.csv", "empty.run", "--format", "json", "--report", "page.html")
    runs = json.loads(out, parse_constant=pytest.fail)["runs"]
    assert [(run["run"], run["profile"]) for run in runs] == [("results", "balanced"), ("nothing", "nofa")]
    assert runs[1]["overall"]["min_ndcr_threshold"] is None
    assert "<h2>nothing</h2>" in (tmp_path / "page.html").read_text()


def test_the_table_shows_names_as_text(evaluate):
    _, out, _ = evaluate("results.csv", "--threshold", "0.5", "--balanced-cost", "2")
    assert "[b]\\x1b" in out
    assert "One false alarm adds 1.000 (BALANCED" in " ".join(out.split())


def test_a_missing_file_is_wrong_usage(evaluate):
    status, out, err = evaluate("absent.csv")
    assert (status, out) == (2, "")
    assert "can't read absent.csv" in err
