"""Settings of the audio detector."""

from dataclasses import dataclass

from cbcd.core.settings.fields import setting


@dataclass(frozen=True)
class AudioSettings:
    hash: str = setting(
        "zones",
        "'paper' hashes one frame's 15 mel bands; 'zones' a quarter of the spectrum in three frames.",
        choices=("zones", "paper"),
        stored=True,
    )
    frame_seconds: float = setting(0.0512, "Length of a frame.", low=0.02, high=0.2, stored=True)
    context_seconds: float = setting(
        0.4,
        "The hash compares bands after removing their mean over this long; 0 keeps it.",
        high=2,
        stored=True,
    )
    posting_seconds: float = setting(
        0.12, "Each zone keeps its most robust frame in this long.", low=0.01, high=1, stored=True
    )
    skip_steady: bool = setting(True, "Ignore tones, hum and chords that are held.", stored=True)
    assignments: int = setting(32, "Keys looked up for each hash of a query.", low=1, high=256)
    speed_assignments: int = setting(4, "The same, at each other speed that is tried.", low=1, high=256)
    max_speed: float = setting(
        1.25, "Copies up to this much faster or slower are looked for; 1 tries no other speed.", low=1, high=2
    )
    stop_limit: int = setting(500, "Keys with more postings in the whole index are ignored.", low=1)
    candidates: int = setting(32, "The most candidates for one chunk.", low=1)
