"""An index's own settings and model, and what a user may change of them."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cbcd.core.errors import UsageError
from cbcd.core.settings import MODALITIES, Config, Settings, read_config
from cbcd.core.settings.fields import flatten
from cbcd.store.catalogue import Catalogue

Modalities = str | Sequence[str] | None
"""Names, in a sequence or separated by commas."""

CALIBRATION = "calibration"


def overrides(config: Config, profile: str | None, modalities: Modalities) -> dict[str, Any]:
    """One configuration in which ``profile`` and ``modalities`` win over those of ``config``."""
    merged = dict(read_config(config))
    if profile is not None:
        merged["profile"] = profile
    if isinstance(modalities, str):
        modalities = [name.strip() for name in modalities.split(",")]
    if modalities is not None:
        merged["modalities"] = list(modalities)
    return merged


def layered(configs: Iterable[Mapping[str, Any]]) -> Settings:
    """The defaults with each configuration on top, and the modalities in their usual order."""
    settings = Settings()
    for config in configs:
        settings = settings.with_config(config)
    return replace(settings, modalities=tuple(name for name in MODALITIES if name in settings.modalities))


def kept_config(settings: Settings) -> dict[str, Any]:
    """What a new index keeps of its settings."""
    return {"modalities": settings.modalities, **settings.as_config(stored_only=True)}


def search_settings(catalogue: Catalogue, configs: Iterable[Mapping[str, Any]]) -> Settings:
    """The index's settings with ``configs`` on top. Raises `UsageError` if its fingerprints forbid them."""
    held, wanted = layered([catalogue.config]), layered([catalogue.config, *configs])
    if lacking := [name for name in wanted.modalities if name not in held.modalities]:
        raise UsageError(
            f"this index holds {', '.join(held.modalities)} fingerprints, and none for {', '.join(lacking)}; "
            "leave those out, or make a new index with them"
        )
    held_values = flatten(held)
    for name, (value, item) in flatten(wanted).items():
        if item.metadata["stored"] and value != held_values[name][0]:
            raise UsageError(
                f"this index was made with {name} = {held_values[name][0]}, which shapes its fingerprints; "
                f"{name} = {value} needs a new index"
            )
    return wanted


def adding_settings(catalogue: Catalogue, config: Mapping[str, Any], model: Path | None) -> Settings:
    """As `search_settings`, but each video must get every modality, and from the same model."""
    settings, held = search_settings(catalogue, [config]), catalogue.config["modalities"]
    if len(settings.modalities) < len(held):
        raise UsageError(
            f"this index holds {', '.join(held)} fingerprints of every video; "
            f"{', '.join(settings.modalities)} alone needs a new index"
        )
    if model is not None:
        for part, content in model_files(model, settings).items():
            if zlib.crc32(content) != catalogue.model[part]:
                raise UsageError(f"this index was made with another {part} model; {model} needs a new index")
    return settings


def model_files(model: Path | None, settings: Settings) -> dict[str, bytes]:
    """The content of the parts that these settings use, from a model's folder or the packaged one."""
    from cbcd.core.model import PACKAGED, load_part

    folder, parts = model or PACKAGED, (*settings.modalities, CALIBRATION)
    for part in parts:
        load_part(folder, part)  # An index must not be born with a damaged model.
    return {part: (folder / f"{part}.npz").read_bytes() for part in parts}
