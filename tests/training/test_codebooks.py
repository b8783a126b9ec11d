import faiss
import numpy as np
import pytest

from cbcd.training.codebooks import train_product_quantiser

KINDS = np.arange(40) % 2
STRAYS = 4


@pytest.fixture(scope="module")
def words():
    """Two kinds of word. The first few look like the other kind, so they start with the wrong codebook."""
    looks = KINDS ^ (np.arange(40) < STRAYS)
    return (100 + 50 * looks[:, None] + np.random.default_rng(0).integers(5, size=(40, 128))).astype(np.uint8)


def sample(words, count, seed):
    """The residuals of one kind of cell spread along the even axes, and those of the other along the odd."""
    rng = np.random.default_rng(seed)
    cells = rng.integers(len(words), size=count, dtype=np.int32)
    spread = np.where(np.arange(128) % 2 == KINDS[cells, None], 15, 1)
    return (words[cells] + rng.normal(0, spread)).round().astype(np.uint8), cells


def train(words, count, codebooks, seed=0):
    return train_product_quantiser(words, *sample(words, count, 1), codebooks, np.random.default_rng(seed))


def unseen_error(quantiser):
    descriptors, cells = sample(quantiser.words, 1000, 2)
    entries = quantiser.codebooks[
        np.arange(8), quantiser.pointers[cells], quantiser.encode(descriptors, cells)
    ]
    return np.mean((descriptors.astype(float) - quantiser.words[cells] - entries.reshape(-1, 128)) ** 2)


def test_one_codebook_is_as_good_as_that_of_faiss(words):
    training, unseen = (
        descriptors.astype(np.float32) - words[cells]
        for descriptors, cells in (sample(words, 10_000, 1), sample(words, 1000, 2))
    )
    theirs = faiss.ProductQuantizer(128, 8, 8)
    theirs.train(training)
    error = np.mean((theirs.decode(theirs.compute_codes(unseen)) - unseen) ** 2)
    assert unseen_error(train(words, 10_000, 1)) == pytest.approx(error, rel=0.03)


def test_cells_move_to_the_codebook_that_suits_them_and_the_error_falls(words):
    quantiser = train(words, 10_000, 2)
    assert np.array_equal(quantiser.pointers != quantiser.pointers[0], np.tile(KINDS[:, None], 8))
    assert unseen_error(quantiser) < 0.9 * unseen_error(train(words, 10_000, 1))


def test_a_seed_gives_the_same_codebooks_and_few_descriptors_few_of_them(words):
    first, again, other = (train(words, 8200, 256, seed) for seed in (3, 3, 4))
    assert first.codebooks.shape == (8, 2, 256, 16)
    assert np.array_equal(first.pointers, again.pointers)
    assert np.array_equal(first.codebooks, again.codebooks)
    assert not np.array_equal(first.codebooks, other.codebooks)
    assert train(words, 100, 256).codebooks.shape == (8, 1, 256, 16)
