"""A collection that lives in memory, for training and tests. It has the layout of one on disk."""

import io
from collections.abc import Mapping, Sequence

from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.store.collection import SegmentCollection
from cbcd.store.segment import Segment
from cbcd.store.writer import write_segment


def collect(videos: Mapping[str, Sequence[Fingerprints]]) -> Collection:
    """The collection of these ids, each with the fingerprints of its chunks."""
    file = io.BytesIO()
    write_segment(file, [(key, chunk) for key, chunks in enumerate(videos.values()) for chunk in chunks])
    listed = [
        (video_id, key, max((chunk.start + chunk.seconds for chunk in chunks), default=0.0))
        for key, (video_id, chunks) in enumerate(videos.items())
    ]
    return SegmentCollection(listed, [Segment(file.getvalue(), "the collection in memory")])
