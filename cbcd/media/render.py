"""From a decoded frame to what a player shows: upright, with square pixels, in full range."""

from dataclasses import dataclass

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream


@dataclass(frozen=True)
class Orientation:
    """How to bring a stored frame upright: transpose it, then step through its rows and columns."""

    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: VideoFrame) -> "Orientation":
        """Read the display matrix, since the angle alone can't tell a mirror from a half turn."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return cls(True, -1 if b < 0 else 1, -1 if c < 0 else 1)
        return cls(False, -1 if d < 0 else 1, -1 if a < 0 else 1)

    def apply(self, image: np.ndarray) -> np.ndarray:
        return (image.swapaxes(0, 1) if self.transposed else image)[:: self.row_step, :: self.column_step]


def display_size(stream: VideoStream, frame: VideoFrame) -> tuple[float, float]:
    """Width and height in square pixels before any turn: the stream's, and so the same after a seek."""
    width, height = (stream.width, stream.height) if stream.width else (frame.width, frame.height)
    return width * float(stream.sample_aspect_ratio or 1), height


class Renderer:
    """Draws every frame of a track at one size, ``side`` pixels on the long side, in grey or RGB."""

    def __init__(self, stream: VideoStream, first: VideoFrame, side: int, colour: bool) -> None:
        width, height = display_size(stream, first)
        scale = side / max(width, height)
        self._width, self._height = max(1, round(width * scale)), max(1, round(height * scale))
        self._orientation = Orientation.of(first)
        self._format = "rgb24" if colour else "gray"
        self._scaler = VideoReformatter()
        size = (self._width, self._height) if self._orientation.transposed else (self._height, self._width)
        self.shape = (*size, 3) if colour else size

    def draw(self, frame: VideoFrame, out: np.ndarray) -> None:
        """Fill ``out``, which is uint8 of ``shape``."""
        scaled = self._scaler.reformat(
            frame, self._width, self._height, self._format, interpolation="AREA", dst_color_range=2, threads=1
        )
        out[:] = self._orientation.apply(scaled.to_ndarray())
