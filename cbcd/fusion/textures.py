"""Query frames and reference thumbnails as textures, and how alike those are."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np

from cbcd.core.fingerprints import Collection
from cbcd.core.timeline import FPS, PHASES
from cbcd.fusion import thumbnails
from cbcd.fusion.bands import texture
from cbcd.fusion.sampling import inside, sample, steps_across
from cbcd.fusion.thumbnails import BLOCK, SIDE, STRIDE

_BAR_NOISE = 3
_KEPT_GEOMETRIES = 4
LEAST_VISIBLE = 0.12
"""The share of the reference's frame that a copy must show."""
_FLAT = 0.25
"""A texture whose root mean square is below this shows nothing."""


def is_flat(textures: np.ndarray) -> np.ndarray:
    rows = textures.reshape(len(textures), SIDE * SIDE)
    return np.vecdot(rows, rows) < _FLAT**2 * SIDE * SIDE


def visible(geometry: np.ndarray) -> np.ndarray:
    """float32 ``(SIDE, SIDE)``: 1 where the reference lies inside the query's frame."""
    return inside(np.ascontiguousarray(geometry, float))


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


def _gathered(
    known: dict[int, np.ndarray], wanted: list[int], make: Callable[[list[int]], np.ndarray]
) -> np.ndarray:
    """The wanted textures, of which those that are not known yet are made in one batch."""
    if new := sorted(set(wanted) - known.keys()):
        known.update(zip(new, make(new), strict=True))
    return np.array([known[key] for key in wanted], np.float32).reshape(-1, SIDE, SIDE)


class QueryFrames:
    """A chunk's frames, to be seen through any geometry. A number with a fraction may fall ``between``."""

    def __init__(self, frames: np.ndarray, between: Mapping[int, np.ndarray]) -> None:
        self.frames, self.between = frames, between
        self._halves: dict[int, np.ndarray] = {}
        self._textures: dict[tuple[bytes, bool], dict[int, np.ndarray]] = {}

    def mask(self, geometry: np.ndarray) -> np.ndarray:
        """The part that counts of a reference that lies at that geometry."""
        return visible(geometry)

    def __len__(self) -> int:
        return len(self.frames)

    def pictures(self, geometry: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """float32 ``(n, SIDE, SIDE)``: those frames as the reference's thumbnails would show them."""
        return self._pictures(geometry, self._moments(numbers))

    def textures(self, geometry: np.ndarray, numbers: np.ndarray, *, coarse: bool = False) -> np.ndarray:
        """Those of the last few geometries are kept: each step of a trace asks for the same frames."""
        key = geometry.tobytes(), coarse
        self._textures[key] = known = self._textures.pop(key, {})
        if len(self._textures) > _KEPT_GEOMETRIES:
            del self._textures[next(iter(self._textures))]
        return _gathered(
            known,
            self._moments(numbers),
            lambda new: self._filter(self._pictures(geometry, new), geometry, coarse),
        )

    def _filter(self, pictures: np.ndarray, _: np.ndarray, coarse: bool) -> np.ndarray:
        return texture(pictures, coarse=coarse)

    def _moments(self, numbers: np.ndarray) -> list[int]:
        """In phases, the time at which the picture that each number shows came on screen."""
        moments, last = [], len(self) * PHASES - 1
        for number in numbers.tolist():
            moment = min(max(round(number * PHASES), 0), last)
            while moment % PHASES and moment not in self.between:
                moment -= 1
            moments.append(moment)
        return moments

    def _pictures(self, geometry: np.ndarray, moments: list[int]) -> np.ndarray:
        geometry = np.ascontiguousarray(geometry, float)
        shown = self._half if min(steps_across(geometry, *self.frames.shape[:0:-1])) > 2.5 else self._whole
        return sample(np.array([shown(moment) for moment in moments]), geometry)

    def _whole(self, moment: int) -> np.ndarray:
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
        return _gathered(
            self._textures[coarse],
            numbers.tolist(),
            lambda new: texture(np.array([self._picture(number) for number in new]), coarse=coarse),
        )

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
