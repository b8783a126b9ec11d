"""Settings of the global detector and of window detection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GlobalSettings:
    pass


@dataclass(frozen=True)
class WindowSettings:
    pass
