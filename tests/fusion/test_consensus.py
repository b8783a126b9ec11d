import numpy as np
import pytest

from cbcd.core.candidates import Candidate
from cbcd.core.settings import Settings
from cbcd.core.settings.fusion import FusionSettings
from cbcd.fusion.calibration import fused_score
from cbcd.fusion.consensus import agree

FLOORS = FusionSettings(global_floor=2, local_floor=4, audio_floor=10)


def candidate(modality, ref, offset, score, frames=(1.0, 1.0)):
    return Candidate(
        modality, ref, offset, 1.0, score, np.array(frames), None if modality == "audio" else np.eye(3)
    )


def test_candidates_on_one_line_are_summed_and_others_stay_apart():
    groups = agree(
        {
            "global": [candidate("global", 0, 5.0, 20), candidate("global", 0, 9.0, 4)],
            "local": [candidate("local", 0, 5.3, 12)],
            "audio": [candidate("audio", 1, 5.0, 10)],
        },
        FLOORS,
    )
    assert [(g.ref, g.votes) for g in groups] == [
        (0, {"global": 10, "local": 3}),
        (0, {"global": 2}),
        (1, {"audio": 1}),
    ]


@pytest.mark.parametrize("copies", [1, 2, 12])
def test_further_true_copies_leave_each_a_high_score(copies):
    groups = agree({"local": [candidate("local", ref, 0, 400) for ref in range(copies)]}, FLOORS)
    assert len(groups) == copies
    assert min(group.votes["local"] for group in groups) > 30


def test_a_noisy_background_lowers_the_score():
    found = [candidate("local", 0, 0, 40), *(candidate("local", ref, 0, 8) for ref in range(1, 6))]
    assert agree({"local": found}, FLOORS)[0].votes == {"local": 5}


def test_each_modality_has_an_equal_say_in_the_frame_scores():
    found = {"local": [candidate("local", 0, 0, 9, (90, 10))], "audio": [candidate("audio", 0, 0, 9, (0, 2))]}
    (group,) = agree(found, FLOORS)
    assert group.frame_scores(normalised=True) == pytest.approx([0.9, 1.1])
    assert group.frame_scores(normalised=False) == pytest.approx([90, 12])


@pytest.mark.parametrize(("profile", "bonuses"), [("balanced", (0, 3, 5)), ("nofa", (0, 5, 10))])
def test_the_bonuses_are_the_papers(profile, bonuses):
    for count, bonus in enumerate(bonuses, 1):
        votes = dict.fromkeys(("global", "local", "audio")[:count], 2.0)
        assert fused_score(votes, Settings(profile=profile).active_profile) == 2 * count + bonus
