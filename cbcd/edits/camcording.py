"""A screen filmed by a hand-held camera (TRECVID's T1)."""

from collections.abc import Callable

import cv2
import numpy as np

from cbcd.core.geometry import CORNERS, WHOLE
from cbcd.edits import quality
from cbcd.edits.effect import Effect, Stage, in_pixels

SCREEN_SIZE = (0.74, 0.90)
KEYSTONE = (0.05, 0.28)
"""How much shorter one side of the screen is than the side opposite."""
SHAKE_PIXELS, SHAKE_HERTZ = 4, (0.2, 1.5)
BLUR_SIGMA = (0.6, 1.2)
GAMMA = (0.7, 1.4)
VIGNETTE = (0.25, 0.5)
"""The share of light lost in the corners."""
FLICKER, FLICKER_HERTZ = (0.03, 0.07), (1.0, 6.0)
NOISE_STRENGTH = (5, 10)
ROOM_LIGHT = (0.1, 0.35)


def camcording(stage: Stage, *, aligned: bool = False) -> Effect:
    """The geometry is that of the camera at rest. ``aligned`` leaves out perspective, surround and shake."""
    rng = stage.rng
    geometry = WHOLE if aligned else _screen(rng)
    steps = [
        _exposure(),
        *([] if aligned else [_viewpoint(stage, geometry)]),
        quality.blur(stage, BLUR_SIGMA).apply,
        quality.gamma(stage, rng.uniform(*GAMMA)).apply,
        _lighting(stage),
        quality.noise(stage, NOISE_STRENGTH).apply,
    ]

    def apply(frame: np.ndarray, number: int) -> np.ndarray:
        for step in steps:
            frame = step(frame, number)
        return frame

    return Effect("camcording", apply, geometry)


def _screen(rng: np.random.Generator) -> np.ndarray:
    share = rng.uniform(*SCREEN_SIZE)
    corners = (CORNERS - 0.5) * share
    side = rng.integers(4)
    corners[[side, (side + 1) % 4], side % 2] *= 1 - rng.uniform(*KEYSTONE)
    corners += 0.5 + rng.uniform(-0.3, 0.3, 2) * (1 - share)
    return cv2.getPerspectiveTransform(CORNERS.astype(np.float32), corners.astype(np.float32))


def _exposure() -> Callable[[np.ndarray, int], np.ndarray]:
    """The shutter is open across two of the screen's frames."""
    previous = None

    def apply(frame: np.ndarray, _: int) -> np.ndarray:
        nonlocal previous
        blend = frame if previous is None else cv2.addWeighted(frame, 0.5, previous, 0.5, 0)
        previous = frame
        return blend

    return apply


def _viewpoint(stage: Stage, geometry: np.ndarray) -> Callable[[np.ndarray, int], np.ndarray]:
    """The screen in a dim room, both shaken by the hand."""
    matrix = in_pixels(geometry, stage.size, stage.size)
    room = cv2.GaussianBlur(stage.artwork(stage.size), (0, 0), 2 * stage.scale)
    room = cv2.convertScaleAbs(room, alpha=stage.rng.uniform(*ROOM_LIGHT))
    screen = cv2.warpPerspective(stage.blank(stage.size, 255), matrix, stage.size)
    surround = cv2.multiply(room, 255 - screen, scale=1 / 255)
    rates = 2 * np.pi * stage.rng.uniform(*SHAKE_HERTZ, (2, 2)) / stage.fps
    phases = stage.rng.uniform(0, 2 * np.pi, (2, 2))

    def apply(frame: np.ndarray, number: int) -> np.ndarray:
        scene = cv2.add(cv2.warpPerspective(frame, matrix, stage.size), surround)
        shake = SHAKE_PIXELS * stage.scale * np.sin(rates * number + phases).mean(axis=1)
        return cv2.warpAffine(scene, np.c_[np.eye(2), shake], stage.size, borderMode=cv2.BORDER_REPLICATE)

    return apply


def _lighting(stage: Stage) -> Callable[[np.ndarray, int], np.ndarray]:
    """Vignette and flicker."""
    across, down = (np.linspace(-1, 1, side) ** 2 for side in stage.size)
    light = 1 - stage.rng.uniform(*VIGNETTE) * (across + down[:, None]) / 2
    vignette = stage.adopt(np.rint(255 * light).astype(np.uint8))
    depth, rate = stage.rng.uniform(*FLICKER), 2 * np.pi * stage.rng.uniform(*FLICKER_HERTZ) / stage.fps
    return lambda frame, number: cv2.multiply(
        frame, vignette, scale=(1 + depth * np.sin(rate * number)) / 255
    )
