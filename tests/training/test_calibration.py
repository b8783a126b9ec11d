from shutil import copytree

import numpy as np
import pytest
from scipy.special import expit

from cbcd.core.model import PACKAGED, load_part, save_part
from cbcd.core.results import Copy, Match
from cbcd.core.settings.fusion import ProfileSettings
from cbcd.edits import synthetic
from cbcd.edits.families import Design
from cbcd.fusion.calibration import FEATURES, load_calibration, log_odds
from cbcd.media.write import write_video
from cbcd.training import calibration, examples, model, twins
from cbcd.training.calibration import fit_calibration
from cbcd.training.examples import Example, Round, Twins, label


def picture(change, random):
    evidence = dict(zip(FEATURES["picture"], random.uniform(0.1, 0.9, 999), strict=False))
    return Match("a", 0, 5, 0, 1.0, {"local": 1.0}, evidence | {"cut_ends": change, "index_seconds": 100})


def test_a_fitted_model_gives_the_probabilities_that_made_its_examples():
    random, packaged = np.random.default_rng(0), load_part(PACKAGED, "calibration")
    changes = random.random(3000)
    made = [Example(picture(c, random), random.random() < expit(10 * c - 5)) for c in changes]
    fitted = fit_calibration(made, {**packaged, "picture_bias": np.array(-99)})
    for change in (0.2, 0.5, 0.8):
        odds = [log_odds(picture(change, random), ProfileSettings(), fitted) for _ in range(200)]
        assert expit(odds).mean() == pytest.approx(expit(10 * change - 5), abs=0.06)
    assert fitted["sound_weights"] == packaged["sound_weights"]


def test_twins_make_the_model_cautious_but_less_than_real_lookalikes_do(monkeypatch):
    monkeypatch.setattr(calibration, "_NETWORKS", 2)
    random = np.random.default_rng(0)
    real = [Example(picture(c, random), random.random() < expit(10 * c - 5)) for c in random.random(600)]
    alike = [picture(c, random) for c in random.uniform(0.7, 1, 400)]
    present = {**load_part(PACKAGED, "calibration"), "picture_bias": np.array(-99)}
    odds = []
    for more in ([], *([Example(match, False, staged) for match in alike] for staged in (True, False))):
        fitted = fit_calibration(real + more, present)
        odds.append(np.mean([log_odds(picture(0.85, random), ProfileSettings(), fitted) for _ in range(200)]))
    assert odds[0] > odds[1] + 1 > odds[2] + 1.5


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


def test_a_calibration_for_other_evidence_gives_way_to_the_packaged_one(tmp_path):
    packaged = load_part(PACKAGED, "calibration")
    own = {"picture_features": np.array(["likeness"]), "picture_bias": np.array(9), "sound_bias": np.array(9)}
    save_part(tmp_path, "calibration", {**packaged, **own})
    loaded = load_calibration(tmp_path)
    assert (loaded["picture_bias"], loaded["sound_bias"]) == (packaged["picture_bias"], 9)
    assert loaded["picture_features"].tolist() == list(FEATURES["picture"])


def test_training_refits_the_confidence_on_edited_queries_and_twins(tmp_path, monkeypatch):
    rounds = (Round(Design("each", 1)), Round(Design("hard", 1), confused_only=True))
    monkeypatch.setattr(examples, "ROUNDS", rounds)
    monkeypatch.setattr(examples, "TWINS", (Twins(twins.retakes, 3), Twins(twins.end_cards, 2, copies=True)))
    monkeypatch.setattr(examples, "_TWIN_ROUNDS", {"hard": 5})
    monkeypatch.setattr(model, "_LEAST_FILES", 3)
    monkeypatch.setattr(model, "_LEAST_SECONDS", 20)
    monkeypatch.setattr(calibration, "_LEAST_EXAMPLES", 3)
    monkeypatch.setattr(model, "train_fingerprints", lambda _, out, **__: copytree(PACKAGED, out) and [])
    for seed in range(3):
        write_video(tmp_path / f"{seed}.mp4", *synthetic.footage(seed, 9, size=(160, 90)))
    assert model.train(sorted(tmp_path.iterdir()), tmp_path / "model", jobs=1) == []
    fitted, packaged = load_calibration(tmp_path / "model"), load_calibration(PACKAGED)
    assert fitted["picture_index_seconds"] < 30 < packaged["picture_index_seconds"]
    assert fitted["codes_bias"] == packaged["codes_bias"]
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == sorted(
        path.name for path in PACKAGED.iterdir()
    )
