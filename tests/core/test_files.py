import os

import pytest

from cbcd.core.files import write_output


def test_an_output_that_fails_to_be_written_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    write_output(path := tmp_path / "found.csv", b"old")

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_output(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
