"""What a searching process keeps open from one call to the next: its pipeline, and the index."""

from functools import lru_cache
from typing import TYPE_CHECKING

from cbcd.core.errors import StoreError
from cbcd.engine.jobs import Setup
from cbcd.engine.supervisor import LOADING_PATIENCE
from cbcd.engine.worker import heartbeat
from cbcd.store.folder import IndexFolder, check_file
from cbcd.store.snapshot import Snapshot, open_snapshot

if TYPE_CHECKING:
    from cbcd.engine.pipeline import Pipeline

_snapshot: Snapshot | None = None


@lru_cache(maxsize=2)
def load_pipeline(setup: Setup) -> "Pipeline":
    heartbeat(LOADING_PATIENCE)
    # Only now, since a worker that merely splits a file should not keep the others waiting.
    from cbcd.engine.pipeline import Pipeline

    for part, crc in setup.model:
        if part in setup.settings.modalities:
            check_file(setup.folder.part_file(part), crc)
    return Pipeline(setup.folder.model, setup.settings)


def current_snapshot(folder: IndexFolder) -> Snapshot:
    """The last committed state, which is mapped again only after a commit."""
    global _snapshot
    snapshot = _snapshot
    if snapshot is None or snapshot.folder != folder or not snapshot.is_current():
        snapshot = _snapshot = None
        try:
            snapshot = _snapshot = open_snapshot(folder)
        except OSError as error:
            raise StoreError(f"can't open {folder.path}: {error}") from error
    return snapshot
