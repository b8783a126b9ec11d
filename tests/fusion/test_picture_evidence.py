"""What is too slight to be evidence, and which pairs are measured."""

import numpy as np
import pytest

from cbcd.core.geometry import WHOLE, box
from cbcd.core.timeline import Line
from cbcd.fusion.bands import texture
from cbcd.fusion.lines import Certainty
from cbcd.fusion.picture_evidence import picture_evidence
from cbcd.fusion.textures import paired
from cbcd.fusion.tracing import PictureTrace
from tests.fusion.test_evidence import EVERYWHERE, scenery


def evidence(scenes, noises, geometry=WHOLE):
    """Of pairs that show those scenes, the query's under that much of other ones."""
    ref = np.array([scenery(scene) for scene in scenes])
    others = np.array([noise * scenery((9, at)) for at, noise in enumerate(noises)], np.float32)
    ref, query, pairs = texture(ref), texture(ref + others), np.arange(len(ref))
    fits, shifts = paired(query, ref, EVERYWHERE), np.zeros((len(ref), 2))
    trace = PictureTrace(
        geometry,
        EVERYWHERE,
        Line(0),
        Certainty(1, 0, (0, 0), (0, 0)),
        4 * pairs,
        query,
        ref,
        shifts,
        EVERYWHERE,
        fits,
        fits,
    )
    return picture_evidence(trace, pairs)


@pytest.mark.parametrize(("count", "noise", "counts"), [(3, 0.8, False), (3, 0.2, True), (5, 0.8, True)])
def test_a_second_must_be_closely_alike(count, noise, counts):
    assert bool(evidence(range(count), [noise] * count)) == counts


def test_a_tiny_picture_must_move():
    tiny, clean = box(0, 0, 0.2, 0.2), [0.1] * 6
    assert not evidence([0] * 6, clean, tiny)
    assert evidence(range(6), clean, tiny)
    assert evidence([0] * 6, clean, box(0, 0, 0.3, 0.3))


def test_a_few_exact_pairs_are_measured_alone_unless_they_show_one_picture():
    noises = [1, 0, 1, 1, 0, 1, 0, 1]
    assert evidence(range(8), noises)["pairs"] == 3
    assert evidence([1, 0, 2, 3, 0, 4, 0, 5], noises)["pairs"] == 8
