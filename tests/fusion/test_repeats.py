import numpy as np
import pytest

from cbcd.core.timeline import Line
from cbcd.fusion.lines import Similarities
from cbcd.fusion.repeats import other_places
from cbcd.fusion.thumbnails import PERIOD


def places(peaks, speed=1.0, leeway=(0, 0)):
    """Fast action: a frame fits only the thumbnail of its very moment. The piece is at offset 10."""
    numbers = np.arange(40)
    apart = np.arange(150) * PERIOD - speed * numbers[:, None] / 10
    values = sum(height * (np.abs(apart - offset) < 0.07) for offset, height in {10: 0.8, **peaks}.items())
    found = other_places(Similarities(np.float32(values), numbers, 0), Line(10, speed), leeway)
    return [line.offset for line in found]


@pytest.mark.parametrize("speed", [1.0, 1.2])
def test_the_two_best_repeats_are_found_at_any_phase_of_the_thumbnails(speed):
    assert places({2.1: 0.78, 20.2: 0.75, 30.3: 0.85}, speed) == pytest.approx([30.3, 2.1], abs=0.01)


def test_a_poorer_place_or_one_within_the_leeway_is_left_out():
    assert places({20: 0.55}) == []
    assert places({20: 0.8, 40: 0.8}, leeway=(0, 15)) == pytest.approx([40])
