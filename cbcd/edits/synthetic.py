"""Generated footage that behaves like real video, for the demo and for tests.

Each shot is a textured scene under a moving camera, with objects that move by themselves. The sound is a
voice over notes and drum beats. Everything follows from the seed, and two seeds share nothing.
"""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

SHOT_SECONDS = (2.5, 6.0)
SYLLABLE_SECONDS = (0.1, 0.28)
NOTE_SECONDS = (0.15, 0.5)
SCENE_SIDE = 512
"""Scenes are drawn at one size, so that a seed shows the same thing at every frame size."""


def footage(
    seed: int,
    seconds: float,
    *,
    fps: float = 25,
    size: tuple[int, int] = (320, 180),
    sample_rate: int = 16_000,
) -> tuple[np.ndarray, np.ndarray]:
    """RGB frames and mono sound, as from `picture` and `sound`."""
    return picture(seed, seconds, fps=fps, size=size), sound(seed, seconds, sample_rate=sample_rate)


def picture(seed: int, seconds: float, *, fps: float = 25, size: tuple[int, int] = (320, 180)) -> np.ndarray:
    """uint8 RGB frames ``(n, height, width, 3)``; ``size`` is width and height.

    What is shown at a given time depends on the seed alone, not on the rate or the length.
    """
    frames = np.empty((round(seconds * fps), size[1], size[0], 3), np.uint8)
    for number, frame in enumerate(islice(endless_picture(seed, fps=fps, size=size), len(frames))):
        frames[number] = frame
    return frames


