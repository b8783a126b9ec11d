"""Each detector alone, with the default settings and with the paper's, on files that were really encoded."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from cbcd.core.chunk import Chunk
from cbcd.core.geometry import WHOLE, project
from cbcd.core.model import PACKAGED
from cbcd.core.settings import MODALITIES, Settings
from cbcd.detectors import load_detector
from cbcd.detectors.windows import find_windows
from cbcd.edits import synthetic
from cbcd.edits.picture import edit_picture
from cbcd.media.read import read_chunks
from cbcd.media.write import write_video
from cbcd.store.memory import collect
from eval.systems import PAPER
from tests.detectors.pictures import grey, oriented

FPS, RATE = 10, 16_000
COPIED, START, STOP = 1, 4.3, 9.3
BOTH = pytest.mark.parametrize("config", [None, PAPER], ids=["default", "paper"])
SIFTS = pytest.mark.parametrize("modality", ["global", "local"])


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    def through_a_file(frames, sound=None, bit_rate=None):
        path = tmp_path_factory.mktemp("copies") / "video.mp4"
        write_video(path, frames, sound, fps=FPS, sample_rate=RATE, bit_rate=bit_rate)
        (chunk,) = read_chunks(path, seconds=60, overlap=0)
        return chunk

    return through_a_file


@pytest.fixture(scope="module")
def search(encoded):
    references = [encoded(grey(seed, 12), synthetic.sound(seed, 12)) for seed in range(3)]

    @cache
    def indexed(modality, config):
        detector = load_detector(modality, PACKAGED, Settings().with_config(config))
        return detector, collect({str(n): [detector.fingerprint(ref)] for n, ref in enumerate(references)})

    def candidates(modality, config, chunk, windows=()):
        detector, collection = indexed(modality, config)
        return detector.search(chunk, windows, collection).candidates

    return candidates


def excerpt():
    return grey(COPIED, 12)[round(START * FPS) : round(STOP * FPS)]


def edited(name):
    return edit_picture(excerpt(), name, rng=np.random.default_rng(0), fps=FPS, other=grey(7, 5))


def assert_found(candidates, geometry=None):
    best = candidates[0]
    assert best.ref == COPIED
    step = 0.5 if best.modality in ("global", "local") else 0.1  # From one keyframe or frame to the next.
    assert 2.5 * best.speed + best.offset == pytest.approx(2.5 + START, abs=step)
    assert best.score > 3 * max((other.score for other in candidates if other.ref != COPIED), default=0)
    if geometry is not None:
        assert np.abs(project(best.geometry) - project(geometry)).max() < 0.06


@BOTH
@pytest.mark.parametrize("modality", MODALITIES)
def test_a_reencoded_excerpt_is_found_at_its_offset_and_in_its_seconds(encoded, search, modality, config):
    frames = np.concatenate([excerpt(), grey(7, 5)])
    sound = synthetic.sound(COPIED, 12)[round(START * RATE) : round(STOP * RATE)]
    chunk = encoded(frames, np.concatenate([sound, synthetic.sound(7, 5)]), bit_rate=80_000)
    candidates = search(modality, config, chunk)
    assert_found(candidates, None if modality == "audio" else WHOLE)
    inside, outside = candidates[0].frame_scores[:100].reshape(2, -1).sum(1)
    assert inside > 10 * outside


@BOTH
def test_global_finds_an_inset_through_its_window_alone(encoded, search, config):
    inset = edited("inset")
    chunk = encoded(inset.frames)
    candidates = search("global", config, chunk, find_windows(chunk.frames, 3))
    assert_found(candidates, inset.geometry)
    assert all(blind.score < candidates[0].score / 5 for blind in search("global", config, chunk))


@BOTH
@pytest.mark.parametrize("name", ["crop", "inset"])
def test_local_finds_a_crop_or_an_inset_with_no_window(encoded, search, config, name):
    copy = edited(name)
    assert_found(search("local", config, encoded(copy.frames)), copy.geometry)


@SIFTS
@pytest.mark.parametrize(
    ("orientation", "corners"),
    [(1, [1, 0, 0, 0, 0, 1, 1, 1]), (2, [1, 0, 1, 1, 0, 1, 0, 0]), (6, [0, 1, 0, 0, 1, 0, 1, 1])],
)
def test_a_mirrored_or_turned_copy_is_found_as_such(search, modality, orientation, corners):
    candidates = search(modality, None, Chunk(0, 5, oriented(excerpt(), orientation)))
    assert_found(candidates)
    assert project(candidates[0].geometry).ravel() == pytest.approx(corners, abs=0.06)


@SIFTS
@BOTH
@pytest.mark.parametrize("shape", [(30, 180, 320), (1, 1, 320), (0, 1, 1)])
def test_blank_or_absent_frames_match_nothing(search, modality, config, shape):
    assert search(modality, config, Chunk(0, 3, np.zeros(shape, np.uint8))) == []


def test_a_keypoint_matched_in_k_frames_scores_k_or_its_root_or_1():
    paper, still = Settings().with_config(PAPER), np.repeat(grey(0, 0.1), 45, axis=0)
    scores = {}
    for scoring in ("K", "sqrt K", "1"):
        local = load_detector(
            "local", PACKAGED, replace(paper, local=replace(paper.local, burstiness=scoring))
        )
        collection = collect({"still": [local.fingerprint(Chunk(0, 4.5, still))]})
        best = local.search(Chunk(0, 4.5, still), [], collection).candidates[0]
        scores[scoring], repeats = best.score, np.unique(best.inliers[:, 1:3], axis=0, return_counts=True)[1]
    assert repeats.min() >= 9
    assert scores == pytest.approx(
        {"K": repeats.sum(), "sqrt K": np.sqrt(repeats).sum(), "1": len(repeats)}, rel=0.02
    )
