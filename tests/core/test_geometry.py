import numpy as np
import pytest

from cbcd.core.geometry import MIRROR, QUARTER_TURN, box, shear


def test_a_turn_has_no_shear_in_a_wide_frame():
    frame, cos, sin = box(0, 0, 16, 9), np.cos(0.2), np.sin(0.2)
    turn = np.linalg.inv(frame) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ frame
    assert [shear(each, 16 / 9) for each in (turn, MIRROR, QUARTER_TURN)] == pytest.approx([0, 0, 0])


def test_shear_is_the_cosine_between_the_sides():
    assert shear(np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1]]), 1) == pytest.approx(np.cos(np.pi / 4))
