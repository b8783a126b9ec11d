import numpy as np
import pytest

from cbcd.core.geometry import box, project
from cbcd.detectors.windows import find_windows
from cbcd.edits.picture import edit_picture
from tests.detectors.pictures import grey


def edited(name, seed):
    return edit_picture(grey(0, 4), name, rng=np.random.default_rng(seed), fps=10, other=grey(1, 4))


def on(geometry, windows):
    """The windows whose corners lie within 3% of the frame from the true ones."""
    return [each for each in windows if np.abs(project(each.geometry) - project(geometry)).max() < 0.03]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["inset", "borders", "vertical", "screen"])
def test_the_copys_outline_is_among_the_windows(name, seed):
    copy = edited(name, seed)
    assert on(copy.geometry, find_windows(copy.frames, 3))


def test_a_filmed_screen_is_nearly_always_outlined():
    copies = [edited("camcording", seed) for seed in range(10)]
    assert sum(bool(on(copy.geometry, find_windows(copy.frames, 3))) for copy in copies) >= 9


def test_a_short_inset_in_a_longer_query_is_placed_in_time():
    copy = edited("inset", 0)
    (window,) = on(copy.geometry, find_windows(np.concatenate([grey(2, 6), copy.frames, grey(3, 6)]), 3))
    assert (window.first, window.last) == pytest.approx((60, 100), abs=10)


@pytest.mark.parametrize("most", [0, 1, 2])
def test_no_moment_has_more_windows_than_asked_for(most):
    windows = find_windows(edited("screen", 0).frames, most)
    assert max(sum(each.first <= at < each.last for each in windows) for at in range(40)) == most


@pytest.mark.parametrize(
    "frames",
    [
        np.zeros((25, 180, 320), np.uint8),
        np.random.default_rng(0).integers(256, size=(25, 180, 320), dtype=np.uint8),
        np.zeros((0, 180, 320), np.uint8),
        np.zeros((25, 2, 320), np.uint8),
    ],
    ids=["black", "noise", "no frame", "sliver"],
)
def test_frames_without_lasting_edges_have_no_window(frames):
    assert find_windows(frames, 3) == []


def test_an_upright_video_is_nearly_always_outlined_between_the_bars_of_a_player():
    barred = np.pad(grey(0, 4)[:, :, 110:211], ((0, 0), (0, 0), (110, 109)))
    copies = [edit_picture(barred, "screen", rng=np.random.default_rng(seed), fps=10) for seed in range(10)]
    upright = box(110 / 320, 0, 211 / 320, 1)
    assert sum(bool(on(copy.geometry @ upright, find_windows(copy.frames, 3))) for copy in copies) >= 9
