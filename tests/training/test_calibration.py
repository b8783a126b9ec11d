import numpy as np
import pytest
from scipy.special import expit

from cbcd.core.model import PACKAGED, load_part
from cbcd.core.results import Copy, Match
from cbcd.core.settings.fusion import ProfileSettings
from cbcd.edits import synthetic
from cbcd.edits.families import Design
from cbcd.fusion.calibration import FEATURES, log_odds
from cbcd.media.write import write_video
from cbcd.training import calibration
from cbcd.training.calibration import Example, Round, fit_calibration, gather_examples, label


def picture(change, random):
    evidence = dict(zip(FEATURES["picture"], random.uniform(0.1, 0.9, 99), strict=False))
    return Match("a", 0, 5, 0, 1.0, {"local": 1.0}, evidence | {"change": change, "index_seconds": 100})


def test_a_fitted_model_gives_the_probabilities_that_made_its_examples():
    random, packaged = np.random.default_rng(0), load_part(PACKAGED, "calibration")
    changes = random.random(3000)
    examples = [Example(picture(c, random), random.random() < expit(10 * c - 5)) for c in changes]
    fitted = fit_calibration(examples, {**packaged, "picture_bias": np.array(-99)})
    for change in (0.2, 0.5, 0.8):
        odds = [log_odds(picture(change, random), ProfileSettings(), fitted) for _ in range(200)]
        assert expit(odds).mean() == pytest.approx(expit(10 * change - 5), abs=0.06)
    assert fitted["sound_weights"] == packaged["sound_weights"]


def test_a_match_is_a_copy_only_in_the_right_reference_and_at_the_right_time():
    truth = [Copy("q", "a", 0, 10, 20, 30, 1)]
    right, scrap, late, other = (
        Match(ref, 0, stop, offset, 1.0, {}, {})
        for ref, stop, offset in (("a", 9, 20), ("a", 1, 20), ("a", 9, 50), ("b", 9, 20))
    )
    assert label([right, scrap, late, other], truth) == [
        Example(right, True),
        Example(late, False),
        Example(other, False),
    ]


def test_examples_of_every_kind_are_gathered_from_footage(tmp_path, monkeypatch):
    rounds = (Round(Design("hard", 1)), Round(Design("each", 1), confused_only=True))
    monkeypatch.setattr(calibration, "ROUNDS", rounds)
    monkeypatch.setattr(calibration, "_DECOYS", 2)
    files = [tmp_path / f"{seed}.mp4" for seed in range(3)]
    for seed, path in enumerate(files):
        write_video(path, *synthetic.footage(seed, 9))
    examples = gather_examples(PACKAGED, files[:2], files[2:], (), seed=0, jobs=1, progress=lambda *_: None)
    odds = {True: [], False: []}
    for example in examples:
        odds[example.is_copy].append(
            log_odds(example.match, ProfileSettings(), load_part(PACKAGED, "calibration"))
        )
    assert len(odds[True]) >= 5
    assert np.median(odds[True]) > 0 > np.median(odds[False])