def endless_picture(seed: int, *, fps: float, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """The frames of `picture`, one at a time and without end."""
    rng = np.random.default_rng([seed, 0])
    number, start = 0, 0.0
    while True:
        length = rng.uniform(*SHOT_SECONDS)
        shot = _Shot(rng, size)
        while number / fps < start + length:
            yield shot.frame(number / fps - start)
            number += 1
        start += length


def sound(seed: int, seconds: float, *, sample_rate: int = 16_000) -> np.ndarray:
    """Mono float32: `speech` over `music`."""
    return 0.7 * speech(seed, seconds, sample_rate=sample_rate) + 0.5 * music(
        seed, seconds, sample_rate=sample_rate
    )


def speech(seed: int, seconds: float, *, sample_rate: int = 16_000) -> np.ndarray:
    """Syllables of a gliding, breathy voice, each with formants of its own, and short pauses."""
    rng = np.random.default_rng([seed, 1])
    voice, pitch = np.zeros(round(seconds * sample_rate), np.float32), rng.uniform(95, 230)
    start = 0
    while start < len(voice):
        length = 64 * round(rng.uniform(*SYLLABLE_SECONDS) * sample_rate / 64)
        onset, release = pitch * rng.uniform(0.75, 1.35, 2)
        cycles = np.cumsum(np.linspace(onset, release, length)) / sample_rate
        source = np.diff(np.floor(cycles), prepend=0) + rng.uniform(0.01, 0.08) * rng.standard_normal(length)
        formants = rng.uniform((250, 850, 1900, 3000), (850, 1900, 3000, 4500))
        syllable = _resonate(source, formants, rng.uniform(60, 220, 4), sample_rate)
        _add(voice, start, syllable * np.hanning(length) ** 0.5 * rng.uniform(0.3, 0.8))
        start += round(length * (rng.uniform(1.3, 2) if rng.random() < 0.15 else 0.85))
    return np.clip(voice, -1, 1)


def music(seed: int, seconds: float, *, sample_rate: int = 16_000) -> np.ndarray:
    """Plucked notes in a tuning of their own, each with a drum beat."""
    rng = np.random.default_rng([seed, 2])
    tune, key = np.zeros(round(seconds * sample_rate), np.float32), rng.uniform(110, 220)
    time = np.arange(sample_rate // 2, dtype=np.float32) / sample_rate
    start = 0
    while start < len(tune):
        partials = (key * 2 ** (rng.integers(24) / 12) * np.arange(1, 9)).astype(np.float32)
        weights = rng.random(8) / np.arange(1, 9) * (partials < sample_rate / 2)
        note = weights @ np.sin(2 * np.pi * np.outer(partials, time)) * np.exp(-rng.uniform(6, 12) * time)
        drum = _resonate(
            rng.standard_normal(len(time)), rng.uniform(100, 4000, 2), np.full(2, 500), sample_rate
        )
        _add(tune, start, 0.3 * note + 0.4 * drum * np.exp(-rng.uniform(10, 30) * time))
        start += round(rng.uniform(*NOTE_SECONDS) * sample_rate)
    return np.clip(tune, -1, 1)


def fresh_seed(rng: np.random.Generator) -> int:
    """A seed for material that must occur nowhere else."""
    return int(rng.integers(2**62))


def _resonate(source: np.ndarray, centres: np.ndarray, widths: np.ndarray, sample_rate: int) -> np.ndarray:
    """The source through resonances at those frequencies, with a peak of 1."""
    hertz = np.fft.rfftfreq(len(source), 1 / sample_rate)[:, None]
    gain = (1 / (1 + ((hertz - centres) / widths) ** 2) / np.sqrt(centres)).sum(axis=1)
    result = np.fft.irfft(np.fft.rfft(source) * gain, len(source))
    return result / np.abs(result).max()


def _add(track: np.ndarray, start: int, piece: np.ndarray) -> None:
    track[start : start + len(piece)] += piece[: len(track) - start]


class _Shot:
    """A scene, a camera that pans, zooms and rolls over it, and three objects that wander in front."""

    def __init__(self, rng: np.random.Generator, size: tuple[int, int]) -> None:
        self.size = size
        self.scene = _scene(rng, SCENE_SIDE, shapes=220)
        self.pan = rng.uniform(-0.02, 0.02, 2) * SCENE_SIDE
        self.zoom, self.roll = rng.uniform(-0.03, 0.03), rng.uniform(-1, 1)
        sides = np.maximum(rng.uniform(0.15, 0.35, (3, 2)) * min(size), 1).astype(int)
        self.objects = [_object(rng, width, height) for width, height in sides.tolist()]
        self.rates, self.phases = rng.uniform(0.3, 1.5, (3, 2)), rng.uniform(0, 2 * np.pi, (3, 2))

    def frame(self, time: float) -> np.ndarray:
        centre = SCENE_SIDE / 2 + self.pan * (time - SHOT_SECONDS[1] / 2)
        scale = max(self.size) / (0.65 * SCENE_SIDE) * (1 + self.zoom * time)
        camera: np.ndarray = cv2.getRotationMatrix2D(tuple(centre), self.roll * time, scale)
        camera[:, 2] += np.divide(self.size, 2) - centre
        # Four channels, because OpenCV warps them much faster than three.
        frame = cv2.warpAffine(self.scene, camera, self.size, borderMode=cv2.BORDER_REFLECT)
        places = 0.5 + 0.5 * np.sin(self.rates * time + self.phases)
        for (pixels, mask), place in zip(self.objects, places, strict=True):
            height, width = mask.shape
            left, top = (place * (self.size[0] - width, self.size[1] - height)).astype(int)
            cv2.copyTo(pixels, mask, frame[top : top + height, left : left + width])
        return cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB)


def _object(rng: np.random.Generator, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    mask = np.zeros((height, width), np.uint8)
    cv2.ellipse(mask, ((width / 2, height / 2), (width, height), 0), 255, -1)
    return cv2.resize(_scene(rng, 64, shapes=12), (width, height), interpolation=cv2.INTER_AREA), mask


def _scene(rng: np.random.Generator, side: int, *, shapes: int) -> np.ndarray:
    """RGBA: shapes from large to small, as in a dead-leaves model, under cloudy light at every scale."""
    scene = cv2.resize(rng.integers(30, 226, (4, 4, 4), np.uint8), (side, side))
    for radius in np.sort(4 + side / 7 * rng.random(shapes) ** 4)[::-1]:
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 9)))
        outline = rng.uniform(0, side, 2) + radius * np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(
            0.7, 1.5, 2
        )
        colour = rng.uniform(25, 230) + rng.uniform(-45, 45, 4)
        cv2.fillPoly(scene, [outline.astype(np.int32)], colour.tolist())
    light = np.zeros((4, 4), np.float32)
    while len(light) < side:
        grain = rng.standard_normal(light.shape, np.float32) * (28 / len(light) ** 0.35)
        light = cv2.pyrUp(light + grain)
    lit = cv2.add(scene, cv2.merge([light] * 4), dtype=cv2.CV_8U)
    return cv2.GaussianBlur(lit, (3, 3), 0.7)
