"""Kinds of copy that the default settings must find, on real footage."""

import gc
import weakref

import cv2
import numpy as np
import pytest

from cbcd import Index
from cbcd.core.candidates import Candidate
from cbcd.core.geometry import MIRROR, distance, project
from cbcd.core.timeline import FPS, SAMPLE_RATE
from cbcd.detectors.windows import find_windows
from cbcd.edits.picture import edit_picture
from cbcd.edits.sound import change_speed
from cbcd.fusion.consensus import Group
from cbcd.fusion.sweeping import Sweeper
from cbcd.fusion.textures import QueryFrames, RefTextures
from cbcd.media.read import read_clip
from cbcd.media.write import write_video
from cbcd.training import twins
from tests.accuracy.bench import SIZE, Bench, Video, assert_rows

EDITS = ("vertical", "borders", "screen", "zoom", "mirror", "rotation", "quarter-turn", "camcording", "inset")


@pytest.fixture(scope="module")
def dogs(clips):
    return Video.read(clips["dogs_long"], 100, 160)


@pytest.mark.parametrize("edit", EDITS)
def test_a_muted_edit_is_found_and_placed_in_the_frame(real, dogs, filler, edit):
    query, geometry = (
        (filler.cut(0, 3) + dogs.cut(11.3, 17.3) + filler.cut(20, 23))
        .muted()
        .edited(edit, "compression", other=filler.cut(30, 40))
    )
    (copy,) = copies = real.copies(query)
    assert_rows(copies, [("dogs_long", 3, 9, 111.3)])
    assert copy.copied == "picture"
    assert copy.mirrored == (edit in ("mirror", "zoom"))
    corners = project(geometry)
    assert np.abs(np.reshape(copy.region, (4, 2)) - corners).max() < 0.05 * max(1, np.ptp(corners))
    assert abs(abs(copy.rotation) - (90 if edit == "quarter-turn" else 0)) < (
        11 if edit in ("rotation", "camcording") else 2
    )


@pytest.mark.parametrize("heavy", ["camcording", "inset", "vertical", "zoom", "screen"])
def test_hard_copies_are_found_at_least_every_other_time(real, clips, filler, heavy):
    """Short and dubbed, under light edits, a heavy one and compression. docs/accuracy.md has the rate."""
    query = filler.cut(5, 8) + Video.read(clips["askany_290"], 2, 6).with_sound(filler.sound)
    edits, behind = ("gamma", "caption", heavy, "compression"), filler.cut(30, 40)
    found = [real.copies(query.edited(*edits, seed=seed, other=behind)[0]) for seed in range(4)]
    assert sum(map(bool, found)) >= 2
    for copies in filter(None, found):
        assert_rows(copies, [("askany_290", 3, 7, 2)], tolerance=0.35)


@pytest.mark.parametrize("speed", [0.8, 1.1, 1.25])
def test_the_picture_alone_tells_its_speed(real, clips, speed):
    (copy,) = real.copies(Video.read(clips["dogs_long"], 30, 50, speed=speed))
    assert (copy.ref_start, copy.ref_end, copy.speed) == pytest.approx((30, 50, speed), abs=0.25)
    assert copy.speed == pytest.approx(speed, abs=0.02)


@pytest.mark.parametrize("keep_pitch", [False, True])
def test_a_faster_copy_is_one_row_of_picture_and_sound(real, clips, keep_pitch):
    sound = Video.read(clips["vllama2_028"], 10, 28).sound
    sound = change_speed(sound, 1.2, sample_rate=SAMPLE_RATE, keep_pitch=keep_pitch)
    (copy,) = real.copies(Video.read(clips["vllama2_028"], 10, 28, speed=1.2).with_sound(sound))
    assert (copy.copied, copy.speed) == ("both", pytest.approx(1.2, abs=0.02))
    assert (copy.ref_start, copy.ref_end) == pytest.approx((10, 28), abs=0.3)


