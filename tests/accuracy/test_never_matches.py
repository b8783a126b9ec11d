"""Things that unrelated videos share, and that must never be reported as copies."""

import cv2
import numpy as np
import pytest

from cbcd.core.timeline import FPS, SAMPLE_RATE
from cbcd.training import twins
from tests.accuracy.bench import SIZE, Bench, Video

SECONDS = 8
SHAPE = (SECONDS * FPS, *SIZE[::-1])
TIMES = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE

PICTURES = {
    "black": lambda _: np.zeros(SHAPE),
    "white": lambda _: np.full(SHAPE, 255),
    "flat": lambda random: 90 + random.normal(0, 1, SHAPE),
    "fade": lambda _: np.broadcast_to(np.linspace(0, 255, SHAPE[0])[:, None, None], SHAPE),
    "gradient": lambda _: np.broadcast_to(np.linspace(40, 200, SHAPE[1])[:, None], SHAPE),
    "bars": lambda _: np.pad(np.full((SHAPE[0], 120, SHAPE[2]), 180), ((0, 0), (30, 30), (0, 0))),
    "static": lambda random: random.integers(0, 256, SHAPE),
}
SOUNDS = {
    "silence": lambda _: 0 * TIMES,
    "hum": lambda random: (
        sum(np.sin(2 * np.pi * 50 * n * TIMES) / n for n in range(1, 12)) / 9
        + random.normal(0, 1e-3, len(TIMES))
    ),
    "tone": lambda _: np.sin(2 * np.pi * 1000 * TIMES) / 3,
    "chord": lambda _: sum(np.sin(2 * np.pi * hertz * TIMES) for hertz in (261.6, 329.6, 392)) / 6,
    "hiss": lambda random: random.normal(0, 0.1, len(TIMES)),
}


@pytest.mark.parametrize("config", [None, {"modalities": ["spb"]}])
@pytest.mark.parametrize("name", PICTURES)
def test_empty_pictures_are_no_copies(name, config):
    ref, query = (Video.silent(PICTURES[name](np.random.default_rng(seed))) for seed in (1, 2))
    assert Bench({name: ref + Video.generated(1, 2)}, config).copies(query) == []


@pytest.mark.parametrize("name", SOUNDS)
def test_steady_sounds_are_no_copies(name):
    ref, query = (
        Video.generated(n, SECONDS).with_sound(SOUNDS[name](np.random.default_rng(n))) for n in (1, 2)
    )
    assert Bench({name: ref}).copies(query) == []


@pytest.mark.parametrize("dress", [("borders",), *twins.DRESSES], ids="+".join)
def test_a_shared_logo_caption_border_or_player_is_no_copy(clips, filler, dress):
    bench = Bench({name: Video.read(path, 1, 7).edited(*dress, seed=77)[0] for name, path in clips.items()})
    assert bench.copies(filler.cut(0, 20).edited(*dress, seed=77)[0]) == []


def test_a_watermark_on_black_is_no_copy(filler):
    mark = filler.frames[150, 60:90, 100:170]
    frames = np.zeros(SHAPE, np.uint8)
    frames[:, 10:40, -80:-10] = mark
    references = {"channel": Video.generated(1, 4) + Video.silent(frames)}
    assert Bench(references).copies(Video.silent(frames) + Video.generated(2, 4)) == []


def test_another_take_from_the_same_tripod_is_no_copy(shared):
    footage = shared / "footage"
    takes = {f"{n}": footage / "reference" / f"drill_{n}.mp4" for n in (265, 267, 269, 270, 271, 272, 275)}
    bench = Bench(takes)
    for number in (268, 273, 274, 276):
        assert bench.copies(footage / "other" / f"drill_{number}.mp4") == []
    for name, path in takes.items():
        assert bench.copies(path, hidden=[name]) == []


def test_the_same_speaker_saying_other_words_is_no_copy(shared):
    lecture = shared / "footage" / "reference" / "slides_lecture.mp4"
    first, second = (Video.read(lecture, start, start + 45).sound for start in (0, 120))
    bench = Bench({"talk": Video.generated(1, 45).with_sound(first)}, {"modalities": ["audio"]})
    assert bench.copies(Video.generated(2, 45).with_sound(second)) == []


@pytest.mark.parametrize(
    "make", [twins.slides, twins.cards, twins.retakes, twins.bannered], ids=lambda make: make.__name__
)
def test_other_words_in_a_template_a_second_take_and_a_shared_banner_are_no_copies(sources, make):
    """The calibration has seen twins of these kinds, but not from this seed."""
    pairs = [make(sources, number, np.random.default_rng((99, number))) for number in range(6)]
    first, second = (
        [
            Video.silent(
                [cv2.cvtColor(frames[int(at)], cv2.COLOR_RGB2GRAY) for at in np.arange(0, len(frames), 2.5)]
            )
            for frames in side
        ]
        for side in zip(*pairs, strict=True)
    )
    bench = Bench({str(number): video for number, video in enumerate(first)})
    assert [copy for video in second for copy in bench.copies(video)] == []
