"""From a decoded frame to what a player shows: upright, with square pixels, in full range."""

import re
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange, VideoReformatter

from cbcd.media.tone import to_screen

_LUMA_FIRST = re.compile(r"(?:yuvj?4[0-4]{2}p|gray)(?:(\d+)le)?|nv12")
"""Pixel formats whose first plane is the luma, with its depth where that is over 8 bits."""


@dataclass(frozen=True)
class Orientation:
    """How to bring a stored frame upright: transpose it, then step through its rows and columns."""

    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: VideoFrame) -> "Orientation":
        """Read the display matrix, since the angle alone can't tell a mirror from a half turn."""
        # ``frame.side_data`` would tie the frame into a cycle, and keep its buffers until a collection.
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return cls(True, -1 if b < 0 else 1, -1 if c < 0 else 1)
        return cls(False, -1 if d < 0 else 1, -1 if a < 0 else 1)

    def apply(self, image: np.ndarray) -> np.ndarray:
        return (image.swapaxes(0, 1) if self.transposed else image)[:: self.row_step, :: self.column_step]


class Renderer:
    """Draws every frame of a track at one size, ``side`` pixels on the long side, in grey or RGB.

    ``size`` is the width and height in square pixels, before the turn that ``first`` asks for.
    """

    def __init__(self, size: tuple[float, float], first: VideoFrame, side: int, colour: bool) -> None:
        self._width, self._height = (max(1, round(length * side / max(size))) for length in size)
        self._orientation = Orientation.of(first)
        self._colour = colour
        self._converter = VideoReformatter()
        shape = (self._width, self._height) if self._orientation.transposed else (self._height, self._width)
        self.shape = (*shape, 3) if colour else shape

    def draw(self, frame: VideoFrame, out: np.ndarray) -> None:
        """Fill ``out``, which is contiguous uint8 of ``shape``."""
        name, plane = frame.format.name, frame.planes[0]
        luma = None if self._colour or plane.line_size < 0 else _LUMA_FIRST.fullmatch(name)
        if luma:
            depth = np.uint16 if luma[1] else np.uint8
            rows = np.frombuffer(cast(bytes, plane), depth).reshape(frame.height, -1)
            image = self._scale(rows[:, : frame.width], frame.interlaced_frame)
            if luma[1]:
                image = cv2.convertScaleAbs(image, alpha=2.0 ** (8 - int(luma[1])))
            full = (
                name.startswith(("yuvj", "gray"))
                if not frame.color_range
                else frame.color_range == ColorRange.JPEG
            )
        else:
            image, full = self._scale(self._rgb(frame), frame.interlaced_frame), True
            if not self._colour:
                image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        to_screen(self._orientation.apply(image), out, limited=not full, transfer=frame.color_trc)

    def _rgb(self, frame: VideoFrame) -> np.ndarray:
        """The frame at its own size, over black where it is transparent."""
        if not any(component.is_alpha for component in frame.format.components):
            return self._converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        image: np.ndarray = self._converter.reformat(frame, format="rgba", threads=1).to_ndarray()
        if image[..., 3].any():  # Screen recorders leave the fourth channel at zero.
            image = cv2.cvtColor(image, cv2.COLOR_RGBA2mRGBA)
        return cv2.cvtColor(image, cv2.COLOR_RGBA2RGB)

    def _scale(self, image: np.ndarray, interlaced: bool) -> np.ndarray:
        """Halve while that fits, then interpolate: nearly an area average, at a fraction of its cost.

        Halving the height also blends the two fields of an interlaced frame.
        """
        while True:
            height, width = image.shape[:2]
            across = 0.5 if width >= 2 * self._width else 1
            down = 0.5 if height >= 2 * self._height or (interlaced and height > 1) else 1
            if across == down == 1:
                break
            image = cv2.resize(image, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
            interlaced = False
        if (width, height) == (self._width, self._height):
            return image
        return cv2.resize(image, (self._width, self._height), interpolation=cv2.INTER_LINEAR)
