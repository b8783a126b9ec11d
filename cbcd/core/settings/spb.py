"""Settings of the SPB detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpbSettings:
    pass
