"""Settings of fusion, verification and the two application profiles."""

from dataclasses import dataclass

from cbcd.core.settings.fields import setting


@dataclass(frozen=True)
class FusionSettings:
    global_floor: float = setting(3.0, "The least background score of the global detector.", low=1e-6)
    local_floor: float = setting(3.0, "The same for the local detector.", low=1e-6)
    audio_floor: float = setting(10.0, "The same for the audio detector.", low=1e-6)
    spb_floor: float = setting(10.0, "The same for SPB.", low=1e-6)
    normalise_frames: bool = setting(True, "Scale each detector's frame scores to a sum of 1 before merging.")
    alpha: float = setting(8.0, "Seconds added to a segment's length, against short ones (equation 3).")
    beta: float = setting(8.0, "The second such term; only their sum matters.")


@dataclass(frozen=True)
class VerifySettings:
    enabled: bool = setting(True, "Compare pictures and sound along each candidate; off, votes decide.")
    all_frames: bool = setting(True, "Read a query at up to 30 frames a second for that, not at 10.")
    least_votes: float = setting(0.6, "The least sum of normalised scores whose line is tried.")
    patience: int = setting(8, "Candidates of a chunk that may fail before the rest are dropped.", low=1)


@dataclass(frozen=True)
class ProfileSettings:
    threshold: float = setting(0.9, "The least confidence that is reported as a copy.", high=1)
    bonus: tuple[float, ...] = setting((3.0, 5.0, 6.0), "Added when two, three and four detectors agree.")

    @classmethod
    def nofa(cls) -> "ProfileSettings":
        return cls(threshold=0.99, bonus=(5.0, 10.0, 12.0))
