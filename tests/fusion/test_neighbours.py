from dataclasses import replace

import pytest

from cbcd.core.results import Match
from cbcd.fusion.neighbours import within_reference

WHOLE, CORNER = (0, 0, 1, 0, 1, 1, 0, 1), (0, 0, 0.4, 0, 0.4, 0.4, 0, 0.4)


def picture(start, stop, offset, cuts, region=WHOLE):
    evidence = {"change": 0.7, "cut_first": cuts[0], "cut_ends": sum(cuts), "ref_seconds": 30}
    return Match("a", start, stop, offset, 1.0, {}, evidence, region=region)


LEADER, REPLAY = picture(2, 6, 10, (0, 1)), picture(0, 1.9, 23, (1, 0))


def offsets(*scored):
    return {match.offset for _, match in within_reference(list(scored))}


@pytest.mark.parametrize("pair", [(LEADER, REPLAY), (picture(0, 4, 10, (1, 0)), picture(4, 6, 23, (0, 1)))])
def test_a_doubtful_piece_that_no_cut_sets_apart_joins_its_neighbours_line(pair):
    assert offsets((7, pair[0]), (4, pair[1])) == {10}


@pytest.mark.parametrize(
    "others",
    [
        [(4, picture(0, 1.9, 23, (1, 1)))],
        [(4, picture(0, 1, 23, (1, 0)))],
        [(4, replace(REPLAY, region=CORNER))],
        [(6.5, REPLAY)],
        [(4, REPLAY), (3, Match("a", 0, 2, 23.1, 1.0, {}, {}))],
    ],
    ids=["cut", "apart", "elsewhere in the frame", "sure", "heard"],
)
def test_a_real_jump_stays(others):
    assert offsets((7, LEADER), *others) >= {10, 23}


def test_no_piece_is_moved_beyond_either_end_of_the_reference():
    assert offsets((7, replace(LEADER, offset=-2)), (4, REPLAY)) == {-2, 23}
    assert offsets((7, picture(0, 4, 25, (1, 0))), (4, picture(4, 6, 3, (0, 1)))) == {25, 3}


def test_pictures_that_were_not_verified_stay_as_they_are():
    assert offsets((7, replace(LEADER, evidence={})), (4, replace(REPLAY, evidence={}))) == {10, 23}
