"""Pairs of videos that are hard to judge, for the calibration to learn from."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from cbcd.core.timeline import FRAME_SIDE
from cbcd.edits import synthetic
from cbcd.edits.picture import edit_picture
from cbcd.edits.sources import FPS, Excerpt, Source
from cbcd.media.write import write_video

DRESSES = (("pattern",), ("caption",), ("screen",), ("borders", "caption"), ("pattern", "caption"))
_DRESSED_SECONDS = (2, 8)
_SIZE = (FRAME_SIDE, FRAME_SIDE * 9 // 16)
_STILL_SHARE = 0.25
"""Of the dressed videos, those frozen on one frame, where no motion can tell them apart."""

_GAP, _LEAST_HALF, _MOST_HALF = 2.0, 3.0, 15.0
"""Seconds between the two halves of a video, and of each."""
_HALF_EDITS = ((), ("compression",), ("T8",), ("T10",))
_RETAKE_SECONDS, _WANDER, _BEND = 6, 0.1, 0.008
"""A second take strays by about that many seconds, and that share of the frame's width."""
_STILL_EDITS = ("compression", "gamma", "reencoding", "noise", "camcording", "vertical")


def dress_alike(sources: Sequence[Source], references: Path, queries: Path, *, pairs: int, seed: int) -> None:
    """Unrelated footage that shares a logo, a caption, bars, a player or a beat with the file of its name."""
    random = np.random.default_rng(seed)
    for side, folder in enumerate((references, queries)):
        pool = sources[side::2]
        for number in range(pairs):
            length = int(random.uniform(*_DRESSED_SECONDS) * FPS)
            excerpt = Excerpt.random(random, pool[int(random.integers(len(pool)))], length, 1.0)
            frames = np.array([cv2.resize(frame, _SIZE) for frame in excerpt.pictures(FRAME_SIDE)])
            if random.random() < _STILL_SHARE:
                frames[:] = frames[0]
            dress, same = DRESSES[number % len(DRESSES)], np.random.default_rng((seed, number))
            tune = synthetic.music(synthetic.fresh_seed(random), len(frames) / FPS)
            dressed = edit_picture(frames, *dress, rng=same, fps=FPS).frames
            write_video(folder / f"{number:05d}.mp4", dressed, tune, fps=FPS)


def halve(sources: Sequence[Source], references: Path, queries: Path, *, seed: int) -> None:
    """Two moments of each video: the same place, people and camera, and yet neither copies the other."""
    random = np.random.default_rng(seed)
    for number, source in enumerate(sources):
        seconds = min((source.seconds - _GAP) / 2, _MOST_HALF)
        if seconds < _LEAST_HALF:
            continue
        starts = random.permutation([-seconds - _GAP / 2, _GAP / 2]) + source.seconds / 2
        for folder, start, edits in zip(
            (references, queries), starts, ((), _HALF_EDITS[number % len(_HALF_EDITS)]), strict=True
        ):
            frames = np.array(
                list(Excerpt(source, max(0.0, float(start)), int(seconds * FPS)).pictures(FRAME_SIDE))
            )
            write_video(
                folder / f"{number:05d}.mp4",
                edit_picture(frames, *edits, rng=random, fps=FPS).frames,
                fps=FPS,
            )


def freeze(sources: Sequence[Source], references: Path, queries: Path, *, seed: int) -> None:
    """The counterweight to still decoys: a still from each video, and a true copy of it under one edit."""
    random = np.random.default_rng(seed)
    for number, source in enumerate(sources):
        still = next(Excerpt.random(random, source, 1, 1.0).pictures(FRAME_SIDE))
        frames = np.repeat(still[None], int(random.uniform(*_DRESSED_SECONDS) * FPS), axis=0)
        edited = edit_picture(frames, _STILL_EDITS[number % len(_STILL_EDITS)], rng=random, fps=FPS).frames
        for folder, shown in ((references, frames), (queries, edited)):
            write_video(folder / f"{number:05d}.mp4", shown, fps=FPS)


def retake(sources: Sequence[Source], references: Path, queries: Path, *, seed: int) -> None:
    """Two takes of one camera move: the same scenery, not quite in step, behind different action."""
    random = np.random.default_rng(seed)
    for number, source in enumerate(sources):
        scenery = np.array(
            list(Excerpt.random(random, source, int(_RETAKE_SECONDS * FPS), 1.0).pictures(FRAME_SIDE))
        )
        again = edit_picture(
            _out_of_step(scenery, random), *_HALF_EDITS[number % len(_HALF_EDITS)][:1], rng=random, fps=FPS
        )
        for folder, frames in ((references, scenery), (queries, again.frames)):
            action = Excerpt.random(random, sources[int(random.integers(len(sources)))], len(frames), 1.0)
            write_video(folder / f"{number:05d}.mp4", _with_action(frames, action, random), fps=FPS)


def _out_of_step(frames: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Wandering a little in time, and seen from a little way off, which bends the picture."""
    count, height, width = frames.shape[:3]
    knots = int(count / FPS) + 2
    wander = np.interp(np.arange(count), np.linspace(0, count, knots), random.normal(0, _WANDER * FPS, knots))
    bend = cv2.resize(
        random.normal(0, _BEND * width, (4, 5, 2)), (width, height), interpolation=cv2.INTER_CUBIC
    )
    places = (np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + bend).astype(np.float32)
    numbers = np.clip(np.arange(count) + wander, 0, count - 1).astype(int)
    return np.array(
        [
            cv2.remap(
                frames[n], places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
            )
            for n in numbers
        ]
    )


def _with_action(frames: np.ndarray, action: Excerpt, random: np.random.Generator) -> Iterator[np.ndarray]:
    """An oval of other footage sways about the middle of the frame."""
    height, width = frames.shape[1:3]
    axes, phase = (
        (int(width * random.uniform(0.07, 0.16)), int(height * random.uniform(0.15, 0.3))),
        random.uniform(0, 7),
    )
    for number, (frame, other) in enumerate(zip(frames, cycle(action.pictures(FRAME_SIDE)), strict=False)):
        centre = int(width * (0.5 + 0.08 * np.sin(phase + 2 * number / FPS))), height // 2
        oval = cv2.ellipse(np.zeros((height, width), np.uint8), centre, axes, 0, 0, 360, 1, -1)
        yield cv2.copyTo(cv2.resize(other, (width, height)), oval, frame.copy())
