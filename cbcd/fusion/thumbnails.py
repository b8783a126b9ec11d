"""The small grey pictures of a reference that verification compares a query with.

A chunk's thumbnails are one byte sequence: the int32 end of each block, then the blocks. A block is the
deflated differences of its pictures, first in time and then along each row.
"""

import zlib

import cv2
import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.errors import DamagedIndexError
from cbcd.core.fingerprints import Collection
from cbcd.core.kernels import kernel
from cbcd.core.timeline import FPS

NAME = "thumbnails"
SIDE = 48
STRIDE = 4
"""Frames from one thumbnail to the next."""
PERIOD = STRIDE / FPS
BLOCK = 15
"""Thumbnails that are compressed together; a reference chunk holds a whole number of blocks."""
_LEVELS = 40
"""Grey steps between a block's darkest and brightest parts, which keeps dark footage as sharp as any."""


def pack(chunk: Chunk) -> np.ndarray:
    """The stored form of the thumbnails of the seconds that a chunk owns."""
    frames = chunk.frames[: round(chunk.seconds * FPS) : STRIDE]
    small = np.array([_shrink(frame) for frame in frames])
    blocks = [_deflate(small[first : first + BLOCK]) for first in range(0, len(small), BLOCK)]
    ends = 4 * len(blocks) + np.cumsum([0, *map(len, blocks)]) + 4
    return np.frombuffer(ends.astype("<i4").tobytes() + b"".join(blocks), np.uint8)


def load_block(collection: Collection, ref: int, number: int) -> np.ndarray:
    """uint8 ``(n, SIDE, SIDE)`` from thumbnail ``number * BLOCK`` on; fewer than a block at the end."""
    start = number * BLOCK * PERIOD
    for chunk_start, packed in collection.pieces(NAME, ref, start + PERIOD / 4, start + PERIOD / 2):
        try:
            ends = np.frombuffer(packed[: int.from_bytes(packed[:4], "little")].tobytes(), "<i4")
            at = number - round(chunk_start / (BLOCK * PERIOD))
            if at + 1 < len(ends):
                return _inflate(packed[ends[at] : ends[at + 1]].tobytes())
        except (ValueError, IndexError, zlib.error) as error:
            raise DamagedIndexError(f"the thumbnails of {collection.ids[ref]} are damaged") from error
    return np.empty((0, SIDE, SIDE), np.uint8)


def _shrink(frame: np.ndarray) -> np.ndarray:
    """Steps of at most a half each are much faster than one exact area average."""
    height, width = frame.shape
    frame = cv2.resize(frame, (max(width // 2, 2 * SIDE), max(height // 2, 2 * SIDE)))
    return cv2.resize(cv2.resize(frame, (2 * SIDE, 2 * SIDE)), (SIDE, SIDE))


def _deflate(pictures: np.ndarray) -> bytes:
    sample = np.sort(pictures[:, ::4, ::4], axis=None, kind="stable")
    step = max(1, round((int(sample[-1 - len(sample) // 20]) - int(sample[len(sample) // 20])) / _LEVELS))
    levels = pictures // np.uint8(step)
    for axis in (0, 2):
        levels = np.diff(levels, axis=axis, prepend=np.uint8(0))
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return bytes([step]) + compressor.compress(levels.tobytes()) + compressor.flush()


def _inflate(block: bytes) -> np.ndarray:
    raw = zlib.decompressobj().decompress(block[1:], BLOCK * SIDE * SIDE)
    return _summed(np.frombuffer(raw, np.uint8).reshape(-1, SIDE, SIDE), block[0])


@kernel("u1[:,:,:] i8")
def _summed(differences: np.ndarray, step: int) -> np.ndarray:
    """The sums wrap round, as the differences did."""
    pictures = np.zeros((len(differences) + 1, SIDE, SIDE), np.uint8)
    for which in range(len(differences)):
        for y in range(SIDE):
            total = 0
            for x in range(SIDE):
                total += differences[which, y, x]
                pictures[which + 1, y, x] = pictures[which, y, x] + total * step
    return pictures[1:]
