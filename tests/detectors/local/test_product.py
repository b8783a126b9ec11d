from dataclasses import replace

import numpy as np
import pytest

from cbcd.core.errors import UsageError
from tests.detectors.local.quantiser import PROBES, QUANTISER, QUERIES, entries
from tests.detectors.pictures import squared_distances


def test_each_byte_names_the_nearest_entry_of_the_cells_own_codebook():
    extremes = np.concatenate([QUERIES, np.random.default_rng(1).choice(np.uint8([0, 255]), QUERIES.shape)])
    cells = np.tile(PROBES[:, 0], 2)
    expected = [
        [squared_distances(parts[[part]], entries(cell, part)).argmin() for part in range(8)]
        for parts, cell in zip(extremes.reshape(-1, 8, 16), cells, strict=True)
    ]
    assert QUANTISER.encode(extremes, cells).tolist() == expected


@pytest.mark.parametrize(
    "wrong",
    [
        {"pointers": QUANTISER.pointers + 1},
        {"pointers": QUANTISER.pointers[1:]},
        {"codebooks": QUANTISER.codebooks[:, :, :255]},
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(wrong):
    with pytest.raises(UsageError, match="don't fit"):
        replace(QUANTISER, **wrong)
