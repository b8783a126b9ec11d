from itertools import combinations

import numpy as np
import pytest

from cbcd import Copy, Index, QueryResult
from cbcd.core.chunk import Chunk
from cbcd.core.results import Match
from cbcd.core.timeline import FPS, SAMPLE_RATE
from cbcd.edits import synthetic
from cbcd.engine import deduping
from cbcd.engine.jobs import Gap
from cbcd.engine.lending import Lending
from tests.engine.recordings import RATE, write_wav

WHOLE, INSET = (0, 0, 1, 0, 1, 1, 0, 1), (0, 0, 0.5, 0, 0.5, 0.5, 0, 0.5)
EPISODES, INTRO = 9, 5


def match(ref, offset=0.0, speed=1.0, region=WHOLE, score=1.0):
    """Of the lender's seconds 10 to 20."""
    return Match(ref, 10, 20, offset, speed, {}, {"score": score}, region=region)


def judge(matches):
    return [Copy("", each.ref_id, 0, 0, 0, 0, each.evidence["score"]) for each in matches]


def search(lending, name, *matches):
    """The gaps of that video, and the matches that it borrows."""
    gaps = lending.start(name)
    return gaps, lending.finish(QueryResult(name, "", "ok", copies=judge(matches), matches=list(matches)))


def test_a_borrowed_match_lies_on_the_timelines_of_its_two_videos():
    lending = Lending(judge)
    search(lending, "lender", match("a", 5, 0.8), match("b", 100, 1.25), *map(match, "cde"))
    assert search(lending, "a") == ((Gap((13, 21), picture=True),), [])
    gaps, (borrowed,) = search(lending, "b")
    ends = borrowed.query_start, borrowed.query_end
    assert (gaps[0].span, borrowed.ref_id, ends) == ((112.5, 125), "a", (112.5, 125))
    assert [borrowed.speed * time + borrowed.offset for time in ends] == pytest.approx([13, 21])


def test_a_stretch_that_few_videos_share_is_searched_by_each():
    lending = Lending(judge)
    search(lending, "lender", *map(match, "abcd"))
    assert search(lending, "a") == ((), [])


def test_what_the_lender_shares_with_one_video_alone_is_not_passed_on():
    """It shows an inset, has a doubtful lookalike, and a voice over the crowd's pictures."""
    odd = match("inset", region=INSET), match("lookalike", score=0.95), match("voice", region=())
    search(lending := Lending(judge), "lender", *odd, *map(match, "abcde"))
    assert [search(lending, each.ref_id) for each in odd] == [((), [])] * 3
    assert search(lending, "a")[1] == []


def test_a_video_that_the_first_lender_missed_borrows_from_the_second():
    lending = Lending(judge)
    search(lending, "first", *map(match, "abcde"))
    search(lending, "second", *map(match, "abcdex"))
    assert {each.ref_id for each in search(lending, "x")[1]} == set("abcde")


@pytest.mark.parametrize("picture", [True, False])
def test_a_gap_blanks_its_part_of_one_track(picture):
    chunk = Chunk(40, 3, np.ones((3 * FPS, 2, 2), np.uint8), (np.ones(3 * SAMPLE_RATE, np.float32),))
    blanked = chunk.blanked(30, 41, picture=picture).blanked(0, 39, picture=not picture)
    seconds = [array.reshape(3, -1).mean(1).tolist() for array in (blanked.frames, *blanked.sounds)]
    assert (seconds[not picture], seconds[picture], chunk.frames.all()) == ([0, 1, 1], [1, 1, 1], True)


def test_a_gap_also_takes_the_pictures_between_its_frames():
    chunk = Chunk(40, 3, np.ones((3 * FPS, 2, 2), np.uint8), between=dict.fromkeys((29, 31, 59, 61)))
    assert list(chunk.blanked(41, 42, picture=True).between) == [29, 61]


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Episode n has the intro from second n. The last is gone, and the one before it has a twin."""
    root, intro = tmp_path_factory.mktemp("series"), synthetic.speech(1, INTRO, sample_rate=RATE)
    write_wav(root / "intro.wav", intro)
    for number in range(EPISODES):
        sound = np.insert(synthetic.speech(20 + number, 12, sample_rate=RATE), number * RATE, intro)
        write_wav(root / "files" / f"{number}.wav", sound)
        if number == EPISODES - 2:
            write_wav(root / "files" / f"{number}-twin.wav", sound / 2)
    Index(root / "index", modalities="audio", jobs=1).add(root / "files")
    (root / "files" / f"{EPISODES - 1}.wav").unlink()
    return root


@pytest.fixture
def verified(monkeypatch):
    """For each file that is searched, how many videos it is found to share something with."""
    counts, search_queries = [], deduping.search_queries

    def counting(*arguments):
        for result in search_queries(*arguments):
            counts.append(len({each.ref_id for each in result.copies}))
            yield result

    monkeypatch.setattr(deduping, "search_queries", counting)
    return counts


def test_every_pair_of_a_series_is_told_once_though_few_are_verified(series, verified):
    index, steps = Index(series / "index", jobs=1), []
    copies = index.dedupe(progress=lambda done, total: steps.append(done / total)).copies
    ids = [video.id for video in index.videos()]
    assert sorted(tuple(sorted((c.query_id, c.ref_id))) for c in copies) == list(combinations(ids, 2))
    for copy in copies:
        ours, theirs = int(copy.query_id[0]), int(copy.ref_id[0])
        expected = [0, 17, 0, 17] if ours == theirs else [ours, ours + INTRO, theirs, theirs + INTRO]
        times = [copy.query_start, copy.query_end, copy.ref_start, copy.ref_end]
        assert times == pytest.approx(expected, abs=0.7), copy
    assert sum(count >= EPISODES for count in verified) == 2
    assert (steps == sorted(steps), steps[-1]) == (True, 1)


def test_an_ignored_intro_is_verified_only_in_the_search_of_its_clip(series, verified, monkeypatch):
    monkeypatch.setattr("cbcd.engine.searching.cut_ignored", lambda matches, *_: matches)
    copies = Index(series / "index", jobs=1).dedupe(ignore=series / "intro.wav").copies
    assert {(copy.query_id, copy.ref_id) for copy in copies} == {("7-twin.wav", "7.wav")}
    assert [count >= EPISODES for count in verified] == [True] + [False] * EPISODES
