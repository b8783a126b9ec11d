"""A file of named arrays that can be used where it is mapped: magic, arrays, JSON footer, trailer."""

import json
import math
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from cbcd.core.errors import DamagedIndexError

MAGIC = b"cbcdseg1"
_TRAILER = struct.Struct("<QI")  # The footer's length and its CRC-32.
_ALIGNMENT = 64


class ArrayWriter:
    """Lays arrays out in a seekable file. Large ones are reserved first and filled piece by piece."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._entries: dict[str, dict[str, Any]] = {}
        self._end = file.write(MAGIC)

    def reserve(self, name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> None:
        offset = self._end + -self._end % _ALIGNMENT
        self._entries[name] = {"dtype": np.dtype(dtype).str, "shape": shape, "offset": offset}
        self._end = offset + math.prod(shape) * np.dtype(dtype).itemsize

    def fill(self, name: str, row: int, values: np.ndarray) -> None:
        """Write ``values`` into a reserved array, from that row on."""
        entry = self._entries[name]
        values = np.ascontiguousarray(values, entry["dtype"])
        self._file.seek(entry["offset"] + row * math.prod(entry["shape"][1:]) * values.itemsize)
        self._file.write(values.ravel().data)

    def add_guarded(self, name: str, values: np.ndarray) -> None:
        """Write a small array with a checksum that every reader tests."""
        self.reserve(name, values.dtype, values.shape)
        self.fill(name, 0, values)
        self._entries[name]["crc"] = zlib.crc32(values.tobytes())

    def finish(self, notes: dict[str, Any]) -> None:
        footer = json.dumps({"arrays": self._entries, "notes": notes}, separators=(",", ":")).encode()
        self._file.seek(self._end)
        self._file.write(footer + _TRAILER.pack(len(footer), zlib.crc32(footer)))


def read_arrays(buffer: Any, label: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Views of the arrays in ``buffer``, and the writer's notes. ``label`` names the file in errors."""
    try:
        length, crc = _TRAILER.unpack(buffer[-_TRAILER.size :])
        text = buffer[-_TRAILER.size - length : -_TRAILER.size]
        if buffer[: len(MAGIC)] != MAGIC or zlib.crc32(text) != crc:
            raise ValueError("its table of contents fails its checksum")
        footer = json.loads(text)
        return {name: _view(buffer, entry) for name, entry in footer["arrays"].items()}, footer["notes"]
    except (struct.error, ValueError, KeyError, TypeError) as error:
        raise DamagedIndexError(f"{label} is damaged: {error}") from error


def _view(buffer: Any, entry: dict[str, Any]) -> np.ndarray:
    array = np.frombuffer(buffer, entry["dtype"], math.prod(entry["shape"]), entry["offset"])
    if "crc" in entry and zlib.crc32(array.data) != entry["crc"]:
        raise ValueError("a table fails its checksum")
    return array.reshape(entry["shape"])
