from collections import Counter
from pathlib import Path

import pytest

from cbcd.core.errors import UsageError
from cbcd.edits.families import FAMILIES, Design
from cbcd.edits.sources import Source


def source(name, seconds, *, picture=True, sound=True):
    return Source(Path(name), name, seconds, picture, sound)


REFERENCES = [source("long", 3600), *(source(f"clip{number}", 10) for number in range(7))]


def chosen(recipes):
    return Counter(sources[0].id for recipe in recipes for sources in recipe.references)


def test_the_default_set_is_2010s_eight_by_seven_in_three_equal_types():
    recipes = Design().recipes(REFERENCES)
    pairs = Counter((recipe.transform, sound) for recipe in recipes for sound in recipe.sounds)
    assert pairs == {(f"T{t}", f"A{a}"): 12 for t in (1, 2, 3, 4, 5, 6, 8, 10) for a in range(1, 8)}
    types = Counter((bool(recipe.references), recipe.embedded) for recipe in recipes)
    assert types == {(True, False): 32, (True, True): 32, (False, False): 32}


def test_references_are_used_evenly_whatever_their_length():
    assert chosen(Design().recipes(REFERENCES)) == {reference.id: 8 for reference in REFERENCES}


def test_one_sound_in_turn_reaches_every_query_type():
    recipes = Design(sounds=["A1", "A2", "A5"], one_sound=True).recipes(REFERENCES)
    assert len({(recipe.sounds, bool(recipe.references), recipe.embedded) for recipe in recipes}) == 9


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_has_queries_without_a_copy(family):
    assert {bool(recipe.references) for recipe in Design(family).recipes(REFERENCES)} == {True, False}


def test_each_uses_every_reference_once():
    assert chosen(Design("each").recipes(REFERENCES)) == {reference.id: 1 for reference in REFERENCES}


def test_half_of_the_reframed_copies_lose_their_sound():
    recipes = Design("reupload", edits=["mirror"]).recipes(REFERENCES)
    assert Counter(r.treatment.sound for r in recipes if r.references) == {"kept": 4, "replaced": 4}


@pytest.mark.parametrize(("edit", "expected"), [("muted", "silent"), ("sound-only", "song")])
def test_a_reference_needs_the_length_and_the_track_that_the_edit_keeps(edit, expected):
    references = [source("silent", 9, sound=False), source("song", 9, picture=False), source("brief", 1)]
    assert set(chosen(Design("reupload", edits=[edit]).recipes(references))) == {expected}
    with pytest.raises(UsageError, match=f"no reference is long enough for {edit}"):
        Design("reupload", edits=[edit]).recipes(references[2:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "easy"}, "'easy'"),
        ({"edits": ["zoom"]}, "'zoom'.*T1, T2"),
        ({"sounds": ["A9"]}, "'A9'"),
        ({"types": ["both"]}, "'both'"),
        ({"family": "hard", "sounds": ["A1"]}, "no sound edits"),
        ({"count": 0}, "count"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_wrong_design_says_what_is_wrong(options, message):
    with pytest.raises(UsageError, match=message):
        Design(**options)
