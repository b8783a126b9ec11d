"""New segment files: the drafts that workers write, and the merged ones that are committed."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from cbcd.core.files import write_atomically
from cbcd.core.fingerprints import Fingerprints
from cbcd.store.catalogue import SegmentFile
from cbcd.store.folder import IndexFolder, check_file, checksum
from cbcd.store.merge import merge_segments
from cbcd.store.segment import Segment
from cbcd.store.writer import write_segment


def write_draft(folder: IndexFolder, key: int, chunks: Sequence[Fingerprints]) -> SegmentFile:
    """Any process may write a draft. It is not synced, since committing it writes it anew."""
    path = folder.drafts / uuid.uuid4().hex
    with path.open("xb") as file:
        write_segment(file, [(key, chunk) for chunk in chunks])
    return _describe(path, [(key, chunk.seconds) for chunk in chunks])


def write_merged(
    folder: IndexFolder, home: Path, files: Sequence[SegmentFile], live: set[int]
) -> SegmentFile:
    """A durable segment with what is live of the ``files`` in ``home``."""
    for file in files:  # Otherwise damage would get a fresh checksum.
        check_file(home / file.name, file.crc)
    path = folder.segments / uuid.uuid4().hex
    with write_atomically(path) as output:
        merge_segments(output, [Segment.open(home / file.name, file.size) for file in files], live)
    return _describe(path, [held for file in files for held in file.owners.items() if held[0] in live])


def _describe(path: Path, holdings: Iterable[tuple[int, float]]) -> SegmentFile:
    owners: dict[int, float] = defaultdict(float)
    for key, seconds in holdings:
        owners[key] += seconds
    with path.open("rb") as file:
        crc = checksum(file)
        return SegmentFile(path.name, file.tell(), crc, dict(owners))
