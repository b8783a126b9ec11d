"""One package for each modality, behind one small protocol."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

from cbcd.core.candidates import Findings
from cbcd.core.chunk import Chunk, Window
from cbcd.core.fingerprints import Collection, Fingerprints
from cbcd.core.model import load_part
from cbcd.core.settings import Settings

_CLASSES = {
    "global": "global_.detector:GlobalDetector",
    "local": "local.detector:LocalDetector",
    "audio": "audio.detector:AudioDetector",
    "spb": "spb.detector:SpbDetector",
}


class Detector(Protocol):
    """Built from ``(model arrays, settings)``. It keeps no state between calls, so threads may share it."""

    def fingerprint(self, chunk: Chunk) -> Fingerprints:
        """What to store for the seconds that a reference chunk owns, under names that start with its own."""

    def search(self, chunk: Chunk, windows: Sequence[Window], collection: Collection) -> Findings:
        """Candidates for a whole query chunk. ``windows`` are the insets and screens detected in it."""


def load_detector(modality: str, model: Path, settings: Settings) -> Detector:
    """Imports that modality alone, so that a run pays only for the detectors it uses."""
    module, name = _CLASSES[modality].split(":")
    return getattr(import_module(f"{__name__}.{module}"), name)(load_part(model, modality), settings)
