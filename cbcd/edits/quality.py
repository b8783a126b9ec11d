"""Edits that lower the quality of a picture and leave it in place."""

import cv2
import numpy as np

from cbcd.edits.effect import Effect, Stage, resize, scaled

GAMMA = (0.35, 0.7), (1.5, 2.6)
CONTRAST = (0.4, 0.7), (1.4, 2.0)
BLUR_SIGMA = (1.0, 3.0)
NOISE_STRENGTH = (15, 40)
"""In the units of FFmpeg's ``noise`` filter."""
DROP_PERIOD, DROP_LENGTH = (8, 25), (1, 2)
COMPRESSION_KBITS = (40, 90)
REENCODING_SIZE, REENCODING_KBITS = (0.25, 0.5), (16, 64)

_SIGMA_A_STRENGTH = 255 / 219 / np.sqrt(3)
"""That filter adds Gaussian noise of strength / sqrt 3 to luminance, which spans 219 levels."""
_LEVELS = np.linspace(0, 1, 256)


def gamma(stage: Stage, power: float | None = None) -> Effect:
    power = power or stage.either(*GAMMA)
    return _tone_curve(f"gamma {power:.2f}", _LEVELS**power)


def contrast(stage: Stage) -> Effect:
    gain = stage.either(*CONTRAST)
    return _tone_curve(f"contrast {gain:.2f}", 0.5 + gain * (_LEVELS - 0.5))


def blur(stage: Stage, sigmas: tuple[float, float] = BLUR_SIGMA) -> Effect:
    sigma = stage.rng.uniform(*sigmas)
    return Effect(f"blur {sigma:.1f}", lambda frame, _: cv2.GaussianBlur(frame, (0, 0), sigma * stage.scale))


def noise(stage: Stage, strengths: tuple[float, float] = NOISE_STRENGTH) -> Effect:
    """Each frame takes its grain from a random place in a pool, which is far cheaper than drawing it."""
    strength, pixels = stage.rng.uniform(*strengths), stage.size[0] * stage.size[1]
    pool = stage.rng.standard_normal(4 * pixels, np.float32)
    if not stage.grey:
        pool = pool[:, None] + np.outer(np.roll(pool, pixels), (1, -0.7, 1))  # A tint that leaves luminance.
    grain = np.rint(pool * (strength * _SIGMA_A_STRENGTH)).astype(np.int16)

    def apply(frame: np.ndarray, _: int) -> np.ndarray:
        start = stage.rng.integers(3 * pixels)
        return cv2.add(frame, grain[start : start + pixels].reshape(frame.shape), dtype=cv2.CV_8U)

    return Effect(f"noise {strength:.0f}", apply)


def dropped_frames(stage: Stage) -> Effect:
    """Frames go black; the timing stays."""
    period, length = (int(stage.rng.integers(*span, endpoint=True)) for span in (DROP_PERIOD, DROP_LENGTH))
    black = stage.blank(stage.size)
    return Effect(
        f"dropped-frames {length}/{period}",
        lambda frame, number: black if number % period >= period - length else frame,
    )


def compression(stage: Stage) -> Effect:
    kbits = stage.rng.uniform(*COMPRESSION_KBITS)
    return Effect(f"compression {kbits:.0f}k", lambda frame, _: frame, bit_rate=_bit_rate(stage, kbits))


def reencoding(stage: Stage) -> Effect:
    share, kbits = stage.rng.uniform(*REENCODING_SIZE), stage.rng.uniform(*REENCODING_KBITS)
    size = scaled(stage.size, share)
    return Effect(
        f"reencoding {share:.2f} {kbits:.0f}k",
        lambda frame, _: resize(frame, size),
        size=size,
        bit_rate=_bit_rate(stage, kbits),
    )


def _bit_rate(stage: Stage, kbits: float) -> int:
    """The same bits for each pixel at any frame size, in the whole kilobits that x264 takes."""
    return 1000 * max(1, round(kbits * stage.scale**2))


def _tone_curve(note: str, levels: np.ndarray) -> Effect:
    table = np.rint(255 * np.clip(levels, 0, 1)).astype(np.uint8)
    return Effect(note, lambda frame, _: cv2.LUT(frame, table))
