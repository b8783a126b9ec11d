"""An index or a model from elsewhere is data: neither can hold Python objects."""

import io
from pathlib import Path

import numpy as np
import pytest

from cbcd import DamagedIndexError, UsageError
from cbcd.core.model import load_part
from cbcd.store.container import ArrayWriter, read_arrays


class Toucher:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_a_model_is_refused_and_not_run(tmp_path):
    np.savez(tmp_path / "audio.npz", values=np.array([Toucher(marker := tmp_path / "marker")]))
    with pytest.raises(UsageError, match="no readable audio model"):
        load_part(tmp_path, "audio")
    assert not marker.exists()


def test_an_array_of_objects_in_a_segment_is_refused():
    writer = ArrayWriter(file := io.BytesIO())
    writer.reserve("owners", object, (4,))
    writer.finish({})
    with pytest.raises(DamagedIndexError):
        read_arrays(file.getvalue(), "segment")
