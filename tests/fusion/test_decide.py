"""Joining matches into copies, under a calibration whose log-odds are simply a number in the evidence."""

from dataclasses import replace

import numpy as np
import pytest

from cbcd.core.results import Match
from cbcd.core.settings import Settings
from cbcd.fusion.decide import decide

REGION = (0, 0, 1, 0, 1, 1, 0, 1)


def linear(kind, feature, bias):
    model = {"features": [feature], "weights": [1.0], "bias": bias, "index_seconds": 3600}
    model |= {"hidden_weights": np.empty((1, 0)), "hidden_bias": [], "output": []}
    return {f"{kind}_{name}": np.array(value) for name, value in model.items()}


CALIBRATION = linear("picture", "cut_ends", 0) | linear("sound", "nats", -5)


def picture(start, stop, offset, odds=8, ref="a", hours=1, **evidence):
    evidence |= {"similarity": 1, "cut_ends": odds, "index_seconds": 3600 * hours}
    return Match(ref, start, stop, offset, 1.0, {"local": 2.0}, evidence, region=REGION)


def sound(start, stop, offset, odds=8):
    return Match(
        "a", start, stop, offset, 1.0, {"audio": 2.0}, {"nats": np.exp(odds + 5) - 1, "index_seconds": 1}
    )


def rows(*matches, profile="balanced"):
    copies, _ = decide("q", matches, Settings(profile=profile), CALIBRATION)
    return [(c.query_start, c.query_end, c.ref_start, c.ref_end, c.copied) for c in copies]


def test_picture_and_sound_on_one_line_are_one_copy_with_the_sounds_timing():
    assert rows(picture(2, 10, 20.2), sound(1.8, 10.2, 20)) == [(2, 10, 22, 30, "both")]


def test_weak_picture_and_weak_sound_pass_together_and_not_alone():
    seen, heard = picture(0, 5, 3, odds=0.5), sound(0, 5, 3, odds=0.5)
    assert (rows(seen), rows(heard), len(rows(seen, heard))) == ([], [], 1)


def test_a_weak_remainder_in_the_next_chunk_carries_the_copy_on():
    assert rows(picture(10, 45, 5), picture(40, 52, 5.1, odds=-2)) == [(10, 52, 15, 57, "picture")]


def test_a_long_lapse_parts_a_copy_and_a_short_one_does_not():
    assert len(rows(picture(0, 5, 0), picture(7, 12, 0))) == 1
    assert len(rows(picture(0, 5, 0), picture(9, 12, 0))) == 2


def test_sound_alone_is_one_copy_across_a_pause_unless_the_picture_is_seen_to_stop_too():
    assert rows(sound(0, 5, 0), sound(13, 20, 0)) == [(0, 20, 0, 20, "sound")]
    assert len(rows(sound(0, 5, 0), picture(0, 5, 0), sound(13, 20, 0), picture(13, 20, 0))) == 2


def test_a_moment_comes_from_one_place_in_each_reference():
    found = rows(picture(0, 10, 50, odds=4), picture(0, 10, 20), picture(0, 10, 7, ref="b"))
    assert [row[2] for row in found] == [20, 7]


def test_a_doubtful_picture_yields_to_a_sure_one_from_another_reference_in_the_same_place():
    sure, doubtful = picture(0, 20, 0, odds=20), picture(5, 9, 40, odds=3, ref="b")
    inset = replace(doubtful, region=(0, 0, 0.3, 0, 0.3, 0.3, 0, 0.3))
    assert [len(rows(*matches)) for matches in ([doubtful], [sure, doubtful], [sure, inset])] == [1, 1, 2]
    assert len(rows(sure, picture(5, 9, 40, odds=7, ref="b"))) == 2


def test_a_still_takes_the_sounds_place_or_else_names_its_whole_stretch():
    still = picture(0, 5, 30, earlier=20.0, later=10.0)
    assert rows(still) == [(0, 5, 10, 45, "picture")]
    assert rows(still, sound(0, 5, 14)) == [(0, 5, 14, 19, "both")]


def test_a_larger_index_and_the_nofa_profile_ask_for_more():
    assert len(rows(picture(0, 5, 0, odds=3))) == 1
    assert rows(picture(0, 5, 0, odds=3, hours=400)) == []
    assert rows(picture(0, 5, 0, odds=3), profile="nofa") == []


def test_the_score_is_the_logistic_of_the_odds_and_the_rest_is_kept():
    copies, rejected = decide("q", [picture(0, 5, 0, odds=np.log(3))], Settings(), CALIBRATION)
    assert (copies, [copy.score for copy in rejected]) == ([], [pytest.approx(0.75)])


def test_a_slow_shot_whose_line_strays_stays_one_copy_unless_a_cut_parts_it():
    sure = picture(0, 5, 10)
    uncut, cut = (picture(5, 9, 9, odds=cuts, margin=0.05) for cuts in (0, 3))
    assert rows(sure, uncut) == [(0, 9, 10, 19, "picture")]
    assert rows(sure, cut) == [(0, 5, 10, 15, "picture"), (5, 9, 14, 18, "picture")]
    assert rows(sure, picture(5, 9, 9, odds=0, margin=0.5)) == [(0, 5, 10, 15, "picture")]


def test_a_lapse_may_be_longer_in_a_long_copy():
    assert rows(picture(0, 12, 0), picture(16, 20, 0)) == [(0, 20, 0, 20, "picture")]
    assert len(rows(picture(0, 30, 0), picture(36, 60, 0))) == 2


def test_a_shot_that_the_reference_shows_twice_is_named_from_the_first_time_to_the_last():
    first, second = picture(0, 4, 6, odds=8), picture(0, 4, 19, odds=9)
    assert rows(first, second) == [(0, 4, 6, 23, "picture")]
    assert rows(first, second, sound(0, 4, 6, odds=-0.5)) == [(0, 4, 6, 10, "both")]
    assert rows(second, sound(0, 4, 6)) == [(0, 4, 19, 23, "picture")]
