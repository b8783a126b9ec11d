"""Settings of the audio detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AudioSettings:
    pass
