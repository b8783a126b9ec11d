"""Every tuning value, with its one default. A TOML file or a mapping overrides any of them."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cbcd.core.errors import UsageError
from cbcd.core.settings.audio import AudioSettings
from cbcd.core.settings.fields import flatten, setting, updated
from cbcd.core.settings.fusion import FusionSettings, ProfileSettings, VerifySettings
from cbcd.core.settings.global_ import GlobalSettings, WindowSettings
from cbcd.core.settings.local import LocalSettings
from cbcd.core.settings.spb import SpbSettings

MODALITIES = ("global", "local", "audio", "spb")
PROFILES = ("balanced", "nofa")
ORIENTATIONS = ("upright", "mirrored", "clockwise", "anticlockwise", "inverted")

Config = str | os.PathLike[str] | Mapping[str, Any] | None
"""A TOML file, or the same content as nested mappings."""


@dataclass(frozen=True)
class Settings:
    modalities: tuple[str, ...] = setting(MODALITIES, "The detectors to use.", choices=MODALITIES)
    profile: str = setting("balanced", "Whose threshold and bonuses apply.", choices=PROFILES)
    orientations: tuple[str, ...] = setting(
        ORIENTATIONS[:4], "How a copy's picture may be mirrored or turned.", choices=ORIENTATIONS
    )
    speeds: tuple[float, ...] = setting(
        (1.0, 0.8, 0.9, 1.12, 1.25), "Speeds that picture matches vote for; the usual first.", low=0.5, high=2
    )
    staggered: bool = setting(True, "Space a query's keyframes unevenly, so that some meet the reference's.")
    global_: GlobalSettings = field(default_factory=GlobalSettings)
    windows: WindowSettings = field(default_factory=WindowSettings)
    local: LocalSettings = field(default_factory=LocalSettings)
    audio: AudioSettings = field(default_factory=AudioSettings)
    spb: SpbSettings = field(default_factory=SpbSettings)
    fusion: FusionSettings = field(default_factory=FusionSettings)
    verify: VerifySettings = field(default_factory=VerifySettings)
    balanced: ProfileSettings = field(default_factory=ProfileSettings)
    nofa: ProfileSettings = field(default_factory=ProfileSettings.nofa)

    @property
    def active_profile(self) -> ProfileSettings:
        return getattr(self, self.profile)

    @property
    def uses_thumbnails(self) -> bool:
        """SPB without the SIFT detectors is the fast path: it verifies on its own codes."""
        return "global" in self.modalities or "local" in self.modalities

    def with_config(self, config: Config) -> "Settings":
        """These settings with those of ``config`` on top. Raises `UsageError` for a wrong name or value."""
        return updated(self, read_config(config))

    def as_config(self, *, stored_only: bool = False) -> dict[str, Any]:
        """Nested plain values that `with_config` reads back; optionally just those an index keeps."""
        config: dict[str, Any] = {}
        for name, (value, item) in flatten(self).items():
            if item.metadata["stored"] or not stored_only:
                section, _, key = name.rpartition(".")
                (config.setdefault(section, {}) if section else config)[key] = value
        return config


def read_config(config: Config) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    try:
        return tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"can't read the settings in {os.fspath(config)}: {error}") from error
