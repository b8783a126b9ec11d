"""Pairs of videos that are hard to judge, for the calibration to learn from."""

from collections.abc import Sequence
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
