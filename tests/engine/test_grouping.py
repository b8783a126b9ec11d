from dataclasses import astuple, replace
from itertools import combinations

import numpy as np
import pytest

from cbcd.core.geometry import MIRROR, QUARTER_TURN, box, orientation, project
from cbcd.core.results import Copy, Match, QueryResult
from cbcd.engine.grouping import group
from cbcd.engine.pairing import Finding, findings_of, pair_up, turned_round
from cbcd.store.catalogue import Video


def shared(query, ref, query_start, ref_start, seconds, copied="both"):
    times = (query_start, query_start + seconds, ref_start, ref_start + seconds)
    return Finding(Copy(query, ref, *times, score=1.0, copied=copied), float(copied != "sound"))


def groups(lengths, *findings):
    videos = {name: Video(name, name, "", "", 0, "", name, seconds) for name, seconds in lengths.items()}
    return group(pair_up(findings, videos), videos)


def outline(found):
    return [(each.relation, "".join(member.id for member in each.members)) for each in found]


def test_both_directions_make_one_row_and_what_only_one_found_is_kept():
    findings = shared("a", "b", 0, 50, 10), shared("b", "a", 50.1, 0.1, 10), shared("b", "a", 80, 0, 10)
    (only,) = groups({"a": 20, "b": 100}, *findings)
    assert [astuple(copy)[:6] for copy in only.copies] == [
        ("a", "b", 0, 10, 50, 60),
        ("a", "b", 0, 10, 80, 90),
    ]
    assert {(copy.query_share, copy.ref_share) for copy in only.copies} == {(0.5, 0.2)}


def test_of_two_accounts_of_one_copy_the_one_that_saw_more_pictures_counts():
    findings = shared("a", "b", 0, 0, 10)._replace(seen=0.7), shared("b", "a", 0, 0, 10)
    assert outline(groups({"a": 10, "b": 10}, *findings)) == [("duplicate", "ab")]


def test_the_intro_and_the_credits_of_a_series_are_two_common_stretches():
    findings = [shared(*two, at, at, 30) for two in combinations("abcd", 2) for at in (0, 570)]
    found = groups(dict.fromkeys("abcd", 600), *findings)
    assert outline(found) == [("common", "abcd")] * 2
    assert [(len(each.copies), each.members[0].spans) for each in found] == [
        (6, [(0, 30)]),
        (6, [(570, 600)]),
    ]


def test_an_indexed_advert_joins_the_recordings_that_hold_it():
    places = {"x": 0, "a": 100, "b": 200, "c": 300}
    findings = [shared(one, other, places[one], places[other], 20) for one, other in combinations(places, 2)]
    assert outline(groups({"x": 20, "a": 600, "b": 600, "c": 600}, *findings)) == [("common", "abcx")]


def test_a_scene_in_three_encodings_of_one_film_is_not_common():
    findings = [shared(*two, 0, 0, 600) for two in combinations("abc", 2)]
    findings += [shared("x", film, 0, 100, 20) for film in "abc"]
    found = groups({"x": 20, "a": 600, "b": 600, "c": 600}, *findings)
    assert outline(found) == [("duplicate", "abc"), ("contained", "abcx")]


@pytest.mark.parametrize(("seen", "relation"), [(5, "sound"), (60, "overlap"), (95, "duplicate")])
def test_one_sound_track_makes_no_duplicate_unless_the_pictures_match_too(seen, relation):
    copy = shared("a", "b", 0, 0, 100).copy
    picture = Match("b", 0, seen, 0, 1, {}, {}, region=(0, 0, 1, 0, 1, 1, 0, 1))
    findings = findings_of(QueryResult("a", "a", "ok", copies=[copy], matches=[picture]))
    assert outline(groups({"a": 100, "b": 100}, *findings)) == [(relation, "ab")]


@pytest.mark.parametrize("change", [QUARTER_TURN, QUARTER_TURN @ MIRROR, [[1, 0, 0], [0, 1, 0], [0.1, 0, 1]]])
def test_a_copy_turned_round_has_the_inverse_geometry(change):
    def placed(copy, geometry):
        mirrored, rotation = orientation(geometry, 1)
        return replace(copy, mirrored=mirrored, rotation=rotation, region=tuple(project(geometry).ravel()))

    geometry = box(0.2, 0.1, 0.7, 0.6) @ change
    back = turned_round(placed(Copy("a", "b", 0, 8, 5, 15, 1.0, speed=1.25), geometry))
    expected = placed(Copy("b", "a", 5, 15, 0, 8, 1.0), np.linalg.inv(geometry))
    assert (astuple(back)[:6], back.mirrored, back.speed) == (astuple(expected)[:6], expected.mirrored, 0.8)
    assert back.rotation == pytest.approx(expected.rotation, abs=6)
    assert back.region == pytest.approx(expected.region, abs=1e-3)
