"""Splits a footage folder into the part that we tune on and the reserved third that figures come from.

The folder holds ``reference/``, ``other/``, ``speech/`` and, optionally, a ``sources.csv`` whose ``series``
column names clips that share a setting. A series is never split.
"""

import argparse
import csv
import hashlib
from pathlib import Path

PARTS = ("tuning", "reserved")
POOLS = ("reference", "other", "speech")

# One same-setting series on each side, so that both tuning and reporting meet lookalikes.
_PLACED = {"drill_gym": "tuning", "drill_track": "reserved"}


def clips(footage: Path, pool: str, part: str) -> list[Path]:
    """The files of one pool in one part. Speech alternates; other clips go by a hash of their series."""
    files = sorted(path for path in (footage / pool).iterdir() if path.is_file())
    if pool == "speech":
        return files[PARTS.index(part) :: 2]
    series = read_series(footage)
    return [path for path in files if _part_of(series.get(f"{pool}/{path.name}") or path.stem) == part]


def link_part(footage: Path, part: str, folder: Path) -> None:
    """Fill ``folder`` with the three pools of one part, as links."""
    for pool in POOLS:
        (folder / pool).mkdir(parents=True, exist_ok=True)
        for path in clips(footage, pool, part):
            link = folder / pool / path.name
            link.unlink(missing_ok=True)
            link.symlink_to(path.resolve())


def read_series(footage: Path) -> dict[str, str]:
    """The series of each ``pool/name`` that ``sources.csv`` lists."""
    if not (footage / "sources.csv").exists():
        return {}
    with (footage / "sources.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row["series"] for row in csv.DictReader(file)}


def _part_of(series: str) -> str:
    return _PLACED.get(series) or PARTS[hashlib.sha256(series.encode()).digest()[0] % 10 < 3]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    for name in PARTS:
        link_part(arguments.footage, name, arguments.folder / name)
