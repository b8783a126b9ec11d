import numpy as np

from cbcd.edits.synthetic import picture
from eval.papers.spb import miss_rates
from eval.papers.spb_distortions import SOURCE_FPS, versions


def test_miss_rates_are_those_of_the_best_threshold_within_each_rate():
    rng = np.random.default_rng(0)
    original = rng.random((60, 24)) < 0.5
    distorted, owners = original ^ (rng.random(original.shape) < 0.25), np.arange(60) // 3
    distances = (original[:, None] != distorted).sum(axis=2)
    unrelated, rates = distances[owners[:, None] != owners], np.array([1e-3, 1e-2, 1e-1])
    expected = [
        min(
            (distances.diagonal() >= limit).mean()
            for limit in range(25)
            if (unrelated < limit).mean() <= rate
        )
        for rate in rates
    ]
    assert miss_rates(original, distorted, owners, rates).tolist() == expected


def test_every_distortion_changes_the_frames_and_keeps_their_times():
    made = dict(versions(picture(0, 1, fps=SOURCE_FPS, size=(160, 90)), np.random.default_rng(0)))
    original = made.pop("original")
    assert len(made) == 8
    assert all(len(frames) == 10 and not np.array_equal(frames, original) for frames in made.values())
