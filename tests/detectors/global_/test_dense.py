import cv2
import numpy as np
import pytest

from cbcd.core.geometry import WHOLE, box
from cbcd.detectors import sift
from cbcd.detectors.global_ import dense
from tests.detectors.pictures import grey, oriented, squared_distances

SQUARE = (dense.SIDE, dense.SIDE)


def slow_descriptor(picture, left, top, size):
    """Each pixel's gradient is split between the two directions beside it, by the law of sines."""
    down, across = np.gradient(np.pad(picture, 1, "edge"))
    gradient = (across + 1j * down)[1:-1, 1:-1]
    gradient[:, [0, -1]] = 1j * gradient[:, [0, -1]].imag
    histogram = np.zeros((4, 4, 8))
    y, x = np.mgrid[:size, :size]
    inside = gradient[top + y, left + x]
    lower, beyond = np.divmod(np.angle(inside), np.pi / 4)
    for step, share in enumerate([np.sin(np.pi / 4 - beyond), np.sin(beyond)]):
        bins = 4 * y // size, 4 * x // size, (lower.astype(int) + step) % 8
        np.add.at(histogram, bins, np.abs(inside) * share)
    return 512 * np.sqrt(histogram.ravel() / histogram.sum())


def test_descriptors_equal_those_summed_pixel_by_pixel():
    frame = grey(0, 0.1, SQUARE)[0]
    blurred = cv2.GaussianBlur(frame.astype(float), (7, 7), 1.2)
    outer = [slow_descriptor(blurred, x, y, size) for x, y, size in dense.WINDOWS]
    inner = [slow_descriptor(blurred, x + s // 4, y + s // 4, s // 2) for x, y, s in dense.WINDOWS]
    assert np.abs(dense.describe(frame, WHOLE) - np.array([outer, inner])).max() < 1.5


def test_there_are_40_windows_of_a_third_or_more_whose_neighbours_overlap_by_three_quarters():
    places, sizes = dense.WINDOWS[:, :2], dense.WINDOWS[:, 2]
    assert len(np.unique(dense.WINDOWS, axis=0)) == 40
    assert sizes.min() == dense.SIDE / 3
    assert (places + sizes[:, None]).max() == dense.SIDE
    one, other = np.nonzero(dense.NEIGHBOURS)
    assert (np.prod(1 - np.abs(places[one] - places[other]) / sizes[one, None], axis=1) >= 0.75).all()
    counts = dense.NEIGHBOURS.sum(1)
    assert counts.max() == 5
    assert counts[(sizes > sizes.min()) & (sizes < dense.SIDE)].min() == 3


def nearest_windows(seen, original):
    """For the outer and then the inner descriptors, the window of the original that each is most like."""
    return [squared_distances(*pair).argmin(1).tolist() for pair in zip(seen, original, strict=True)]


@pytest.mark.parametrize("orientation", range(8))
def test_a_mirrored_or_turned_frame_has_the_same_descriptors_in_other_windows(orientation):
    frame = grey(0, 0.1)[0]
    undone = dense.describe(oriented(frame, orientation), WHOLE)[..., sift.UNDO[orientation]]
    assert nearest_windows(undone, dense.describe(frame, WHOLE)) == [dense.ORIGINS[orientation].tolist()] * 2


def test_an_inset_seen_through_its_window_has_the_descriptors_of_the_original():
    original, frame = grey(0, 0.1)[0], grey(1, 0.1)[0].copy()
    frame[18:90, 160:288] = cv2.resize(original, (128, 72), interpolation=cv2.INTER_AREA)
    seen = dense.describe(frame, box(0.5, 0.1, 0.9, 0.5))
    assert nearest_windows(seen, dense.describe(original, WHOLE)) == [list(range(40))] * 2


def test_a_flat_frame_has_no_descriptors():
    assert not dense.describe(np.full((180, 320), 90, np.uint8), WHOLE).any()
