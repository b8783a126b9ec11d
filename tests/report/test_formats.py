import json
from dataclasses import replace

import pytest

from cbcd.core.results import Copy, QueryResult
from cbcd.core.settings import Settings
from cbcd.report.formats import format_results
from cbcd.report.words import changes, clock

COPY = Copy("q.mp4", "sure.mp4", 0, 10, 3595, 3605, 0.999, ("local",), region=(0, 0, 1, 0, 1, 1, 0, 1))
RESULT = QueryResult(
    "q.mp4", "q.mp4", "ok", copies=[COPY], rejected=[replace(COPY, ref_id="weak", score=0.1)]
)


@pytest.mark.parametrize("style", ["table", "csv", "json", "trecvid"])
def test_rejected_candidates_are_listed_only_on_request(style):
    plain, full = (format_results([RESULT], style, Settings(), rejected=wish) for wish in (False, True))
    assert ("sure.mp4" in plain, "weak" in plain, "weak" in full) == (True, False, True)


def test_json_tells_a_blank_query_from_one_without_copies():
    text = format_results([QueryResult("q", "q", "blank", "black", seconds=5)], "json", Settings())
    (query,) = json.loads(text)["queries"]
    assert (query["status"], query["searchable_seconds"], query["copies"]) == ("blank", 0, [])


def test_clock_times_carry_over():
    assert [clock(seconds) for seconds in (0, 59.6, 3599.9, 400 * 3600)] == [
        *("0:00:00", "0:01:00", "1:00:00", "400:00:00")
    ]


def test_changes_are_told_in_brief():
    assert changes(COPY) == []
    inset = replace(
        COPY, copied="picture", mirrored=True, speed=1.25, region=(0.5, 0, 0, 0, 0, 0.5, 0.5, 0.5)
    )
    assert changes(inset) == ["picture only", "mirrored", "inset", "speed 1.25"]
    assert changes(replace(COPY, rotation=90, region=(-1, -1, 2, -1, 2, 2, -1, 2))) == [
        "turned 90 deg",
        "cropped",
    ]
