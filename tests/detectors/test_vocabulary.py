import numpy as np
import pytest

from cbcd.core.geometry import WHOLE
from cbcd.core.model import PACKAGED, load_part
from cbcd.detectors.global_ import dense
from cbcd.detectors.local import usift
from cbcd.detectors.vocabulary import Vocabulary
from tests.detectors.pictures import grey, squared_distances


@pytest.mark.parametrize(
    ("part", "name", "size"),
    [("global", "outer", 10_000), ("global", "inner", 10_000), ("local", "coarse", 50_000)],
)
def test_the_packaged_words_are_as_many_as_the_papers_and_mostly_the_exact_nearest_is_found(part, name, size):
    vocabulary, frames = Vocabulary.load(load_part(PACKAGED, part), name), grey(0, 20, fps=0.25)
    if part == "local":
        descriptors = usift.extract(frames, range(5), most=40, first_octave=1).descriptors
    else:
        descriptors = np.concatenate([dense.describe(frame, WHOLE)[int(name == "inner")] for frame in frames])
    exact = squared_distances(descriptors, vocabulary.words)
    found = np.take_along_axis(exact, vocabulary.nearest(descriptors, 5), axis=1)
    assert len(vocabulary.words) == size
    assert (np.diff(found) >= 0).all()
    assert np.mean(found[:, 0] == exact.min(1)) > 0.85
    assert np.mean(found[:, 0] / exact.min(1)) < 1.02


def test_a_saved_vocabulary_gives_each_word_itself():
    base = np.random.default_rng(0).integers(256, size=(30, 128), dtype=np.uint8)
    vocabulary = Vocabulary.load(Vocabulary.build(base).arrays("tiny"), "tiny")
    assert np.array_equal(vocabulary.words[::8], base)
    assert vocabulary.nearest(vocabulary.words)[:, 0].tolist() == list(range(240))
    assert vocabulary.nearest(base[:0], 3).shape == (0, 3)
