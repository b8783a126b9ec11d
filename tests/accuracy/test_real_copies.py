"""Copies that other people made, among all the real references, with the default settings."""

import csv

import pytest

import cbcd


@pytest.fixture(scope="module")
def index(shared, tmp_path_factory):
    with cbcd.Index(tmp_path_factory.mktemp("real") / "index") as index:
        index.add([shared / "footage" / "reference", shared / "real-copies" / "reference"])
        yield index


def test_every_answer_is_right(shared, index):
    with (shared / "real-copies" / "answers.csv").open(newline="") as file:
        answers = {row["query"]: {row["copy_of"]} - {""} for row in csv.DictReader(file)}
    found = {result.query_id: result.copies for result in index.search(shared / "real-copies" / "query")}
    assert {name: {copy.ref_id for copy in copies} for name, copies in found.items()} == answers
    (trimmed,) = found["chair-19-sd-bar.mp4"]
    assert trimmed.ref_start - trimmed.query_start == pytest.approx(3.7, abs=0.15)
    assert len(found["v2s.mov"]) == 2


def test_other_footage_copies_nothing_but_the_file_that_both_folders_took_from_one_source(shared, index):
    rows = [copy for result in index.search(shared / "footage" / "other") for copy in result.copies]
    assert [(copy.query_id, copy.ref_id) for copy in rows] == [("mmaction_634.mp4", "armwrestle.mp4")]


@pytest.mark.parametrize("name", ["chromecast_207.mp4", "chromecast_208.mp4"])
def test_a_shared_end_card_is_found(shared, index, name):
    copies = index.query(shared / "footage" / "overlapping" / name)
    assert {copy.ref_id for copy in copies} == {"chromecast_206.mp4"}


@pytest.mark.parametrize("name", ["chromecast_207.mp4", "chromecast_208.mp4"])
def test_a_shared_end_card_is_no_copy_of_the_advert_before_it(shared, index, name):
    (result,) = index.search(shared / "footage" / "overlapping" / name)
    likely = [copy for copy in result.copies + result.rejected if copy.score > 0.5]
    assert min(copy.query_start for copy in likely) >= 8  # A tenth of a second before the first shared shot.


def test_other_takes_of_one_pan_are_no_copies(shared, index):
    paths = [shared / "footage" / "reference" / f"drill_{number}.mp4" for number in (227, 229, 231, 232)]
    queries = [cbcd.QueryFiles(path.name, path, hidden=frozenset([path.name])) for path in paths]
    assert [copy for result in index.search(queries) for copy in result.copies] == []


def test_a_clip_that_opens_with_the_end_of_another_shares_just_that(shared, index):
    (copy,) = index.query(shared / "footage" / "overlapping" / "drill_228.mp4")
    assert copy.ref_id == "drill_227.mp4"
    assert (copy.query_start, copy.query_end, copy.ref_end) == pytest.approx((0, 2.5, 38.3), abs=0.6)
