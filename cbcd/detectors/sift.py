"""What the two SIFT detectors share: the descriptor's layout, its 8-bit form, and its symmetries.

A descriptor is 4 rows by 4 columns by 8 gradient directions. Mirroring or turning the picture only permutes
those bins, so no orientation needs a second extraction.
"""

import numpy as np

from cbcd.core.geometry import MIRROR, QUARTER_TURN, project
from cbcd.core.kernels import kernel

LENGTH = 128
SCALE = 512
"""The length of an 8-bit descriptor, which stands for a norm of 1."""

ORIENTATIONS = np.array(
    [np.linalg.matrix_power(QUARTER_TURN, turns) @ flip for turns in range(4) for flip in (np.eye(3), MIRROR)]
)
"""The geometries of a square's eight symmetries."""

NAMED = {"upright": 0, "mirrored": 1, "clockwise": 2, "inverted": 4, "anticlockwise": 6}


def _index_of(items: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.abs(items.reshape(len(items), 1, -1) - among.reshape(1, len(among), -1)).sum(2).argmin(1)


def _permutation(geometry: np.ndarray) -> np.ndarray:
    cells = (np.mgrid[:4, :4][::-1].reshape(2, -1).T + 0.5) / 4
    angles = np.arange(8) * np.pi / 4
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    cell = _index_of(project(geometry, cells), cells)
    return (8 * cell[:, None] + _index_of(directions @ geometry[:2, :2].T, directions)).ravel()


UNDO = np.array([_permutation(geometry) for geometry in ORIENTATIONS])
"""``descriptor[UNDO[o]]`` is what a picture shown in orientation ``o`` had before."""

_COMPOSED = np.array([_index_of(UNDO[:, permutation], UNDO) for permutation in UNDO])


def all_orientations(base: np.ndarray) -> np.ndarray:
    """A vocabulary closed under the symmetries: word ``8 * b + o`` is ``base[b][UNDO[o]]``."""
    return base.take(UNDO.ravel(), axis=1).reshape(-1, LENGTH)


def undo_words(words: np.ndarray, orientation: int) -> np.ndarray:
    """The words that the descriptors would get with ``orientation`` undone, without quantising again."""
    return (words & ~7) + _COMPOSED[orientation].astype(words.dtype)[words & 7]


@kernel("f4[:] f4[:] f4[:,:]!")
def split_gradients(across: np.ndarray, down: np.ndarray, votes: np.ndarray) -> None:
    """Writes each gradient as a sum of the two directions on either side of it, into ``(8, n)`` votes."""
    zero, diagonal = np.float32(0), np.float32(np.sqrt(2))
    for quarter in range(4):
        # The gradient in axes turned by that many quarters.
        first, second = (down, across) if quarter % 2 else (across, down)
        sign_x, sign_y = np.float32(1 - quarter // 2 * 2), np.float32(1 if quarter % 3 == 0 else -1)
        straight, slanted = votes[2 * quarter], votes[2 * quarter + 1]
        for at in range(len(across)):
            x, y = sign_x * first[at], sign_y * second[at]
            straight[at], slanted[at] = max(x - abs(y), zero), max(min(x, y), zero) * diagonal


@kernel("f4[:,:] f8")
def to_bytes(histograms: np.ndarray, least: float) -> np.ndarray:
    """8-bit square roots of L1-normalised histograms. One whose sum is under ``least`` becomes all zero."""
    descriptors = np.zeros(histograms.shape, np.uint8)
    for row in range(len(histograms)):
        total = np.float32(0)
        for at in range(LENGTH):
            total += histograms[row, at]
        if total > least:
            gain = np.float32(SCALE * SCALE / total)
            for at in range(LENGTH):
                root = np.sqrt(max(histograms[row, at], np.float32(0)) * gain)
                descriptors[row, at] = np.int32(min(root + np.float32(0.5), np.float32(255)))
    return descriptors
