"""Edits that draw: a pattern, a caption, and the page around a player in a screen recording."""

from string import ascii_lowercase

import cv2
import numpy as np

from cbcd.edits.effect import Box, Effect, Size, Stage, fitted, resize, scaled

PATTERN_SIZE = (0.3, 0.6)
CAPTION_HEIGHT = (0.06, 0.09)
"""Of a line's letters, as a share of the frame's short side."""
PLAYER_SIZE = (0.5, 0.7)

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_PAGE: Size = (640, 360)
"""The page is drawn at this size, then scaled."""


def pattern(stage: Stage) -> Effect:
    """An opaque picture over part of the frame."""
    across, down = stage.rng.uniform(*PATTERN_SIZE, 2)
    window = Box.inside(stage.size, scaled(stage.size, across, down), stage.rng.random(2))
    artwork = stage.artwork(window.size)
    return Effect(f"pattern {across:.2f}x{down:.2f}", lambda frame, _: window.paste(artwork, frame))


def caption(stage: Stage) -> Effect:
    """Two outlined lines of text across the whole width, at the top or the bottom."""
    width, height = stage.size
    letters = max(4, round(stage.rng.uniform(*CAPTION_HEIGHT) * min(stage.size)))
    first = round(stage.either((0.1, 0.2), (0.72, 0.82)) * height)
    ink = np.zeros((height, width), np.uint8)
    for baseline in (first, first + round(1.5 * letters)):
        write_line(ink, stage.rng, Box(0, baseline - letters, (width, letters)), 255)
    outline, text = cv2.dilate(ink, np.ones((3, 3), np.uint8)), stage.adopt(ink)
    return Effect("caption", lambda frame, _: cv2.copyTo(text, outline, frame.copy()))


def screen(stage: Stage) -> Effect:
    """A player on a web page, with a moving progress bar and pointer."""
    rng, share = stage.rng, stage.rng.uniform(*PLAYER_SIZE)
    size = scaled(_PAGE, max(stage.size) / _PAGE[0])
    player = Box.inside(size, scaled(size, share), (rng.uniform(0.05, 0.15), rng.uniform(0.35, 0.55)))
    window = Box.inside(player.size, fitted(stage.size, player.size))
    window = Box(player.left + window.left, player.top + window.top, window.size)
    page = resize(
        _page(stage, (player.left + player.size[0]) / size[0], (player.top + player.size[1]) / size[1]), size
    )
    player.of(page)[:] = 0
    played, rates, phases = rng.uniform(0.05, 0.6), rng.uniform(0.1, 0.5, 2), rng.uniform(0, 2 * np.pi, 2)
    arrow = np.array([[0, 0], [0, 9], [6, 6]]) * stage.scale

    def apply(frame: np.ndarray, number: int) -> np.ndarray:
        result, time = window.paste(frame, page), number / stage.fps
        bar = player.of(result)[-max(1, round(2 * stage.scale)) :]
        bar[:] = 110
        bar[:, : round((played + time / 300) * player.size[0])] = 240
        pointer = [(arrow + (0.5 + 0.4 * np.sin(rates * time + phases)) * size).astype(np.int32)]
        cv2.fillPoly(result, pointer, (255, 255, 255))
        return cv2.polylines(result, pointer, True, (0, 0, 0))

    return Effect(f"screen {share:.2f}", apply, window.geometry(size), size)


def _page(stage: Stage, right: float, bottom: float) -> np.ndarray:
    """A tool bar, with text under and suggestions beside a player that ends at those shares of the page."""
    rng, (width, height) = stage.rng, _PAGE
    paper, ink = ((245, 30), (28, 225))[rng.integers(2)]
    page, column = stage.blank(_PAGE, paper), round(right * width) + 12
    page[:26] = (3 * paper + ink) // 4
    write_line(page, rng, Box(60, 8, (width // 2, 10)), ink)
    for top in range(round(bottom * height) + 10, height - 12, 20):
        write_line(page, rng, Box(20, top, (round(rng.uniform(0.5, 0.9) * column), 11)), ink)
    suggestions = np.split(stage.artwork((72, 6 * 42)), 6)
    for top, suggestion in zip(range(40, height, 52), suggestions, strict=False):
        Box(column, top, (72, 42)).of(page)[:] = suggestion
        for line in (2, 18):
            write_line(page, rng, Box(column + 78, top + line, (width - column - 84, 9)), ink)
    return page


def write_line(canvas: np.ndarray, rng: np.random.Generator, line: Box, level: int) -> None:
    """Fill a box, in place, with made-up words whose capitals are as high as it is."""
    width, height = line.size
    words = (
        "".join(rng.choice(list(ascii_lowercase), rng.integers(2, 9))) for _ in range(width // height + 1)
    )
    scale, thickness = cv2.getFontScaleFromHeight(_FONT, height), 1 + height // 12
    text, origin = " ".join(words).title(), (line.left, line.top + height)
    cv2.putText(
        canvas[:, : line.left + width], text, origin, _FONT, scale, (level,) * 3, thickness, cv2.LINE_AA
    )
