"""Settings of the local detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LocalSettings:
    pass
