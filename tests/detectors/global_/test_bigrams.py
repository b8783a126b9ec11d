import numpy as np
import pytest

from cbcd.core.chunk import Chunk
from cbcd.core.geometry import WHOLE
from cbcd.core.model import PACKAGED, load_part
from cbcd.core.settings import Settings
from cbcd.detectors import load_detector
from cbcd.detectors.global_ import dense
from cbcd.detectors.vocabulary import Vocabulary
from tests.detectors.pictures import grey


def postings(frames, **changes):
    detector = load_detector("global", PACKAGED, Settings().with_config({"global": changes}))
    return detector.fingerprint(Chunk(0, len(frames) / 10, frames)).postings["global"]


def test_five_words_for_each_descriptor_give_every_window_its_25_bigrams():
    frames, arrays = grey(0, 0.1), load_part(PACKAGED, "global")
    outer, inner = (
        Vocabulary.load(arrays, name).nearest(descriptors, 5).tolist()
        for name, descriptors in zip(("outer", "inner"), dense.describe(frames[0], WHOLE), strict=True)
    )
    expected = [(at, 10_000 * one + two) for at in range(40) for one in outer[at] for two in inner[at]]
    stored = postings(frames, ref_words=5)
    assert sorted(zip(stored.payload[:, 0], stored.keys, strict=True)) == sorted(expected)


@pytest.mark.parametrize(
    ("skips", "ticks"), [("never", range(0, 400, 50)), ("either", [0, 100, 200]), ("both", [0, 100, 200])]
)
def test_a_still_picture_is_stored_when_it_appears_and_every_two_seconds(skips, ticks):
    frames = np.concatenate([grey(0, 0.1).repeat(10, axis=0), grey(1, 0.1).repeat(30, axis=0)])
    assert postings(frames, ref_skips=skips).ticks.tolist() == np.repeat(ticks, 40).tolist()


def test_skipping_on_either_word_keeps_less_of_a_moving_picture_than_on_both():
    either, both, never = (len(postings(grey(0, 6), ref_skips=s).keys) for s in ("either", "both", "never"))
    assert 3 * 40 < either < both < never == 12 * 40
