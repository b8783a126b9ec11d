import os

import pytest

from cbcd.core.errors import UsageError
from cbcd.evaluation.records import Query, Run, Segment, Truth
from cbcd.evaluation.scoring import Rules, evaluate
from cbcd.report.evaluation import write_evaluation
from tests.browser import inspect

MARKUP = '<img src=x onerror="alert(1)">$\\x$ 日本'


def test_the_page_shows_every_error_as_text_with_its_link(tmp_path):
    broken = os.fsdecode(b"\xff\x1b.mp4")
    queries = {MARKUP: Query("T10+A1", 9), broken: Query(f"T2+{MARKUP}", 9), "none": Query("T2+A1", 9)}
    truth = Truth(queries, [Segment(MARKUP, "r", 0, 5, 0, 5), Segment(broken, "r", 0, 5, 0, 5)])
    results = [Segment(query, "r", 0, 5, 0, 5, 0.99) for query in (broken, "none", "stray")]
    runs = [Run(MARKUP, results, threshold=0.5, elapsed={"none": 1}), Run(broken, [])]
    evaluations = [evaluate(truth, run, Rules(1)) for run in runs]
    write_evaluation(
        tmp_path / "page.html", truth, evaluations, lambda _, trial: tmp_path / "why" / "a #1.html"
    )

    seen = inspect(
        tmp_path / "page.html",
        """{
            runs: texts(".overview tbody th"), misses: texts("#run-1 .misses a, #run-2 .misses a"),
            alarms: texts(".false-alarms a"), unknown: texts(".unknown li"),
            videos: texts("#run-1 .heat tbody th"),
            link: all(".misses a")[0].href, drawn: all("img").map(image => image.naturalWidth > 0),
            spills: page.documentElement.scrollWidth > page.documentElement.clientWidth,
        }""",
    )
    shown = "\\udcff\\x1b.mp4"
    assert seen == {
        "runs": [MARKUP, shown],
        "misses": [MARKUP, MARKUP, shown],
        "alarms": ["none"],
        "unknown": ["stray"],
        "videos": ["T2", "T10"],
        "link": (tmp_path / "why" / "a #1.html").as_uri(),
        "drawn": [True] * 6,
        "spills": False,
    }


def test_a_truth_with_no_copy_and_no_length_has_a_page_but_a_missing_folder_is_an_error(tmp_path):
    truth = Truth({"q": Query()}, [])
    evaluations = [evaluate(truth, Run("run", [Segment("q", "r", 0, 1, 0, 1)]), Rules(1))]
    write_evaluation(tmp_path / "page.html", truth, evaluations)
    assert "False alarms: 1" in (tmp_path / "page.html").read_text()
    with pytest.raises(UsageError, match="can't write"):
        write_evaluation(tmp_path / "absent" / "page.html", truth, evaluations)
