"""Find which parts of a video are copied from a collection, and from where."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbcd.core.errors import CbcdError as CbcdError
    from cbcd.core.errors import DamagedIndexError as DamagedIndexError
    from cbcd.core.errors import MediaError as MediaError
    from cbcd.core.errors import StoreError as StoreError
    from cbcd.core.errors import UsageError as UsageError
    from cbcd.core.results import Copy as Copy
    from cbcd.core.results import QueryResult as QueryResult
    from cbcd.core.sharing import DedupeResult as DedupeResult
    from cbcd.engine.announcing import Event as Event
    from cbcd.engine.index import Index as Index
    from cbcd.engine.jobs import QueryFiles as QueryFiles
    from cbcd.engine.planning import AddSummary as AddSummary
    from cbcd.engine.supervisor import Limits as Limits
    from cbcd.engine.supervisor import stop_workers as stop_workers

_EXPORTS = {
    "core.errors": ("CbcdError", "DamagedIndexError", "MediaError", "StoreError", "UsageError"),
    "core.results": ("Copy", "QueryResult"),
    "core.sharing": ("DedupeResult",),
    "engine.announcing": ("Event",),
    "engine.index": ("Index",),
    "engine.jobs": ("QueryFiles",),
    "engine.planning": ("AddSummary",),
    "engine.supervisor": ("Limits", "stop_workers"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
