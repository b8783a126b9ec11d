"""Settings of fusion, verification and the two application profiles."""

from dataclasses import dataclass

from cbcd.core.settings.fields import setting


@dataclass(frozen=True)
class FusionSettings:
    pass


@dataclass(frozen=True)
class VerifySettings:
    enabled: bool = setting(True, "Compare pictures and sound along each candidate; off, votes decide.")


@dataclass(frozen=True)
class ProfileSettings:
    threshold: float = setting(0.9, "The least confidence that is reported as a copy.", high=1)
    bonus: tuple[float, ...] = setting((3.0, 5.0, 6.0), "Added when two, three and four detectors agree.")

    @classmethod
    def nofa(cls) -> "ProfileSettings":
        return cls(threshold=0.99, bonus=(5.0, 10.0, 12.0))
