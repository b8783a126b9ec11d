"""Matching and non-matching pairs for boosting (Lee et al., figure 2 and section IV-A)."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from cbcd.core.errors import MediaError, UsageError
from cbcd.core.timeline import FPS
from cbcd.detectors.spb.features import SIDE, block_features, is_blank, mirrored, shrink
from cbcd.detectors.spb.filters import SPAN
from cbcd.edits.picture import edit_picture
from cbcd.media.read import read_chunks
from cbcd.training.spb_boosting import Pairs

RECIPES = (
    ("aligned-camcording",),
    ("aligned-camcording", "gamma", "compression"),
    ("aligned-camcording", "contrast", "reencoding"),
    ("gamma", "reencoding"),
)
"""Each excerpt gets one of these. Camcording is aligned, as in the paper: geometry is the windows' job."""

_EXCERPT_SECONDS = 6

_MOST_FILES, _MOST_SECONDS = 400, 6000
"""What is read of a large collection: already several times the frames that the pairs can use."""

_APART = 30 * FPS
"""Steps between two places in one video that count as different scenes."""


@dataclass(frozen=True)
class Footage:
    """Features of videos laid end to end and of their edited twins, with the number of each frame's video."""

    original: np.ndarray
    edited: np.ndarray
    videos: np.ndarray

    def starts(self, length: int) -> np.ndarray:
        """Where ``length`` frames in a row begin of which none is blank."""
        blanks = np.concatenate([[0], is_blank(self.original).cumsum()])
        return np.flatnonzero(blanks[length:] == blanks[:-length])

    def unrelated(self, count: int, length: int, random: np.random.Generator) -> np.ndarray:
        """``(2, n)`` starts of stretches from different scenes; ``n`` is ``count`` if the footage allows."""
        first, second = drawn = random.choice(self.starts(length), (2, 4 * count))
        apart = (self.videos[first] != self.videos[second]) | (np.abs(first - second) >= _APART)
        return drawn[:, apart][:, :count]


def read_footage(
    paths: Sequence[Path],
    *,
    seed: int,
    jobs: int = 1,
    progress: Callable[[float], None] | None = None,
    size: tuple[int, int] = (SIDE, SIDE),
) -> Footage:
    """The start of each video, and its mirror image as another video.

    ``progress`` hears the share done. Features come from pictures of ``size``, a height and a width.
    """
    chosen = np.random.default_rng(seed).permutation(len(paths))[:_MOST_FILES].tolist()
    tasks = (delayed(_read)(paths[n], _MOST_SECONDS // len(chosen), [seed, n], size) for n in chosen)
    videos = []
    for done, excerpts in enumerate(Parallel(jobs, backend="threading", return_as="generator")(tasks), 1):
        if excerpts:
            features = np.concatenate(excerpts, axis=1)
            videos += [features, mirrored(features)]
        if progress:
            progress(done / len(chosen))
    if videos:
        original, edited = np.concatenate(videos, axis=1)
        footage = Footage(original, edited, np.repeat(np.arange(len(videos)), [v.shape[1] for v in videos]))
        if len(footage.starts(2 * SPAN)) >= 2 * SPAN:
            return footage
    raise UsageError("too little footage to train on: it takes some seconds of pictures that aren't blank")


def draw_pairs(footage: Footage, count: int, random: np.random.Generator) -> Pairs:
    """As many matching as non-matching pairs: ``count`` of each, or one for each frame of less footage."""
    same = random.permutation(footage.starts(SPAN))[:count]
    first, second = footage.unrelated(len(same), SPAN, random)
    return Pairs(
        np.concatenate([footage.original, footage.edited]),
        np.concatenate([same, first]),
        np.concatenate([same, second]) + len(footage.original),
        np.arange(len(same) + len(first)) < len(same),
    )


def _read(path: Path, seconds: int, seed: list[int], size: tuple[int, int]) -> list[np.ndarray]:
    """For each excerpt, ``(2, n, ROWS, COLUMNS)``: its features as it is, and edited."""
    random, excerpts = np.random.default_rng(seed), []
    try:
        for chunk in read_chunks(path, seconds=_EXCERPT_SECONDS, overlap=0, stop=seconds, sound=False):
            if len(chunk.frames):
                recipe = RECIPES[random.integers(len(RECIPES))]
                edited = edit_picture(chunk.frames, *recipe, rng=random, fps=FPS).frames
                excerpts.append(
                    np.stack([block_features(shrink(side, *size)) for side in (chunk.frames, edited)])
                )
    except MediaError as error:
        logging.getLogger("cbcd").warning("%s: %s", path, error)
    return excerpts
