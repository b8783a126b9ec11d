"""A model is a folder with one ``.npz`` of plain arrays for each part. Loading it runs no code."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cbcd.core.errors import UsageError
from cbcd.core.files import write_atomically

Arrays = Mapping[str, np.ndarray]

PACKAGED = Path(__file__).parent.parent / "data" / "model"


def load_part(folder: Path, part: str) -> Arrays:
    """The arrays of one modality, or of ``calibration``."""
    try:
        with np.load(folder / f"{part}.npz", allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"{folder} has no readable {part} model: {error}") from error


def save_part(folder: Path, part: str, arrays: Arrays) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with write_atomically(folder / f"{part}.npz") as file:
        np.savez(file, allow_pickle=False, **arrays)
