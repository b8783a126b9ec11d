"""Edits that move the picture: cropping, turning, and placing it in a larger frame."""

import cv2
import numpy as np

from cbcd.core.geometry import MIRROR, QUARTER_TURN, box
from cbcd.edits.effect import Box, Effect, Size, Stage, cover, fitted, in_pixels, resize, scaled

CROP_KEPT = (0.70, 0.92)
ZOOM_KEPT = (0.5, 0.7)
SHIFT = (0.04, 0.18)
RATIO = 0.75
ROTATION_DEGREES = (3.0, 10.0)
BORDERED_SIZE = (0.6, 0.85)
INSET_SIZE = (0.3, 0.5)
INSET_PLACES = ((0.05, 0.05), (0.95, 0.05), (0.05, 0.95), (0.95, 0.95), (0.5, 0.5))
PHONE_ASPECT = 9 / 16


def crop(stage: Stage) -> Effect:
    across, down = stage.rng.uniform(*CROP_KEPT, 2)
    kept = Box.inside(stage.size, scaled(stage.size, across, down), stage.rng.random(2))
    geometry = np.linalg.inv(kept.geometry(stage.size))
    return Effect(f"crop {across:.2f}x{down:.2f}", lambda frame, _: kept.of(frame), geometry, kept.size)


def zoom(stage: Stage) -> Effect:
    """A part near the middle, enlarged to the whole frame and mirrored."""
    share = stage.rng.uniform(*ZOOM_KEPT)
    kept = Box.inside(stage.size, scaled(stage.size, share), stage.rng.uniform(0.2, 0.8, 2))
    return Effect(
        f"zoom {share:.2f}",
        lambda frame, _: resize(cv2.flip(kept.of(frame), 1), stage.size),
        MIRROR @ np.linalg.inv(kept.geometry(stage.size)),
    )


def shift(stage: Stage) -> Effect:
    across, down = stage.rng.uniform(*SHIFT, 2) * stage.rng.choice((-1, 1), 2)
    return _warp(stage, f"shift {across:.2f}x{down:.2f}", box(across, down, 1 + across, 1 + down))


def rotation(stage: Stage) -> Effect:
    degrees = stage.rng.uniform(*ROTATION_DEGREES) * stage.rng.choice((-1, 1))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    width, height = stage.size
    centred = box(-width / 2, -height / 2, width / 2, height / 2)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return _warp(stage, f"rotation {degrees:.1f}", np.linalg.inv(centred) @ turn @ centred)


def mirror(_: Stage) -> Effect:
    return Effect("mirror", lambda frame, _: cv2.flip(frame, 1), MIRROR)


def quarter_turn(stage: Stage) -> Effect:
    clockwise = stage.rng.random() < 0.5
    code = cv2.ROTATE_90_CLOCKWISE if clockwise else cv2.ROTATE_90_COUNTERCLOCKWISE
    return Effect(
        f"quarter-turn {90 if clockwise else -90}",
        lambda frame, _: cv2.rotate(frame, code),
        QUARTER_TURN if clockwise else np.linalg.inv(QUARTER_TURN),
        stage.size[::-1],
    )


def ratio(stage: Stage) -> Effect:
    """One side squeezed, between black bars."""
    across, down = stage.rng.permutation((RATIO, 1))
    return _framed(stage, f"ratio {across:.2f}x{down:.2f}", scaled(stage.size, across, down), level=0)


def borders(stage: Stage) -> Effect:
    share, white = stage.rng.uniform(*BORDERED_SIZE), stage.rng.random() < 0.5
    note = f"borders {share:.2f} {'white' if white else 'black'}"
    return _framed(stage, note, scaled(stage.size, share), level=255 * white)


def inset(stage: Stage) -> Effect:
    """Picture in picture, with the copy in front of other footage."""
    (share, window), other = _inset_window(stage), stage.other_footage()
    return Effect(
        f"inset {share:.2f}",
        lambda frame, _: window.paste(frame, stage.adopt(cover(next(other), stage.size))),
        window.geometry(stage.size),
    )


def behind(stage: Stage) -> Effect:
    """Picture in picture, with the copy behind other footage."""
    (share, window), other = _inset_window(stage), stage.other_footage()
    return Effect(
        f"behind {share:.2f}",
        lambda frame, _: window.paste(stage.adopt(cover(next(other), window.size)), frame),
    )


def vertical(stage: Stage) -> Effect:
    """Reframed for a phone over a blurred enlargement of itself. An upright picture is reframed wide."""
    side = max(stage.size)
    size = scaled((side, side), *((PHONE_ASPECT, 1) if stage.size[0] >= stage.size[1] else (1, PHONE_ASPECT)))
    window = Box.inside(size, fitted(stage.size, size))
    # Blurring at a small size and enlarging looks the same as a wide blur, at a fraction of the cost.
    small = scaled(size, 1 / (4 * stage.scale))

    def apply(frame: np.ndarray, _: int) -> np.ndarray:
        return window.paste(frame, resize(cv2.GaussianBlur(cover(frame, small), (0, 0), 2.5), size))

    return Effect("vertical", apply, window.geometry(size), size)


def _inset_window(stage: Stage) -> tuple[float, Box]:
    share = stage.rng.uniform(*INSET_SIZE)
    return share, Box.inside(stage.size, scaled(stage.size, share), stage.rng.choice(INSET_PLACES))


def _framed(stage: Stage, note: str, size: Size, *, level: int) -> Effect:
    window, background = Box.inside(stage.size, size), stage.blank(stage.size, level)
    return Effect(note, lambda frame, _: window.paste(frame, background), window.geometry(stage.size))


def _warp(stage: Stage, note: str, geometry: np.ndarray) -> Effect:
    matrix = in_pixels(geometry, stage.size, stage.size)[:2]
    return Effect(note, lambda frame, _: cv2.warpAffine(frame, matrix, stage.size), geometry)
