"""Unrelated footage in the same dress: videos that share a logo, a caption, bars, a player or a beat."""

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
_SECONDS = (2, 8)
_SIZE = (FRAME_SIDE, FRAME_SIDE * 9 // 16)
_STILL_SHARE = 0.25
"""Of the videos, those frozen on one frame, where no motion can tell them apart."""


def make_decoys(sources: Sequence[Source], out: Path, *, pairs: int, seed: int) -> tuple[Path, Path]:
    """Folders of references and of queries. Files of one name are dressed alike; no footage is shared."""
    random = np.random.default_rng(seed)
    folders = out / "references", out / "queries"
    for side, folder in enumerate(folders):
        folder.mkdir(parents=True)
        pool = sources[side::2]
        for number in range(pairs):
            length = int(random.uniform(*_SECONDS) * FPS)
            excerpt = Excerpt.random(random, pool[random.integers(len(pool))], length, 1.0)
            frames = np.array([cv2.resize(frame, _SIZE) for frame in excerpt.pictures(FRAME_SIDE)])
            if random.random() < _STILL_SHARE:
                frames[:] = frames[0]
            dress, same = DRESSES[number % len(DRESSES)], np.random.default_rng((seed, number))
            dressed = edit_picture(frames, *dress, rng=same, fps=FPS).frames
            tune = synthetic.music(synthetic.fresh_seed(random), len(frames) / FPS)
            write_video(folder / f"decoy_{number:05d}.mp4", dressed, tune, fps=FPS)
    return folders
