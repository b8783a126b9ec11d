"""Real searches in segments whose bytes have been overwritten. A search does not check them all."""

import shutil

import numpy as np
import pytest

from cbcd import DamagedIndexError, Index
from cbcd.store.container import read_arrays


@pytest.mark.parametrize(
    "part", ["keys", "positions", "payload", "directory", "bytes", "places", "owners", "starts", "pages"]
)
def test_a_search_ends_with_a_result_or_names_the_damage(films, tmp_path, part):
    index = Index(shutil.copytree(films.index, tmp_path / "index"), jobs=1)
    (segment,) = (index.path / "segments").iterdir()
    content, rng = bytearray(segment.read_bytes()), np.random.default_rng(0)
    for name, array in read_arrays(content, "")[0].items():
        if name.endswith(part) and array.size:
            octets = array.reshape(-1).view(np.uint8)
            places = rng.integers(0, len(octets), 1 + len(octets) // 20)
            octets[places] ^= rng.integers(1, 256, len(places), np.uint8)
    segment.write_bytes(content)
    assert [problem.file for problem in index.verify()] == [segment]
    try:
        (result,) = index.search(films.intro)
    except DamagedIndexError:
        return
    assert (result.status, result.message) == ("ok", "")
