"""What a picture edit is: it draws its strengths for a `Stage`, and returns an `Effect` on single frames.

Working a frame at a time keeps memory flat, and lets an edit compute its maps and tables once.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from cbcd.core import geometry
from cbcd.edits import synthetic

Size = tuple[int, int]
"""Width and height in pixels."""

NOMINAL_SIDE = 320
"""Strengths in pixels or bits are stated for frames of this long side, and scale with the frame."""


@dataclass(frozen=True)
class Stage:
    """The frames that an edit will get. ``scale`` is the source's long side over `NOMINAL_SIDE`.

    Each call of ``other_footage`` gives an endless run of unrelated frames, grey or RGB, of any size.
    """

    rng: np.random.Generator
    size: Size
    fps: float
    grey: bool
    scale: float
    other_footage: Callable[[], Iterator[np.ndarray]]

    def either(self, low: tuple[float, float], high: tuple[float, float]) -> float:
        """A value from one of two ranges."""
        return self.rng.uniform(*(low, high)[self.rng.integers(2)])

    def adopt(self, pixels: np.ndarray) -> np.ndarray:
        """The picture in grey or RGB, as the frames are."""
        if (pixels.ndim == 2) == self.grey:
            return pixels
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if self.grey else cv2.COLOR_GRAY2RGB)

    def blank(self, size: Size, level: int = 0) -> np.ndarray:
        return self.adopt(np.full(size[::-1], level, np.uint8))

    def artwork(self, size: Size) -> np.ndarray:
        """A textured still that occurs nowhere else."""
        return self.adopt(synthetic.picture(synthetic.fresh_seed(self.rng), 1, fps=1, size=size)[0])


@dataclass(frozen=True)
class Effect:
    """``apply(frame, number)`` is called on each frame in turn, and leaves its input as it was.

    ``geometry`` maps the input to the output, which has ``size`` if that differs. ``bit_rate`` asks for the
    result to be encoded at that many bits a second. ``note`` names the edit and its strength.
    """

    note: str
    apply: Callable[[np.ndarray, int], np.ndarray]
    geometry: np.ndarray = field(default_factory=geometry.WHOLE.copy)
    size: Size | None = None
    bit_rate: int | None = None


@dataclass(frozen=True)
class Box:
    """An upright rectangle of whole pixels."""

    left: int
    top: int
    size: Size

    @classmethod
    def inside(cls, frame: Size, size: Size, place: tuple[float, float] | np.ndarray = (0.5, 0.5)) -> "Box":
        """``place`` runs from 0 to 1 over the room that the frame leaves, across and down."""
        return cls(round((frame[0] - size[0]) * place[0]), round((frame[1] - size[1]) * place[1]), size)

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """A view of that part of a frame."""
        return pixels[self.top : self.top + self.size[1], self.left : self.left + self.size[0]]

    def paste(self, pixels: np.ndarray, background: np.ndarray) -> np.ndarray:
        """A copy of the background with the picture scaled into this box."""
        result = background.copy()
        self.of(result)[:] = resize(pixels, self.size)
        return result

    def geometry(self, frame: Size) -> np.ndarray:
        right, bottom = self.left + self.size[0], self.top + self.size[1]
        return geometry.box(self.left / frame[0], self.top / frame[1], right / frame[0], bottom / frame[1])


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def scaled(size: Size, across: float, down: float | None = None) -> Size:
    """That share of a size, in the even numbers that H.264 needs."""
    width, height = round(size[0] * across), round(size[1] * (down or across))
    return max(2, width & ~1), max(2, height & ~1)


def fitted(size: Size, frame: Size) -> Size:
    """The largest size of the same shape that fits in the frame."""
    return scaled(size, min(frame[0] / size[0], frame[1] / size[1]))


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    if size == size_of(pixels):
        return pixels
    shrinking = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def cover(pixels: np.ndarray, size: Size) -> np.ndarray:
    """The middle of a picture, scaled to fill that size without distortion."""
    return resize(Box.inside(size_of(pixels), fitted(size, size_of(pixels))).of(pixels), size)


def in_pixels(mapping: np.ndarray, source: Size, target: Size) -> np.ndarray:
    """A geometry as the matrix that OpenCV's warps take."""
    return np.linalg.inv(geometry.from_pixels(*target)) @ mapping @ geometry.from_pixels(*source)
