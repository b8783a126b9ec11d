"""Query frames and reference thumbnails in one comparable form.

A *texture* is a band-passed thumbnail divided by its local contrast, so that gamma, blur and compression
change it little.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from cbcd.core.fingerprints import Collection
from cbcd.core.geometry import from_pixels, project
from cbcd.core.kernels import kernel
from cbcd.core.timeline import FPS, PHASES
from cbcd.fusion import thumbnails
from cbcd.fusion.thumbnails import BLOCK, SIDE, STRIDE

_LEAST_CONTRAST = 0.25
"""In grey levels. Fainter detail is not amplified, as it is mostly rounding."""
_BAR_NOISE = 3
LEAST_VISIBLE = 0.12
"""The share of the reference's frame that a copy must show."""
_FLAT = 0.25
"""A texture whose root mean square is below this shows nothing."""


def blur_matrix(sigma: float) -> np.ndarray:
    """``matrix @ picture @ matrix.T`` is a Gaussian blur."""
    weights = np.exp(-(np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) ** 2) / (2 * sigma**2))
    weights[weights < 1e-6] = 0
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def filtered(pictures: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``matrix @ picture @ matrix.T`` for each of ``(..., side, side)``."""
    along_rows = pictures.reshape(-1, pictures.shape[-1]) @ matrix.T
    return matrix @ along_rows.reshape(*pictures.shape[:-1], len(matrix))


_BANDS = {False: (blur_matrix(0.7), blur_matrix(2.0)), True: (blur_matrix(1.8), blur_matrix(4.5))}
"""The two blurs whose difference is the fine band, and the coarse one."""
_POOL, _SPREAD = blur_matrix(2.5)[1::3], np.ascontiguousarray(blur_matrix(1.5)[:, 1::3])
_SPREAD /= _SPREAD.sum(1, keepdims=True)

_CENTRES = from_pixels(SIDE, SIDE) @ np.mgrid[1:2, :SIDE, :SIDE][::-1].reshape(3, -1)


def texture(pictures: np.ndarray, *, coarse: bool = False) -> np.ndarray:
    """float32 ``(n, SIDE, SIDE)`` with a root mean square of about 1, or less for a faint picture."""
    pictures = pictures.astype(np.float32, copy=False)
    band = filtered(pictures, _BANDS[coarse][0])
    band -= filtered(pictures, _BANDS[coarse][1])
    energy = filtered(band * band, _POOL)
    # Quiet areas beside busy ones hold little but noise, so they stay quieter.
    energy += 0.06 * energy.mean((1, 2), keepdims=True) + _LEAST_CONTRAST**2
    band *= filtered(1 / np.sqrt(energy), _SPREAD)
    return band


def is_flat(textures: np.ndarray) -> np.ndarray:
    rows = textures.reshape(len(textures), SIDE * SIDE)
    return np.vecdot(rows, rows) < _FLAT**2 * SIDE * SIDE


def visible(geometry: np.ndarray) -> np.ndarray:
    """float32 ``(SIDE, SIDE)``: 1 where the reference lies inside the query's frame."""
    places = geometry @ _CENTRES
    inside = np.abs(places[:2] / places[2] - 0.5) < 0.495
    return (inside[0] & inside[1]).reshape(SIDE, SIDE).astype(np.float32)


def similarity(query: np.ndarray, ref: np.ndarray, mask: np.ndarray, *, noise: float = 0.0) -> np.ndarray:
    """The correlation under ``mask`` of every query texture with every reference texture.

    It falls towards 0 for textures whose mean square is not well above ``noise``.
    """
    (query, query_norms), (ref, ref_norms) = (_masked(part, mask, noise) for part in (query, ref))
    return query @ ref.T / query_norms[:, None] / ref_norms


def paired(query: np.ndarray, ref: np.ndarray, mask: np.ndarray, *, noise: float = 0.0) -> np.ndarray:
    """The diagonal of `similarity`."""
    (query, query_norms), (ref, ref_norms) = (_masked(part, mask, noise) for part in (query, ref))
    return np.vecdot(query, ref) / (query_norms * ref_norms)


def _masked(textures: np.ndarray, mask: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    rows, area = (textures * mask).reshape(len(textures), SIDE * SIDE), float(np.vdot(mask, mask)) + 1
    energy = np.vecdot(rows, rows)
    return rows, np.sqrt(energy + noise * area if noise else np.maximum(energy, _FLAT**2 / 4 * area))


class QueryFrames:
    """A chunk's frames, to be seen through any geometry. A number with a fraction may fall ``between``."""

    def __init__(self, frames: np.ndarray, between: Mapping[int, np.ndarray]) -> None:
        self.frames, self.between = frames, between
        self._halves: dict[int, np.ndarray] = {}

    def mask(self, geometry: np.ndarray) -> np.ndarray:
        """The part that counts of a reference that lies at that geometry."""
        return visible(geometry)

    def __len__(self) -> int:
        return len(self.frames)

    def pictures(self, geometry: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """float32 ``(n, SIDE, SIDE)``: those frames as the reference's thumbnails would show them."""
        if not len(numbers):
            return np.empty((0, SIDE, SIDE), np.float32)
        corners = project(geometry) * self.frames.shape[:0:-1]
        steps = np.hypot(*(corners[[1, 3]] - corners[0]).T) / SIDE
        shown, steps = (self._half, steps / 2) if steps.min() > 2.5 else (self._whole, steps)
        moments = np.rint(numbers * PHASES).clip(0, len(self) * PHASES - 1).astype(int)
        frames = np.array([shown(moment) for moment in moments.tolist()])
        taps = np.clip(np.nan_to_num(steps / 1.8), 1, 4).round().astype(int)
        to_frame = np.linalg.inv(from_pixels(*frames.shape[:0:-1])) @ geometry
        return _sample(frames, to_frame, taps[0], taps[1])

    def textures(self, geometry: np.ndarray, numbers: np.ndarray, *, coarse: bool = False) -> np.ndarray:
        return texture(self.pictures(geometry, numbers), coarse=coarse)

    def _whole(self, moment: int) -> np.ndarray:
        while moment % PHASES and moment not in self.between:
            moment -= 1
        return self.between[moment] if moment % PHASES else self.frames[moment // PHASES]

    def _half(self, moment: int) -> np.ndarray:
        if moment not in self._halves:
            _, height, width = self.frames.shape
            self._halves[moment] = cv2.resize(self._whole(moment), ((width + 1) // 2, (height + 1) // 2))
        return self._halves[moment]


class RefTextures:
    """One reference's thumbnails as textures, each unpacked and filtered when first asked for."""

    def __init__(self, collection: Collection, ref: int) -> None:
        self._collection, self._ref = collection, ref
        self._blocks: dict[int, np.ndarray] = {}
        self._textures: dict[bool, dict[int, np.ndarray]] = {False: {}, True: {}}
        self.seconds = float(collection.durations[ref])
        self.count = len(range(0, round(self.seconds * FPS), STRIDE))

    def textures(self, numbers: np.ndarray, *, coarse: bool = False) -> np.ndarray:
        """Thumbnail ``k`` shows second ``k * PERIOD``. Those that the reference lacks are flat."""
        known, wanted = self._textures[coarse], numbers.tolist()
        if new := sorted(set(wanted) - known.keys()):
            pictures = np.array([self._picture(number) for number in new])
            known.update(zip(new, texture(pictures, coarse=coarse), strict=True))
        return np.array([known[number] for number in wanted])

    def content(self, numbers: np.ndarray) -> np.ndarray:
        """A mask without the flat bars along those thumbnails' sides, or their edges, which prove nothing."""
        pictures = np.array([self._picture(number) for number in numbers], np.int16)
        mask = np.ones((SIDE, SIDE), np.float32)
        for turns in range(4):
            turned = np.rot90(pictures, turns, axes=(1, 2))
            unlike = (np.abs(turned - turned[:, :1, :1]) > _BAR_NOISE).mean((0, 2))
            depth = int(np.argmax(unlike > 0.12))
            # A bar ends in an edge along most of its length; a plain background does not.
            if depth and unlike[depth : depth + 2].max() > 0.7:
                np.rot90(mask, turns)[: depth + 3] = 0
        return mask

    def _picture(self, number: int) -> np.ndarray:
        block, at = divmod(number, BLOCK)
        if block not in self._blocks:
            self._blocks[block] = thumbnails.load_block(self._collection, self._ref, block)
        return self._blocks[block][at] if at < len(self._blocks[block]) else np.zeros((SIDE, SIDE), np.uint8)


@kernel("u1[:,:,:] f8[:,:] i8 i8")
def _sample(frames: np.ndarray, to_frame: np.ndarray, across: int, down: int) -> np.ndarray:
    """Each pixel is the mean of ``across`` by ``down`` bilinear samples, whose places all frames share."""
    count, height, width = frames.shape
    area = SIDE * SIDE
    pictures = np.zeros((count, area), np.float32)
    places, rights, lowers = np.empty(area, np.uint32), np.empty(area, np.float32), np.empty(area, np.float32)
    gain, row = np.float32(1 / (across * down)), np.uint32(width)
    for tap in range(across * down if min(height, width) > 1 else 0):
        for i in range(SIDE):
            v = (i + (tap // across + 0.5) / down) / SIDE
            for j in range(SIDE):
                u = (j + (tap % across + 0.5) / across) / SIDE
                depth = 1 / (to_frame[2, 0] * u + to_frame[2, 1] * v + to_frame[2, 2])
                x = (to_frame[0, 0] * u + to_frame[0, 1] * v + to_frame[0, 2]) * depth
                y = (to_frame[1, 0] * u + to_frame[1, 1] * v + to_frame[1, 2]) * depth
                x, y = min(x, width - 1.001) if x > 0 else 0.0, min(y, height - 1.001) if y > 0 else 0.0
                at = i * SIDE + j
                places[at], rights[at], lowers[at] = int(y) * width + int(x), x - int(x), y - int(y)
        for which in range(count):
            frame, picture = frames[which].ravel(), pictures[which]
            for at in range(area):
                place, below = places[at], np.uint32(places[at] + row)
                a, b = np.float32(frame[place]), np.float32(frame[np.uint32(place + 1)])
                c, d = np.float32(frame[below]), np.float32(frame[np.uint32(below + 1)])
                high, low = a + rights[at] * (b - a), c + rights[at] * (d - c)
                picture[at] += gain * (high + lowers[at] * (low - high))
    return pictures.reshape(count, SIDE, SIDE)
