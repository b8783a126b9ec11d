from itertools import combinations, islice

import numpy as np
import pytest

from cbcd.core.chunk import Chunk
from cbcd.core.errors import UsageError
from cbcd.core.model import PACKAGED, load_part
from cbcd.core.settings import Settings
from cbcd.detectors.spb.detector import SpbDetector
from cbcd.detectors.spb.features import BML, CGO
from cbcd.detectors.spb.filters import SPAN, all_filters
from cbcd.edits.synthetic import picture
from cbcd.media.write import write_video
from cbcd.store.memory import collect
from cbcd.training.spb import train_spb
from cbcd.training.spb_boosting import BML_THRESHOLDS, CGO_THRESHOLDS, QUANTISERS, Pairs, boost, pair_cells
from cbcd.training.spb_pairs import Footage, draw_pairs
from tests.detectors.spb.test_filters import plain_response


def test_there_are_680_quantisers():
    assert len(np.unique(QUANTISERS, axis=0)) == 680


def test_the_candidates_include_the_thresholds_of_tables_3_and_4():
    published = {0, 0.0005, 0.0039, 0.0132, 0.0313, 0.0610, 0.1055, 0.1675}
    assert all(np.abs(CGO_THRESHOLDS - value).min() < 6e-5 for value in published)
    assert {-15.9375, -3.9844, 0, 3.9844, 15.9375} <= set(BML_THRESHOLDS.round(4))


@pytest.mark.parametrize("rate", [0.25, 1])
def test_the_fast_trainer_picks_what_brute_force_picks(rate):
    rng, count = np.random.default_rng(0), 150
    scale = np.repeat([0.5, 150], [4, 9])
    original = rng.normal(size=(count + SPAN, 4, 13)) * scale
    features = np.concatenate([original, original + rng.normal(size=original.shape) * scale / 3])
    first = np.tile(np.arange(count), 2)
    second = len(original) + np.concatenate([np.arange(count), rng.permutation(count)])
    matching = np.arange(2 * count) < count
    filters = np.concatenate([all_filters(CGO)[::401], all_filters(BML)[::1601]])

    classifiers = []
    for row in filters:
        left, right = (
            [plain_response(features[t : t + SPAN], *row) for t in side] for side in (first, second)
        )
        for cuts in combinations(CGO_THRESHOLDS if row[2] < 4 else BML_THRESHOLDS, 3):
            classifiers.append(
                (tuple(row), cuts, np.searchsorted(cuts, left) == np.searchsorted(cuts, right))
            )
    wrong = np.array([agrees != matching for _, _, agrees in classifiers])

    weights = np.full(2 * count, 1 / (2 * count))
    cells = pair_cells(Pairs(features, first, second, matching), filters)
    for chosen in islice(boost(filters, cells, matching, rate=rate), 6):
        errors = wrong @ weights
        tied = {classifiers[n][:2]: n for n in np.flatnonzero(errors < errors.min() + 1e-12)}
        best = tied[tuple(chosen.filter), tuple(chosen.thresholds)]
        confidence = rate * np.log((1 - errors[best]) / errors[best])
        assert chosen.confidence == pytest.approx(confidence)
        weights *= np.exp(np.where(wrong[best], confidence, -confidence))
        weights /= weights.sum()


def test_pairs_avoid_blank_frames_and_nearby_moments_never_count_as_unrelated():
    features = np.random.default_rng(0).uniform(0, 255, (1000, 4, 13))
    features[100:200] = 0
    videos = np.arange(1000) // 500
    pairs = draw_pairs(Footage(features, features, videos), 400, np.random.default_rng(0))
    first, second = pairs.first, pairs.second - 1000
    assert pairs.matching.sum() == (~pairs.matching).sum() == 400
    assert (first == second)[pairs.matching].all()
    assert ((videos[first] != videos[second]) | (abs(first - second) >= 300))[~pairs.matching].all()
    assert not np.isin([first, second], np.arange(91, 200)).any()


def test_one_short_clip_gives_a_working_model_whatever_the_jobs(tmp_path, caplog):
    write_video(tmp_path / "a.mp4", picture(0, 12, fps=10, size=(160, 90)), fps=10)
    (tmp_path / "empty.mp4").touch()
    paths, reports = sorted(tmp_path.iterdir()), []
    model = train_spb(paths, seed=1, progress=lambda done, total: reports.append(done / total))
    assert "empty.mp4" in caplog.text
    assert reports == sorted(reports)
    assert reports[-1] == 1
    np.testing.assert_equal(train_spb(paths, seed=1, jobs=2), model)
    assert model.keys() == load_part(PACKAGED, "spb").keys()

    spb = SpbDetector(model, Settings())
    clips = {str(seed): picture(seed, 10, fps=10, size=(160, 90))[..., 1] for seed in (1, 2)}
    collection = collect({name: [spb.fingerprint(Chunk(0, 10, frames))] for name, frames in clips.items()})
    best = spb.search(Chunk(0, 5, clips["2"][30:80] // 2), [], collection).candidates[0]
    assert (best.ref, best.offset) == (1, pytest.approx(3, abs=0.11))


def test_blank_footage_is_refused(tmp_path):
    write_video(tmp_path / "black.mp4", np.zeros((50, 90, 160, 3), np.uint8), fps=10)
    for paths in ([], [tmp_path / "black.mp4"]):
        with pytest.raises(UsageError, match="too little footage"):
            train_spb(paths, seed=0)
