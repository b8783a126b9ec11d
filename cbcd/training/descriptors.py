"""Training descriptors from footage, multiplied by random crops, scales, tones and blurs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cbcd.core.geometry import WHOLE
from cbcd.core.timeline import FRAME_SIDE, REF_CHUNK
from cbcd.detectors.global_ import dense
from cbcd.detectors.local import usift
from cbcd.detectors.sift import LENGTH
from cbcd.media.read import read_chunks

POINTS = 160
"""Keypoints from each sampled frame."""


@dataclass(frozen=True)
class Descriptors:
    """uint8 ``(n, 128)`` each: at keypoints, and of the dense windows' outer and inner parts."""

    local: np.ndarray
    outer: np.ndarray
    inner: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Descriptors"]) -> "Descriptors":
        none = np.empty((0, LENGTH), np.uint8)
        columns = zip(
            (none, none, none), *((part.local, part.outer, part.inner) for part in parts), strict=True
        )
        return cls(*(np.concatenate(column) for column in columns))


def sample_descriptors(path: Path, *, share: float, seed: Sequence[int]) -> Descriptors:
    """From that ``share`` of the file's frames, each varied at random."""
    random, parts = np.random.default_rng(seed), []
    for chunk in read_chunks(path, seconds=REF_CHUNK, overlap=0, sound=False):
        for frame in chunk.frames[random.random(len(chunk.frames)) < share]:
            varied = _vary(frame, random)
            keypoints = usift.extract(varied[None], [0], most=POINTS, first_octave=1)
            outer, inner = dense.describe(varied, WHOLE)
            parts.append(Descriptors(keypoints.descriptors, outer[outer.any(1)], inner[inner.any(1)]))
    return Descriptors.joined(parts)


def _vary(frame: np.ndarray, random: np.random.Generator) -> np.ndarray:
    height, width = frame.shape
    zoom = np.exp(random.uniform(0, 0.9))
    centre = np.array([width, height]) * (0.5 + random.uniform(-0.5, 0.5, 2) * (1 - 1 / zoom))
    size = np.array([FRAME_SIDE, FRAME_SIDE * random.uniform(0.5, 0.8)])[:: 1 if width >= height else -1]
    warp = cv2.getRotationMatrix2D(tuple(centre), random.normal(0, 5), zoom)
    warp[:, 2] += size / 2 - centre
    varied = cv2.warpAffine(frame, warp, size.astype(int).tolist(), borderMode=cv2.BORDER_REFLECT)
    tones = 255 * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.3))
    varied = cv2.LUT(varied, tones.round().astype(np.uint8))
    return cv2.GaussianBlur(varied, (0, 0), random.uniform(0.1, 1.2))
