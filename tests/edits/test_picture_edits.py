import av
import cv2
import numpy as np
import pytest

from cbcd.core.errors import UsageError
from cbcd.core.geometry import CORNERS, orientation, project
from cbcd.edits import quality, synthetic
from cbcd.edits.effect import Stage
from cbcd.edits.picture import COMBINATIONS, EDITS, chain, edit_picture

FRAMES = synthetic.picture(1, 0.2)
OTHER = synthetic.picture(2, 0.2, size=(200, 200))
MOVING = (
    "zoom",
    "crop",
    "ratio",
    "shift",
    "mirror",
    "rotation",
    "quarter-turn",
    "borders",
    "inset",
    "vertical",
)


def edit(frames, *names, seed=0):
    return edit_picture(frames, *names, rng=np.random.default_rng(seed), fps=25, other=OTHER)


def draws(name, size=(320, 180)):
    return [chain([name], np.random.default_rng(seed), size, 25, lambda: iter(OTHER)) for seed in range(20)]


@pytest.mark.parametrize("name", [*EDITS, *COMBINATIONS])
@pytest.mark.parametrize(
    "frames", [FRAMES, FRAMES[:, :45, :81, 0], FRAMES[:, :64, :6]], ids=["rgb", "odd grey", "sliver"]
)
def test_every_edit_changes_the_frames_as_its_seed_says_and_spares_its_input(name, frames):
    frames = np.concatenate([frames] * (5 if name == "dropped-frames" else 1))
    frames.flags.writeable = False
    edited = edit(frames, name).frames
    assert (edited.dtype, edited.ndim, len(edited)) == (np.uint8, frames.ndim, len(frames))
    assert not np.array_equal(edited, frames)
    np.testing.assert_array_equal(edited, edit(frames, name).frames)


@pytest.mark.parametrize(
    ("names", "pixels"),
    [
        *(((name,), 0.5) for name in (*MOVING, "screen", "reencoding", "aligned-camcording")),
        (("camcording",), 4.5),
        (("crop", "mirror", "quarter-turn", "rotation", "borders"), 0.5),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_marked_point_lands_where_the_geometry_says(names, pixels, seed):
    lit, dark = np.full((2, 1, 180, 320), 60, np.uint8)
    lit[:, 70:86, 168:184] = 255
    marked = edit(lit, *names, seed=seed)
    difference = cv2.absdiff(marked.frames[0], edit(dark, *names, seed=seed).frames[0])
    spot = cv2.moments(difference * (difference > difference.max() / 4))
    expected = project(marked.geometry, np.array([[176 / 320, 78 / 180]]))[0] * difference.shape[::-1] - 0.5
    assert (spot["m10"] / spot["m00"], spot["m01"] / spot["m00"]) == pytest.approx(expected, abs=pixels)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("inset", 0.3, 0.5), ("zoom", 1 / 0.7, 2), ("crop", 1 / 0.92, 1 / 0.7), ("camcording", 0.74, 0.9)],
)
def test_sizes_span_their_stated_range(name, low, high):
    widths = [np.ptp(project(effect.geometry)[:, 0]) for effect in draws(name)]
    middle = (low + high) / 2
    assert low * 0.97 <= min(widths) < middle < max(widths) <= high * 1.03


def test_rotation_is_rigid_and_of_the_stated_angle():
    for effect in draws("rotation"):
        corners = project(effect.geometry) * (320, 180)
        assert np.linalg.norm(corners[2] - corners[0]) == pytest.approx(np.hypot(320, 180))
        assert 3 <= abs(orientation(effect.geometry, 320 / 180)[1]) <= 10


@pytest.mark.parametrize(("name", "count"), [("T6", 3), ("T7", 5), ("T8", 3), ("T9", 5), ("T10", 3)])
def test_a_combination_draws_that_many_different_edits(name, count):
    drawn = {frozenset(note.split()[0] for note in effect.note.split(" | ")) for effect in draws(name)}
    assert {len(edits) for edits in drawn} == {count}
    assert len(drawn) > 5


def test_bit_rates_follow_the_number_of_pixels():
    for small, large in zip(draws("compression"), draws("compression", (640, 360)), strict=True):
        assert 40_000 <= small.bit_rate <= 90_000
        assert large.bit_rate == pytest.approx(4 * small.bit_rate, rel=0.02)


def test_noise_is_as_strong_as_ffmpegs_filter():
    flat = np.full((180, 320), 128, np.uint8)
    graph = av.filter.Graph()
    source = graph.add_buffer(width=320, height=180, format="gray", time_base="1/25")
    nodes = [graph.add("format", "yuv420p"), graph.add("noise", "alls=30:allf=t"), graph.add("buffersink")]
    graph.link_nodes(source, *nodes).configure()
    graph.push(av.VideoFrame.from_ndarray(flat, format="gray"))
    theirs = graph.pull().to_ndarray()[:180]

    stage = Stage(np.random.default_rng(0), (320, 180), 25, True, 1, lambda: iter(OTHER))
    ours = quality.noise(stage, (30, 30)).apply(flat, 0)
    assert ours.std() == pytest.approx(theirs.std() * 255 / 219, rel=0.05)


def test_picture_in_picture_makes_its_own_footage_if_none_is_given():
    edited = edit_picture(np.zeros_like(FRAMES), "T2", rng=np.random.default_rng(0), fps=25)
    assert 0.3**2 - 0.01 <= (edited.frames.max(axis=3) == 0).mean() <= 0.5**2 + 0.01
    assert not np.allclose(project(edited.geometry), CORNERS)


def test_an_unknown_edit_is_named():
    with pytest.raises(UsageError, match=r"'T11'.*T10"):
        edit(FRAMES, "T11")
