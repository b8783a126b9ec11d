"""Pairs of videos that are hard to judge, for the calibration to learn from. Most only look alike."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed

from cbcd.core.timeline import FRAME_SIDE
from cbcd.edits import synthetic
from cbcd.edits.effect import Box, cover
from cbcd.edits.graphics import write_line
from cbcd.edits.picture import edit_picture
from cbcd.edits.sources import FPS, Excerpt, Source
from cbcd.media.write import write_video

Maker = Callable[[Sequence[Source], int, np.random.Generator], list[np.ndarray]]
"""From the footage and a pair's number to the RGB frames of both twins, or of none."""

SIDES = ("first", "second")
_WIDTH, _HEIGHT = _SIZE = (FRAME_SIDE, FRAME_SIDE * 9 // 16)
_SECONDS = 7
_FRAMES = _SECONDS * FPS

DRESSES = (("pattern",), ("caption",), ("screen",), ("borders", "caption"), ("pattern", "caption"))
_STILL_SHARE = 0.25
"""Of the dressed videos, those frozen on one frame, where no motion can tell them apart."""
_GAP, _LEAST_HALF = 2.0, 3.0
"""Seconds between the two halves of a video, and of each."""
_MOMENTS = ((90, 0), (14, 1), (20, 1), (26, 1), (50, 0), (38, 1))
"""Frames, and whether they move."""
_PAN_SPEEDS = (0.0, 0.03, 0.1, 0.25, 0.5, 0.9)
"""In frame widths a second."""
_WANDER, _TREMBLE, _BEND = 0.12, 0.004, 0.006
"""A second take strays by that many seconds; a hand, and another viewpoint, by those shares of a frame."""
_OWN_CARDS, _SMALL_PRINT = 0.15, 0.5
"""The shares of a run of end cards that only this run has, and that have small print of their own."""
_LIMBS, _FADE_FRAMES = 5, 6


def write_twins(
    folder: Path, make: Maker, sources: Sequence[Source], *, count: int, seed: int, jobs: int | None
) -> None:
    """A folder for each of `SIDES`, in which twins have the same name. Each has a tune of its own."""
    for side in SIDES:
        (folder / side).mkdir(parents=True)
    Parallel(jobs or -1)(delayed(_write_pair)(folder, make, sources, n, seed) for n in range(count))


def _write_pair(folder: Path, make: Maker, sources: Sequence[Source], number: int, seed: int) -> None:
    random = np.random.default_rng((seed, number))
    for side, frames in zip(SIDES, make(sources, number, random), strict=False):
        tune = synthetic.music(synthetic.fresh_seed(random), len(frames) / FPS)
        write_video(folder / side / f"{number:05d}.mp4", frames, tune, fps=FPS)


def dressed(sources: Sequence[Source], number: int, random: np.random.Generator) -> list[np.ndarray]:
    """Unrelated footage under the same logo, caption, bars or player."""
    dress, twins = synthetic.fresh_seed(random), []
    for side in range(2):
        length = 1 if random.random() < _STILL_SHARE else _FRAMES
        frames = _footage(sources[side::2], length, random)
        frames = frames[np.arange(_FRAMES).clip(0, len(frames) - 1)]
        names = DRESSES[number % len(DRESSES)]
        twins.append(edit_picture(frames, *names, rng=np.random.default_rng(dress), fps=FPS).frames)
    return twins


def halves(sources: Sequence[Source], number: int, random: np.random.Generator) -> list[np.ndarray]:
    """Two moments of one video: the same place, people and camera."""
    if number >= len(sources) or sources[number].seconds < 2 * _LEAST_HALF + _GAP:
        return []
    source = sources[number]
    seconds = min((source.seconds - _GAP) / 2, _SECONDS)
    starts = random.permutation([-seconds - _GAP / 2, _GAP / 2]) + source.seconds / 2
    excerpts = (Excerpt(source, max(0.0, float(start)), int(seconds * FPS)) for start in starts)
    return [np.array(list(excerpt.pictures(FRAME_SIDE))) for excerpt in excerpts]


def moments(sources: Sequence[Source], number: int, random: np.random.Generator) -> list[np.ndarray]:
    """`halves` as short as an animated GIF, or frozen like an end card."""
    frames, step = _MOMENTS[number % len(_MOMENTS)]
    return [half[np.arange(frames) * step] for half in halves(sources, number, random)]


def slides(_: Sequence[Source], __: int, random: np.random.Generator) -> list[np.ndarray]:
    """Other words in one template, from a single line to a page. A page's heading may be the same."""
    paper, ink = _paper_and_ink(random)
    blank = np.full((_HEIGHT, _WIDTH, 3), paper, np.uint8)
    blank[: int(_HEIGHT * random.choice([0, 0, 0.08]))] = (paper + ink) // 2
    lines, letters, left = int(random.integers(1, 7)), int(random.integers(6, 15)), random.integers(10, 80)
    tops = int(random.uniform(0.1, 0.6 / lines**0.5) * _HEIGHT) + np.arange(lines) * int(1.7 * letters)
    widths, heading = random.uniform(0.4, 0.95, lines) * (_WIDTH - left), synthetic.fresh_seed(random)
    twins = []
    for _side in SIDES:
        slide = blank.copy()
        for line, (top, width) in enumerate(zip(tops, widths * random.uniform(0.7, 1, lines), strict=True)):
            words = np.random.default_rng(heading) if line == 0 and lines > 3 else random
            write_line(slide, words, Box(int(left), int(top), (int(width), letters)), ink)
        twins.append(np.repeat(slide[None], _FRAMES, axis=0))
    return twins


def cards(_: Sequence[Source], __: int, random: np.random.Generator) -> list[np.ndarray]:
    """Title cards in one style, with other words."""
    return _card_runs(random, same_words=False)


def end_cards(_: Sequence[Source], __: int, random: np.random.Generator) -> list[np.ndarray]:
    """The counterpart of `cards`, which is a copy: mostly the same words, timed anew."""
    return _card_runs(random, same_words=True)


def _card_runs(random: np.random.Generator, *, same_words: bool) -> list[np.ndarray]:
    """Two runs of short lines, each of which fades in and out."""
    paper, ink = _paper_and_ink(random)
    letters, top = int(random.integers(5, 13)), int(random.uniform(0.35, 0.55) * _HEIGHT)
    script, twins = synthetic.fresh_seed(random), []
    for _side in SIDES:
        frames: list[np.ndarray] = []
        words = np.random.default_rng(script) if same_words else random
        while len(frames) < _FRAMES:
            card = np.full((_HEIGHT, _WIDTH, 3), paper, np.uint8)
            _write_centred(card, words, words.uniform(0.2, 0.7), top, letters, ink)
            if same_words and random.random() < _OWN_CARDS:
                card[:] = paper
                _write_centred(card, random, random.uniform(0.1, 0.5), top, letters, ink)
            if same_words and random.random() < _SMALL_PRINT:
                _write_centred(
                    card, random, random.uniform(0.1, 0.4), _HEIGHT * 7 // 8, 4, (paper + ink) // 2
                )
            ramp = np.arange(int(words.uniform(1, 3) * random.uniform(0.75, 1.25) * FPS)) / _FADE_FRAMES
            shares = np.minimum(ramp, ramp[::-1]).clip(0, 1)
            frames += [cv2.addWeighted(card, share, card, 0, (1 - share) * paper) for share in shares]
        twins.append(np.array(frames[:_FRAMES]))
    return twins


def retakes(sources: Sequence[Source], number: int, random: np.random.Generator) -> list[np.ndarray]:
    """One camera move over one scenery, made twice and not quite in step, while one figure acts otherwise."""
    stills = [_footage(sources, 1, random)[0] for _ in range(4)]
    scenery, costume = np.hstack([stills[0], stills[1], stills[2]]), cv2.blur(stills[3], (15, 15))
    speed = _PAN_SPEEDS[number % len(_PAN_SPEEDS)] * _WIDTH / FPS * random.choice((-1, 1))
    pace, zoom = np.cumsum(1 + 0.3 * _smooth_noise(random, 4)), 1 - 0.1 * abs(_smooth_noise(random, 2))
    stature, twins = random.uniform(0.3, 0.75) * _HEIGHT, []
    across, down = np.meshgrid(np.arange(_WIDTH) - _WIDTH / 2, np.arange(_HEIGHT) - _HEIGHT / 2)
    for _side in SIDES:
        late = np.arange(_FRAMES) + _WANDER * FPS * _smooth_noise(random, _SECONDS)
        tremble = [_TREMBLE * _WIDTH * _smooth_noise(random, 2 * _SECONDS) * bool(speed) for _ in range(2)]
        lefts = _WIDTH / 2 + speed * np.interp(late, np.arange(_FRAMES), pace) + tremble[0]
        bend = random.normal(0, _BEND * _WIDTH * random.random() * bool(speed), (3, 4, 2))
        grid = np.dstack([across, down]) + cv2.resize(bend, _SIZE, interpolation=cv2.INTER_CUBIC)
        frames = []
        for at, figure in enumerate(_figure(stature, random)):
            places = grid * (zoom[at] if speed else 1) + (lefts[at], _HEIGHT / 2 + tremble[1][at])
            view = cv2.remap(
                scenery, places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP
            )
            frames.append(cv2.copyTo(costume, figure, view))
        twins.append(np.array(frames))
    return twins


def bannered(sources: Sequence[Source], number: int, random: np.random.Generator) -> list[np.ndarray]:
    """Two episodes of a series: `halves` or `retakes`, over which the same banner slides in and out."""
    twins = halves(sources, int(random.integers(len(sources))), random) if number % 2 else []
    twins = twins or retakes(sources, number // 2 % 3, random)
    height, width = twins[0].shape[1:3]
    size = int(random.uniform(0.35, 0.9) * width), int(random.uniform(0.15, 0.45) * height)
    banner, top = cover(slides(sources, number, random)[0][0], size), random.integers(height - size[1])
    times = np.arange(_FRAMES) / FPS - random.uniform(0, _SECONDS / 2)
    shown = np.minimum(times, random.uniform(2, _SECONDS) - times) / random.uniform(0.4, 1.5)
    for frames in twins:
        for frame, columns in zip(frames, (shown.clip(0, 1) * size[0]).astype(int), strict=False):
            frame[top : top + size[1], :columns] = banner[:, size[0] - columns :]
    return twins


def _write_centred(
    card: np.ndarray, random: np.random.Generator, share: float, top: int, letters: int, ink: int
) -> None:
    width = int(share * _WIDTH)
    write_line(card, random, Box((_WIDTH - width) // 2, top, (width, letters)), ink)


def _paper_and_ink(random: np.random.Generator) -> list[int]:
    return [int(level) for level in random.permutation([random.integers(0, 70), random.integers(200, 256)])]


def _figure(stature: float, random: np.random.Generator) -> np.ndarray:
    """Masks of someone near the middle of the frame, who sways and swings a trunk and four limbs."""
    beats = np.arange(_FRAMES)[:, None] * random.uniform(1, 9) / FPS + random.uniform(0, 7, _LIMBS)
    angles = np.array([np.pi, 2.2, -2.2, 0.2, -0.2]) + random.uniform(0.1, 0.8, _LIMBS) * np.sin(beats)
    hips = np.column_stack([0.5 + 0.04 * _smooth_noise(random, 4), np.full(_FRAMES, 0.55)]) * _SIZE
    tips = hips[:, None] + stature / 2 * np.dstack([np.sin(angles), np.cos(angles)])
    masks = np.zeros((_FRAMES, _HEIGHT, _WIDTH), np.uint8)
    for mask, hip, ends in zip(masks, hips.astype(int).tolist(), tips.astype(int).tolist(), strict=True):
        for end in ends:
            cv2.line(mask, hip, end, 1, int(stature / 8))
    return masks


def _smooth_noise(random: np.random.Generator, knots: int) -> np.ndarray:
    """A value for each frame, which changes course about that often."""
    return cv2.resize(random.normal(size=(1, knots + 1)), (_FRAMES, 1), interpolation=cv2.INTER_CUBIC)[0]


def _footage(sources: Sequence[Source], frames: int, random: np.random.Generator) -> np.ndarray:
    excerpt = Excerpt.random(random, sources[int(random.integers(len(sources)))], frames, 1.0)
    return np.array([cover(frame, _SIZE) for frame in excerpt.pictures(FRAME_SIDE)])
