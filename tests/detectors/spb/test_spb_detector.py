import cv2
import numpy as np
import pytest

from cbcd.core.chunk import Chunk, Window
from cbcd.core.geometry import WHOLE, project
from cbcd.core.model import PACKAGED
from cbcd.core.settings import Settings
from cbcd.detectors import load_detector
from cbcd.edits.picture import edit_picture
from cbcd.edits.synthetic import picture
from cbcd.media.read import read_chunks
from cbcd.store.memory import collect

CLAIM = 20
"""A score that unrelated footage doesn't reach."""


def grey(seed, seconds, fps=10):
    return np.ascontiguousarray(picture(seed, seconds, fps=fps, size=(160, 90))[..., 1])


def chunk_of(*parts):
    frames = np.concatenate(parts)
    return Chunk(0, len(frames) / 10, frames)


def detector(**changes):
    return load_detector("spb", PACKAGED, Settings().with_config({"spb": changes}))


def search(query, refs, windows=(), **changes):
    spb = detector(**changes)
    collection = collect({str(n): [spb.fingerprint(chunk_of(frames))] for n, frames in enumerate(refs)})
    return spb.search(query, windows, collection)


@pytest.fixture(scope="module")
def refs():
    return [grey(seed, 20) for seed in range(3)]


@pytest.fixture(scope="module")
def filler():
    return grey(9, 20)


@pytest.mark.parametrize("bits", [16, 32])
@pytest.mark.parametrize("feature", ["cgo", "bml", "both"])
def test_a_short_edited_copy_is_found_and_placed(refs, filler, feature, bits):
    copy = edit_picture(refs[1][83:123], "gamma", "compression", rng=np.random.default_rng(0), fps=10).frames
    best = search(chunk_of(filler[:120], copy, filler[120:]), refs, feature=feature, bits=bits).candidates[0]
    assert (best.ref, best.speed, best.offset) == (1, 1, pytest.approx(8.3 - 12, abs=0.11))
    assert best.score > CLAIM
    assert best.frame_scores[125:155].mean() > 0.4
    assert best.frame_scores[120:160].sum() > 0.6 * best.frame_scores.sum()


def test_unrelated_footage_scores_low(refs, filler):
    assert all(found.score < CLAIM / 2 for found in search(chunk_of(filler), refs).candidates)


@pytest.mark.parametrize("speed", [0.8, 1.1, 1.25])
def test_speed_is_measured(refs, speed):
    best = search(chunk_of(grey(2, 18, fps=10 / speed)[30:]), refs).candidates[0]
    assert (best.ref, best.speed) == (2, pytest.approx(speed, rel=0.015))
    assert best.speed * 6 + best.offset == pytest.approx(9 * speed, abs=0.15)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("edits", [("mirror",), ("quarter-turn",), ("inset",), ("mirror", "camcording")])
def test_a_candidate_has_the_geometry_of_its_view(refs, edits, seed):
    edited = edit_picture(refs[0][50:110], *edits, rng=np.random.default_rng(seed), fps=10)
    upright = edit_picture(refs[0][:1], edits[-1], rng=np.random.default_rng(seed), fps=10).geometry
    windows = [Window(20, 80, upright)] if edits[-1] in ("inset", "camcording") else []
    best = search(chunk_of(edited.frames[:20] * 0, edited.frames), refs, windows).candidates[0]
    assert (best.ref, best.offset + 5 * best.speed) == (0, pytest.approx(8, abs=0.2))
    np.testing.assert_allclose(project(best.geometry), project(edited.geometry), atol=0.01)
    assert not best.frame_scores[:20].any()


def test_each_reference_with_the_footage_and_each_use_of_it_is_a_candidate(refs, filler):
    found = search(chunk_of(refs[0][40:90], filler[:80], refs[0][40:90]), [refs[0], refs[0][20:]]).candidates
    assert {(c.ref, round(c.offset)) for c in found[:4]} == {(0, 4), (0, -9), (1, 2), (1, -11)}


def test_dropped_frames_spoil_no_code(refs):
    copy = refs[0][30:130].copy()
    copy[::6] = 0
    best = search(chunk_of(copy), refs).candidates[0]
    assert best.score > 3 * CLAIM
    assert (best.geometry == WHOLE).all()


@pytest.mark.parametrize("kind", ["black", "white", "fade", "static"])
def test_blank_stretches_match_nothing(kind):
    static = np.random.default_rng(0).normal(128, 25, (50, 90, 160))
    levels = {"black": 0, "white": 255, "fade": 5 * np.arange(50)[:, None, None], "static": static}[kind]
    blank = np.broadcast_to(levels, static.shape).astype(np.uint8)
    findings = search(chunk_of(blank), [blank])
    assert not findings.candidates
    assert not findings.searchable.any()


def test_frozen_pictures_match_only_themselves_and_gain_nothing_by_lasting(refs, filler):
    frozen = [np.repeat(frames[:1], 400, axis=0) for frames in refs]
    assert all(c.score < CLAIM / 2 for c in search(chunk_of(filler[[0] * 400]), frozen).candidates)
    short, long = (search(chunk_of(frozen[1][:steps]), frozen).candidates[0] for steps in (80, 400))
    assert short.ref == long.ref == 1
    assert CLAIM < short.score <= long.score < 1.1 * short.score


def test_motion_tells_another_take_from_a_copy(refs):
    def take(seed):
        frames = refs[0][[0] * 100]
        walk = np.random.default_rng(seed).normal(0, 2, (100, 2)).cumsum(axis=0) + np.array([80, 45])
        for frame, place in zip(frames, walk.astype(int).tolist(), strict=True):
            cv2.circle(frame, place, 7, 255, -1)
        return frames

    def other_take_over_copy(motion):
        found = search(chunk_of(take(1)), [take(1), take(2)], motion=motion).candidates
        return max(c.score for c in found if c.ref == 1) / found[0].score

    assert other_take_over_copy(motion=True) < 0.15 < 0.7 < other_take_over_copy(motion=False)


def test_codes_do_not_depend_on_where_chunks_are_cut(refs):
    spb = detector()
    chunks = [chunk_of(refs[0]), Chunk(0, 8, refs[0][:100]), Chunk(8, 12, refs[0][80:])]
    whole, *parts = (spb.fingerprint(chunk).sequences["spb_codes"] for chunk in chunks)
    np.testing.assert_array_equal(whole, np.concatenate(parts))


def test_clips_of_under_a_second_no_picture_and_no_references_are_ordinary(refs):
    assert search(chunk_of(refs[1][:6]), [refs[0], refs[1][:6]]).candidates[0].ref == 1
    assert not search(chunk_of(refs[0]), []).candidates
    sound = Chunk(0, 1, refs[0][:0], (np.zeros(10_000, np.float32),))
    assert not detector().fingerprint(sound).sequences
    assert search(sound, refs).searchable.tolist() == [False] * 10


def test_real_takes_from_one_tripod_score_under_a_reencoded_copy(shared):
    def read(name):
        return next(iter(read_chunks(shared / "footage" / name, seconds=40, overlap=0, sound=False))).frames

    takes = [read(f"reference/drill_{number}.mp4") for number in (267, 269, 272)]
    copy = edit_picture(takes[1][30:130], "T4", rng=np.random.default_rng(0), fps=10).frames
    best = search(chunk_of(copy), takes).candidates[0]
    assert best.ref == 1
    assert search(chunk_of(read("other/drill_273.mp4")), takes).candidates[0].score < CLAIM < best.score
