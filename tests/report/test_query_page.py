import base64
import os
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from cbcd import Copy, Index, QueryResult
from cbcd.report import cards
from cbcd.report.cards import make_cards
from cbcd.report.query import write_report
from tests.browser import inspect
from tests.engine.films import FPS, SONG, STORY, film, part, scene

MARKUP = '<img src=x onerror="alert(1)">{{ 7 }} 日本'
WHOLE, MIRRORED_INSET = (0, 0, 1, 0, 1, 1, 0, 1), (0.5, 0, 0, 0, 0, 0.5, 0.5, 0.5)
CLIP = Copy("clip.mp4", "episode1.mp4", 0, 5, 7, 12, 0.999, ("local",), "picture", region=WHOLE)


def pixels(still):
    content = np.frombuffer(base64.b64decode(still.uri.partition(",")[2]), np.uint8)
    return cv2.cvtColor(cv2.imdecode(content, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def likeness(first, second, *, grey=False):
    small = [cv2.resize(each, (32, 18), interpolation=cv2.INTER_AREA) for each in (first, second)]
    return np.corrcoef([(each.mean(2) if grey else each).ravel() for each in small])[0, 1]


def test_both_sides_show_the_start_middle_and_end_in_colour(films):
    (card,) = make_cards(Index(films.index), [CLIP], jobs=1)
    for side in (card.query, card.ref):
        for (_, still), second in zip(side.stills, (3.3, 5.5, 7.7), strict=True):
            assert likeness(pixels(still), scene(STORY)[0][round(second * FPS)]) > 0.97
    assert [time for time, _ in card.ref.stills] == ["0:00:07", "0:00:10", "0:00:12"]


def test_the_outlines_mark_what_both_frames_show(films):
    zoomed = replace(CLIP, region=(0, 0, 2, 0, 2, 2, 0, 2))
    inset, crop = make_cards(Index(films.index), [replace(CLIP, region=MIRRORED_INSET), zoomed], jobs=1)
    extents = [np.max(side.outline, axis=0) for side in (inset.query, inset.ref, crop.query, crop.ref)]
    np.testing.assert_allclose(extents, [[0.5, 0.5], [1, 1], [1, 1], [0.5, 0.5]], atol=1e-5)


def test_copied_sound_is_shown_as_spectrograms_that_agree(films):
    song = Copy("song", "dance.mp4", 0, 6, 0, 6, 1, ("audio",), "sound")
    (card,) = make_cards(Index(films.index), [song], [QueryResult("song", str(films.song), "ok")], jobs=1)
    ours, theirs = ([pixels(still) for _, still in side.stills] for side in (card.query, card.ref))
    fits = np.array([[likeness(one, other) for other in theirs] for one in ours])
    assert fits.argmax(1).tolist() == [0, 1, 2]
    assert fits.diagonal().min() > 0.95


@pytest.mark.parametrize(
    ("mishap", "note"),
    [
        (os.remove, "the file is gone, so"),
        (lambda path: film(path, part(SONG, 0, 3)), "the file has changed since it was indexed, so"),
        (os.utime, ""),
    ],
)
def test_thumbnails_stand_in_for_a_reference_that_is_not_the_same(films, tmp_path, mishap, note):
    index = Index(tmp_path / "index", modalities="global", jobs=1)
    index.add(shutil.copy(films.archive / "clip.mp4", tmp_path))
    mishap(tmp_path / "clip.mp4")
    (card,) = make_cards(index, [replace(CLIP, ref_id="clip.mp4", ref_start=0, ref_end=4)], jobs=1)
    still = card.ref.stills[1][1]
    assert still.note.partition(" this")[0] == note
    assert likeness(pixels(still), scene(STORY)[0][5 * FPS], grey=True) > 0.95


def test_only_the_surest_copies_of_very_many_get_pictures(films, monkeypatch):
    monkeypatch.setattr(cards, "MOST_PICTURED", 1)
    made = make_cards(Index(films.index), [replace(CLIP, score=0.95), CLIP], jobs=1)
    assert [len(card.ref.stills) for card in made] == [0, 3]


def test_the_page_shows_each_outcome_and_names_as_text(films, tmp_path):
    broken, clip = os.fsdecode(b"\xff\x1b.mp4"), str(films.archive / "clip.mp4")
    copy = replace(CLIP, query_id=MARKUP, mirrored=True, region=MIRRORED_INSET)
    weak = replace(copy, ref_id=f"removed {MARKUP}", score=0.2)
    results = [
        QueryResult(MARKUP, clip, "ok", seconds=10, copies=[copy], rejected=[weak]),
        QueryResult("clip.mp4", str(tmp_path / "gone.mp4"), "partial", "cut short", copies=[CLIP]),
        QueryResult(broken, MARKUP, "failed", MARKUP),
        QueryResult("black", clip, "blank", "nothing to search for", seconds=5),
    ]
    write_report(tmp_path / "page.html", Index(films.index), results, rejected=True, jobs=1)
    seen = inspect(
        tmp_path / "page.html",
        """{
            queries: texts("h2 .name"), notes: texts(".note, .why"), rejected: texts(".rejected .name"),
            changes: texts("#query-1 .card:not(.rejected) .change"), voters: texts("#query-2 span.voter"),
            bar: all(".track i")[0].style.width, outlined: all(".still polygon").length,
            absent: all(".absent").length, injected: all("img").length,
            spills: page.documentElement.scrollWidth > page.documentElement.clientWidth,
        }""",
    )
    assert seen == {
        "queries": [MARKUP, "clip.mp4", "\\udcff\\x1b.mp4", "black"],
        "notes": [
            *("Partial: cut short", "Query: the file is gone."),
            *(f"Failed: {MARKUP}", "Blank: nothing to search for"),
        ],
        "rejected": [MARKUP, f"removed {MARKUP}"],
        "changes": ["picture only", "mirrored", "inset"],
        "voters": ["local"],
        "bar": "50%",
        "outlined": 9,
        "absent": 3,
        "injected": 0,
        "spills": False,
    }


def test_a_thousand_queries_make_a_small_page_that_can_be_filtered(films, tmp_path):
    path, results = str(films.archive / "clip.mp4"), []
    for number in range(1000):
        copy = replace(CLIP, query_id=str(number), speed=1.25 if number == 7 else 1)
        results.append(QueryResult(str(number), path, "ok", seconds=5, copies=[copy] * (number % 100 > 0)))
    write_report(tmp_path / "page.html", Index(films.index), results, jobs=1)
    assert (tmp_path / "page.html").stat().st_size < 30e6
    shown = inspect(
        tmp_path / "page.html",
        """Object.fromEntries(all(".filters label").map(label => (label.click(), [
            label.textContent, all(".query").filter(query => query.checkVisibility()).length
        ])))""",
    )
    assert shown == {
        "all (1000)": 1000,
        "with copies (990)": 990,
        "no copy (10)": 10,
        "picture only (990)": 990,
        "speed (1)": 1,
    }
