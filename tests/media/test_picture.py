from fractions import Fraction

import av
import numpy as np
import pytest

from cbcd.media.read import read_stills
from tests.media.clips import Recording, assert_in_step, card, numbers, read_whole, set_matrix, steady


def picture_file(path, times, *args, **options):
    with Recording(path) as recording:
        recording.picture(times, *args, **options)
    return path


@pytest.mark.parametrize("rate", [10, 12, 15, Fraction(24000, 1001), 25, 30, 60])
def test_each_step_shows_the_nearest_frame_although_others_are_skipped(tmp_path, rate):
    frames, _ = read_whole(picture_file(tmp_path / "a.mp4", steady(4, rate), rate=rate))
    assert_in_step(frames[:40], 4, float(rate), tolerance=0.5 / rate + 0.002)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_sparse_picture_is_held_until_the_next(tmp_path, name):
    times = np.array([0, 0.04, 0.08, 0.12, 3, 3.04, 3.4, 7.2, 7.24, 7.28, 7.32, 11, 11.04, 11.2])
    frames, _ = read_whole(picture_file(tmp_path / name, times))
    assert numbers(frames[:113]).tolist() == (np.searchsorted(times, np.arange(113) / 10 + 0.01) - 1).tolist()


def test_the_screen_is_black_before_a_late_picture(tmp_path):
    with Recording(tmp_path / "a.mkv") as recording:
        recording.picture(steady(2, start=4))
        recording.sound([(0, 6)], "pcm_s16le")
    frames, _ = read_whole(tmp_path / "a.mkv")
    assert not frames[:40].any()
    assert_in_step(frames[40:], 2)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), np.transpose),
        ((0, -1, -1, 0), lambda image: np.rot90(image, 2).T),
    ],
)
def test_turns_and_mirrors_are_applied(tmp_path, matrix, shown):
    path = picture_file(tmp_path / "a.mp4", steady(0.4))
    plain, _ = read_whole(path)
    set_matrix(path, matrix)
    assert np.array_equal(read_whole(path)[0][3], shown(plain[3]))
    assert read_stills(path, [0.3], side=320)[0].shape == (*shown(plain[3]).shape, 3)


def test_pixels_are_made_square(tmp_path):
    with Recording(tmp_path / "a.mp4") as recording:
        recording.picture(steady(0.2)).codec_context.sample_aspect_ratio = Fraction(1, 2)
    assert read_whole(tmp_path / "a.mp4")[0].shape[1:] == (320, 267)


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "size"),
    [
        ("a.mxf", "mpeg2video", "yuv422p", (160, 96)),
        ("a.mov", "prores_ks", "yuv422p10le", (160, 96)),
        ("a.mkv", "ffv1", "yuv444p16le", (161, 97)),
        ("a.mkv", "ffv1", "gbrp10le", (160, 96)),
        ("a.mkv", "ffv1", "gray", (20, 8)),
        ("a.dv", "dvvideo", "yuv420p", (720, 576)),
        ("a.mpg", "mpeg2video", "yuv420p", (160, 96)),
        ("a.avi", "mjpeg", "yuvj420p", (160, 96)),
        ("a.avi", "mpeg4", "yuv420p", (160, 96)),
        ("a.avi", "rawvideo", "yuyv422", (160, 96)),
        ("a.wmv", "wmv2", "yuv420p", (160, 96)),
        ("a.flv", "libx264", "yuv420p", (160, 96)),
        ("a.h264", "libx264", "yuv420p", (160, 96)),
        ("a.mp4", "libx264", "yuv420p10le", (1280, 720)),
        ("a.webm", "libvpx", "yuv420p", (160, 96)),
        ("a.gif", "gif", "rgb8", (160, 96)),
    ],
)
def test_formats_give_the_same_times_and_levels(tmp_path, name, codec, pixels, size):
    frames, _ = read_whole(picture_file(tmp_path / name, steady(1), codec, pixels=pixels, size=size))
    assert_in_step(frames, 1)
    assert max(frames.shape[1:]) == 320
    assert frames[0, -5, -5] <= 2
    assert frames[0, -20:-5, 5:40].mean() == pytest.approx(128, abs=3)


def test_b_frames_without_timestamps_come_in_order(tmp_path):
    frames, _ = read_whole(picture_file(tmp_path / "a.avi", steady(3)))
    assert_in_step(frames, 3, tolerance=0.11)
    assert (np.diff(numbers(frames)) >= 0).all()


@pytest.mark.parametrize(
    ("size", "shape"), [((1, 1), (320, 320)), ((2000, 2), (1, 320)), ((3, 5), (320, 192))]
)
def test_tiny_and_thin_frames_are_read(tmp_path, size, shape):
    def draw(_, size):
        return np.full((size[1], size[0], 3), 200, np.uint8)

    frames, _ = read_whole(picture_file(tmp_path / "a.mkv", [0], "ffv1", pixels="bgr0", size=size, draw=draw))
    assert frames.shape == (1, *shape)
    assert (frames == 200).all()


@pytest.mark.parametrize(
    ("alpha", "level"), [((255, 0), (200, 0)), ((128, 255), (100, 200)), ((0, 0), (200, 200))]
)
def test_transparency_shows_black_unless_the_channel_is_unused(tmp_path, alpha, level):
    image = np.full((96, 160, 4), 200, np.uint8)
    image[:, :80, 3], image[:, 80:, 3] = alpha
    path = picture_file(tmp_path / "a.mov", [0], "qtrle", pixels="argb", draw=lambda *_: image)
    assert read_whole(path)[0][0, 50, [20, 300]].tolist() == pytest.approx(level, abs=1)


def test_fields_are_blended(tmp_path):
    image = np.zeros((192, 320, 3), np.uint8)
    image[::2] = 200
    options = {"size": (320, 192), "draw": lambda *_: image, "flags": "+ildct+ilme"}
    frames, _ = read_whole(picture_file(tmp_path / "a.ts", steady(0.4), **options))
    assert np.abs(frames.astype(int) - 100).max() <= 4


@pytest.mark.parametrize(("transfer", "grey_card", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_reference_levels_land_near_those_of_sdr(tmp_path, transfer, grey_card, white):
    """The levels are those of ITU-R BT.2408."""

    def draw(*_):
        frame = av.VideoFrame(160, 96, "yuv444p10le")
        luma = np.repeat(64 + 876 * np.array([0, grey_card, white, 1]), 40)
        for plane, values in zip(frame.planes, (luma, 512, 512), strict=True):
            np.frombuffer(plane, np.uint16).reshape(96, -1)[:, :160] = values
        return frame

    with Recording(tmp_path / "a.mkv") as recording:
        recording.picture([0], "ffv1", pixels="yuv444p10le", draw=draw).codec_context.color_trc = transfer
    levels = read_whole(tmp_path / "a.mkv")[0][0, 0, 40::80]
    assert levels.tolist() == pytest.approx([0, 105, 195, 255], abs=6)


def test_a_change_of_size_keeps_the_shape(tmp_path):
    first = picture_file(tmp_path / "a.ts", steady(1, start=1))
    second = picture_file(
        tmp_path / "b.ts", steady(1, start=2), size=(320, 240), draw=lambda n, size: card(n + 25, size)
    )
    (tmp_path / "c.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_in_step(read_whole(tmp_path / "c.ts")[0], 2)