def test_a_small_dark_tilted_screen_in_a_room_is_found(real, dogs, filler):
    corners = np.float32([[150, 40], [262, 55], [258, 112], [148, 122]])
    warp = cv2.getPerspectiveTransform(np.float32(project(np.eye(3)) * SIZE), corners)
    room, noise = filler.frames[150], np.random.default_rng(0)
    frames = [
        cv2.warpPerspective(
            cv2.blur(f, (3, 3)) // 3, warp, SIZE, room.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )
        for f in dogs.cut(20, 30).frames
    ]
    query = Video.silent(np.clip(frames + noise.normal(0, 2, (len(frames), *room.shape)), 0, 255))
    assert_rows(real.copies(query), [("dogs_long", 0, 10, 120)])


@pytest.mark.parametrize("muted", [False, True])
class TestPieces:
    @staticmethod
    def check(real, query, muted, rows):
        assert_rows(real.copies(query.muted() if muted else query), rows)

    def test_a_cut_copy_is_a_row_for_each_piece(self, real, dogs, muted):
        rows = [("dogs_long", 0, 6, 100), ("dogs_long", 6, 12, 108)]
        self.check(real, dogs.cut(0, 6) + dogs.cut(8, 14), muted, rows)

    def test_an_insertion_parts_the_copy(self, real, dogs, filler, muted):
        rows = [("dogs_long", 0, 6, 100), ("dogs_long", 8, 14, 106)]
        self.check(real, dogs.cut(0, 6) + filler.cut(9, 11) + dogs.cut(6, 12), muted, rows)

    def test_an_excerpt_used_twice_is_found_twice(self, real, dogs, muted):
        rows = [("dogs_long", 0, 5, 130), ("dogs_long", 5, 10, 130)]
        self.check(real, dogs.cut(30, 35) + dogs.cut(30, 35), muted, rows)

    def test_a_two_second_copy_is_found(self, real, dogs, filler, muted):
        query = filler.cut(0, 7.3) + dogs.cut(40.1, 42.1) + filler.cut(20, 25)
        self.check(real, query, muted, [("dogs_long", 7.3, 9.3, 140.1)])

    def test_a_compilation_names_every_reference(self, real, clips, muted):
        parts = [Video.read(path, 2, 5) for path in clips.values()]
        rows = [(name, 3 * at, 3 * at + 3, 2) for at, name in enumerate(clips)]
        self.check(real, sum(parts[1:], parts[0]), muted, rows)

    def test_a_copy_across_chunks_is_one_row(self, real, dogs, filler, muted):
        self.check(real, filler.cut(0, 38) + dogs.cut(0, 55), muted, [("dogs_long", 38, 93, 100)])


def test_two_references_side_by_side_are_both_found(real, clips, dogs):
    halves = zip(dogs.cut(0, 8).frames, Video.read(clips["football"], 4, 12).frames, strict=True)
    frames = [np.pad(cv2.resize(np.hstack(pair), (320, 90)), ((45, 45), (0, 0))) for pair in halves]
    assert_rows(real.copies(Video.silent(frames)), [("dogs_long", 0, 8, 100), ("football", 0, 8, 4)])


@pytest.mark.parametrize("count", [1, 2, 30])
def test_every_reference_that_holds_the_footage_is_named(dogs, filler, count):
    references = {f"{n:02d}": filler.cut(n, n + n % 3).muted() + dogs.cut(0, 6).muted() for n in range(count)}
    rows = [(f"{n:02d}", 0, 4, n % 3 + 1) for n in range(count)]
    assert_rows(Bench(references).copies(dogs.cut(1, 5).edited("gamma")[0]), rows)


@pytest.mark.parametrize("kind", ["dark", "faint", "smooth"])
def test_poor_footage_is_found(dogs, filler, kind):
    frames = dogs.cut(0, 20).frames
    poor = {
        "dark": lambda: frames // 12,
        "faint": lambda: frames // 10 + 120,
        "smooth": lambda: [cv2.GaussianBlur(frame, (0, 0), 7) for frame in frames],
    }[kind]()
    bench = Bench({"poor": Video.silent(poor), "other": filler})
    assert_rows(bench.copies(Video.silent(poor).cut(6, 14).edited("compression")[0]), [("poor", 0, 8, 6)])


def test_a_still_slide_is_placed_by_its_voice(shared, filler):
    voice = Video.read(shared / "footage" / "reference" / "slides_lecture.mp4", 60, 100)
    lecture = Video.silent(np.repeat(voice.frames[:1], 40 * FPS, axis=0)).with_sound(voice.sound)
    bench = Bench({"lecture": lecture, "other": filler})
    (copy,) = copies = bench.copies(lecture.cut(21, 29).edited("compression")[0])
    assert_rows(copies, [("lecture", 0, 8, 21)])
    assert copy.copied == "both"


def test_a_muted_still_names_the_whole_stretch_that_it_may_come_from(dogs, filler):
    still = Video.silent(np.repeat(dogs.frames[:1], 20 * FPS, axis=0))
    (copy,) = Bench({"still": filler.cut(0, 10).muted() + still}).copies(still.cut(0, 5))
    assert (copy.ref_start, copy.ref_end) == pytest.approx((10, 30), abs=0.7)


def test_a_shared_song_is_sound_only(real, clips, filler):
    query = filler.cut(0, 12).with_sound(Video.read(clips["vllama2_028"], 20, 32).sound)
    (copy,) = copies = real.copies(query)
    assert_rows(copies, [("vllama2_028", 0, 12, 20)])
    assert (copy.copied, copy.region, copy.modalities) == ("sound", (), ("audio",))


@pytest.mark.parametrize(
    "modalities", [["global"], ["local"], ["audio"], ["spb"], ["audio", "spb"], ["global", "local", "spb"]]
)
def test_the_default_threshold_suits_a_subset_of_modalities(clips, filler, modalities):
    bench = Bench({name: clips[name] for name in ("vllama2_028", "football")}, {"modalities": modalities})
    query = filler.cut(0, 5) + Video.read(clips["football"], 5, 15).edited("compression")[0]
    assert_rows(bench.copies(query), [("football", 5, 15, 5)], tolerance=1)
    assert bench.copies(filler) == []


def test_a_part_is_found_in_a_query_as_long_as_the_reference(dogs, filler):
    bench = Bench({"dogs": dogs.cut(0, 15).muted()})
    query = filler.cut(0, 9) + dogs.cut(2, 8)
    assert_rows(bench.copies(query.muted()), [("dogs", 9, 15, 2)])


def test_in_a_crowd_each_copy_has_its_picture_and_its_sound(dogs):
    intro = Video.generated(50, 4)
    references = {f"{n:02d}": dogs.cut(n, n + n % 3).muted() + intro for n in range(40)}
    assert [copy.copied for copy in Bench(references).copies(intro)] == ["both"] * 40


@pytest.mark.parametrize("number", [4, 5])
def test_a_muted_copy_of_a_fast_pan_is_found(sources, number):
    """The copy starts between two of the reference's frames, so each pair is shifted."""
    frames = np.array(
        [
            cv2.cvtColor(f, cv2.COLOR_RGB2GRAY)
            for f in twins.retakes(sources, number, np.random.default_rng(7))[0]
        ]
    )
    ref, query = (Video.silent(frames[np.arange(first, len(frames), 2.5).astype(int)]) for first in (0, 26))
    assert_rows(Bench({"pan": ref}).copies(query.edited("compression")[0]), [("pan", 0, 6, 1.04)])


@pytest.mark.parametrize("first", [26, 29])
def test_fast_action_is_compared_with_the_very_frames_of_the_thumbnails(sources, tmp_path, first):
    frames = twins.retakes(sources, 5, np.random.default_rng(7))[0]
    write_video(tmp_path / "ref.mp4", frames, None, fps=25)
    write_video(tmp_path / "query.mp4", frames[first:], None, fps=25)
    with Index(tmp_path / "index", jobs=1) as index:
        index.add(tmp_path / "ref.mp4")
        (result,) = index.search([tmp_path / "query.mp4"])
    (match,) = result.matches
    assert match.evidence["similarity"] > 0.97
    assert match.offset == pytest.approx(first / 25, abs=0.025)


@pytest.mark.parametrize(
    ("name", "start", "stop"),
    [("aerial_501", 1.6, 7.4), ("autoeval_331", 3.9, 9.8), ("avset_097", 2.2, 7.7), ("vllama2_030", 6.2, 10)],
)
def test_a_reference_that_is_part_of_the_querys_shot_is_one_row_at_its_own_speed(shared, name, start, stop):
    shot = Video.read(shared / "footage" / "reference" / f"{name}.mp4", 0, 10.5).muted()
    copies = Bench({"part": shot.cut(start, stop)}).copies(shot)
    assert_rows(copies, [("part", start, stop, 0)])
    assert copies[0].speed == 1


@pytest.mark.parametrize("first", [169, 170, 171])
def test_a_very_fast_pan_is_found_after_a_change_of_frame_rate(shared, tmp_path, first):
    """Only its very frames match, and from 30 to 25 a second, some of those are dropped."""
    path = shared / "footage" / "reference" / "drill_239.mp4"
    frames = read_clip(path, fps=30, side=SIZE[0], sample_rate=SAMPLE_RATE).frames
    kept = np.arange(200) * 1.21 + first
    write_video(tmp_path / "query.mp4", frames[kept.astype(int)], None, fps=25)
    copies = Bench({"pan": path}).copies(tmp_path / "query.mp4")
    assert_rows(copies, [("pan", 0, 8, first / 30)], tolerance=0.45)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_filmed_copy_of_a_replayed_shot_names_both_times(dogs, filler, seed):
    shot = dogs.cut(10, 14)
    ref = filler.cut(0, 2) + shot + filler.cut(10, 20) + shot + filler.cut(30, 32)
    (copy,) = Bench({"replay": ref}).copies(shot.cut(0.5, 3.5).muted().edited("camcording", seed=seed)[0])
    assert (copy.ref_start, copy.ref_end) == pytest.approx((2.5, 19.5), abs=0.3)


def test_the_sound_tells_which_time_a_replayed_shot_comes_from(dogs, filler):
    shot = dogs.cut(10, 14)
    ref = (shot + filler.cut(10, 20) + shot).with_sound(Video.generated(1, 18).sound)
    assert_rows(Bench({"replay": ref}).copies(ref.cut(14, 18)), [("replay", 0, 4, 14)])


@pytest.mark.parametrize("seed", [7, 8])
def test_a_hands_shake_is_not_taken_for_another_moment_of_a_moving_shot(shared, tmp_path, seed):
    path = shared / "footage" / "reference" / "vllama_023.mp4"
    frames = read_clip(path, 1.7, 5.8, fps=25, side=SIZE[0], sample_rate=SAMPLE_RATE).frames
    filmed = edit_picture(frames, "camcording", rng=np.random.default_rng(seed), fps=25).frames
    write_video(tmp_path / "query.mp4", filmed, None, fps=25)
    (copy,) = Bench({"shot": path}).copies(tmp_path / "query.mp4")
    assert copy.score > 0.99
    assert copy.ref_start - copy.query_start == pytest.approx(1.67, abs=0.04)


@pytest.mark.parametrize("flip", [1, -1])
def test_a_sweep_finds_the_time_and_the_window_of_a_covered_inset(dogs, filler, flip):
    shown = Video.silent(dogs.cut(31.3, 35).frames[..., ::flip])
    query, geometry = shown.edited("pattern", "inset", other=filler.cut(30, 40))
    astray = Candidate("global", 0, 12.0, 1.0, 1.0, np.ones(len(query.frames), np.float32), np.eye(3))
    sweeper = Sweeper(QueryFrames(query.frames, {}), find_windows(query.frames, 3))
    ref = RefTextures(Bench({"dogs": dogs}).collection, 0)
    fit, guess = sweeper.sweep(Group([astray], {}), ref, as_voted=True)
    assert fit > 0.3
    assert guess.line.offset == pytest.approx(31.3)
    assert distance(guess.geometry, geometry if flip == 1 else geometry @ MIRROR) < 0.04


def test_a_sweep_finds_the_time_of_a_covered_zoom_from_the_geometry_of_its_votes(dogs):
    query, geometry = dogs.cut(31.3, 35).muted().edited("zoom", "pattern")
    astray = Candidate("local", 0, 12.0, 1.0, 1.0, np.ones(len(query.frames), np.float32), geometry)
    sweeper = Sweeper(QueryFrames(query.frames, {}), [])
    group, ref = Group([astray], {}), RefTextures(Bench({"dogs": dogs}).collection, 0)
    assert sweeper.sweep(group, ref, as_voted=True)[1].line.offset == pytest.approx(31.3)
    assert sweeper.sweep(group, ref, as_voted=False) is None


def test_a_search_lets_go_of_its_frames_without_the_garbage_collector(real, dogs, filler):
    """Workers seldom run it, so a cycle would keep the frames of hundreds of queries."""
    query = (filler.cut(0, 5) + dogs.cut(0, 3)).muted()
    query, _ = query.edited("pattern", "inset", other=filler.cut(30, 40))
    real.copies(query)  # Compiling a kernel keeps the frames of its callers.
    kept = weakref.ref(query.frames)
    gc.disable()
    try:
        assert real.copies(query)
        del query
        assert kept() is None
    finally:
        gc.enable()
