"""One committed state of an index, mapped and ready to search, whatever a writer does afterwards."""

from dataclasses import dataclass

from cbcd.store.catalogue import Catalogue
from cbcd.store.collection import SegmentCollection
from cbcd.store.folder import IndexFolder
from cbcd.store.segment import Segment


@dataclass(frozen=True)
class Snapshot:
    folder: IndexFolder
    edition: bytes
    catalogue: Catalogue
    collection: SegmentCollection

    def is_current(self) -> bool:
        """False after a commit, and once a mapped file is cut short, when reading it would be fatal."""
        try:
            return self.folder.edition() == self.edition and all(
                (self.folder.segments / file.name).stat().st_size == file.size
                for file in self.catalogue.segments
            )
        except FileNotFoundError:
            return False


def open_snapshot(folder: IndexFolder) -> Snapshot:
    edition = folder.edition()

    def map_segments(catalogue: Catalogue) -> Snapshot:
        segments = [Segment.open(folder.segments / file.name, file.size) for file in catalogue.segments]
        videos = [(video.id, video.key, video.seconds) for video in catalogue.videos.values() if video.since]
        return Snapshot(folder, edition, catalogue, SegmentCollection(videos, segments))

    return folder.with_files(map_segments)
