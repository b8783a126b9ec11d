"""What a match of two keypoints is worth. The paper counts each as 1."""

import numpy as np

from cbcd.core.kernels import kernel
from cbcd.detectors.sorting import lexical_order

_WEIGHT_WIDTH = 0.36
"""The distance at which a match's nearness has fallen to 1/e."""
_STEPS = 1024
"""Nearness is a whole number of these to 1, so that its sums don't depend on their order."""
_UNRIVALLED, _RIVAL_COST = 1.4, 0.5
"""The gain of a keypoint that only one reference has, and what each other reference takes from it."""
_SAME_SCALE, _LEAST_APART, _SLACK = 1.4, 0.02, 0.25
"""Two matches agree if their scales do by that ratio, and their places by that share of their distance."""
_MOST_PARTNERS = 40
"""Of the matches that follow one in a pair of frames, those that it is compared with."""


def nearness(distances: np.ndarray) -> np.ndarray:
    return np.ceil(_STEPS * np.exp(-((distances / _WEIGHT_WIDTH) ** 2))) / _STEPS


def distinctiveness(keypoints: np.ndarray, refs: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Each match's nearness, lowered for every other reference that its query keypoint matches too."""
    order = lexical_order(refs, keypoints)
    new = (np.diff(keypoints[order], prepend=-1) != 0) | (np.diff(refs[order], prepend=-1) != 0)
    pairs, best = np.empty(len(order), np.int64), np.zeros(np.count_nonzero(new))
    pairs[order] = new.cumsum() - 1
    np.maximum.at(best, pairs, near)
    rivals = np.bincount(keypoints[order[new]], best)[keypoints] - best[pairs]
    return _UNRIVALLED * near / np.sqrt(1 + _RIVAL_COST * rivals / near)


def support(frames: np.ndarray, query: np.ndarray, ref: np.ndarray, near: np.ndarray) -> np.ndarray:
    """For each match, the summed nearness of those that agree with it on a scale and a shift.

    Only matches with equal rows of ``frames``, small whole numbers, are compared. Points are x, y and scale.
    """
    order = lexical_order(*frames.T)
    pairs = np.diff(frames[order], axis=0, prepend=-1).any(1).cumsum()
    sums = np.empty(len(order))
    sums[order] = _support(pairs, np.column_stack([query, ref, near])[order].astype(np.float64))
    return sums


@kernel("i8[:] f8[:,:]")
def _support(pairs: np.ndarray, matches: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(pairs))
    for one in range(len(pairs)):
        for two in range(one + 1, min(one + _MOST_PARTNERS, len(pairs))):
            if pairs[two] != pairs[one]:
                break
            first, second = matches[one, 2] / matches[one, 5], matches[two, 2] / matches[two, 5]
            if not 1 / _SAME_SCALE < first / second < _SAME_SCALE:
                continue
            scale = np.sqrt(first * second)
            across, down = matches[one, 0] - matches[two, 0], matches[one, 1] - matches[two, 1]
            off_x = across - scale * (matches[one, 3] - matches[two, 3])
            off_y = down - scale * (matches[one, 4] - matches[two, 4])
            apart, least = np.hypot(across, down), _LEAST_APART * scale
            if apart > least and np.hypot(off_x, off_y) < least + _SLACK * apart:
                sums[one] += matches[two, 6]
                sums[two] += matches[one, 6]
    return sums
