import numpy as np

from cbcd.core.candidates import Candidate
from cbcd.core.chunk import Window
from cbcd.core.geometry import WHOLE, box
from cbcd.fusion.viewport import find_viewport

PLAYER, LOGO = Window(0, 50, box(0.125, 0.125, 0.875, 0.875)), Window(0, 50, box(0.5, 0.5, 0.75, 0.75))


def matched_at(*places):
    inliers = np.array([(2.0, x, y, 2.0, x, y) for x, y in places])
    return [Candidate("local", 0, 0.0, 1.0, 5.0, np.ones(50), WHOLE, inliers)]


SPREAD = matched_at((0.2, 0.2), (0.8, 0.2), (0.2, 0.8), (0.4, 0.4))


def test_the_mask_is_inside_the_window_with_the_matches_and_clear_of_the_one_without():
    expected = np.zeros((48, 48))
    expected[8:40, 8:40] = 1
    expected[22:38, 22:38] = 0
    np.testing.assert_array_equal(find_viewport(SPREAD, [PLAYER, LOGO]).mask(WHOLE), expected)


def test_a_window_is_ignored_if_it_parts_the_matches_or_is_gone_or_holds_the_whole_copy():
    part, gone = Window(0, 50, box(0, 0, 0.6, 0.6)), Window(30, 50, PLAYER.geometry)
    assert find_viewport(SPREAD, [part, gone, Window(0, 50, box(0.01, 0.01, 0.99, 0.99))]) is None


def test_a_few_matches_say_nothing_of_windows():
    assert find_viewport(matched_at((0.2, 0.2), (0.3, 0.3)), [PLAYER, LOGO]) is None
