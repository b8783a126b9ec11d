"""Binary fingerprints (Lee et al., section III-B, equation 11).

Each step of a sequence is three uint32 words, all zero where the picture is blank or missing:

- the code: two bits for each boosted filter, the first filter lowest;
- two motion words, which the paper lacks. Boosting picks filters of a scene's layout, so the code can't tell
  two takes from one tripod apart. A fixed filter of type (e) on each of the 32 pairs of neighbouring BML
  blocks says whether their difference is *not falling* and *not rising*.
"""

import numpy as np

from cbcd.core.model import Arrays
from cbcd.detectors.spb.features import BML, ROWS, is_blank
from cbcd.detectors.spb.filters import KINDS, SPAN, FilterBank, integral_volume

LAG = SPAN // 2
"""The code of step ``t`` reads on to frame ``t + SPAN - 1``, so it describes the moment ``t + LAG``."""

_LEAST_MOTION = 0.15
"""The motion response, in grey levels, that compression seldom causes on a still picture."""

_MOTION_FILTERS = np.array(
    [
        (KINDS.index("e"), top, left, 1, 2, SPAN)
        for top in range(ROWS)
        for left in range(BML.start, BML.stop - 1)
    ]
)


def present(words: np.ndarray) -> np.ndarray:
    """Which steps of ``(n, 3)`` words are neither blank nor missing."""
    return (words[:, 1] | words[:, 2]) != 0


def moving(words: np.ndarray) -> np.ndarray:
    """For each step, a bit for each motion filter that rises or falls."""
    return words[:, 1] ^ words[:, 2]


def quantise(responses: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """uint32 codes of ``(filters, n)`` responses, in a Gray code: neighbouring levels differ in one bit."""
    low, middle, high = responses > thresholds.T[:, :, None].astype(np.float32)
    return pack(np.stack([low ^ high, middle], axis=1).reshape(2 * len(responses), -1))


def pack(bits: np.ndarray) -> np.ndarray:
    """A uint32 for each column of up to 32 rows of booleans, the first row lowest."""
    return np.bitwise_or.reduce(bits * (np.uint32(1) << np.arange(len(bits), dtype=np.uint32))[:, None])


class Coder:
    """Turns features into codes with the model's first ``bits / 2`` filters for one choice of feature."""

    def __init__(self, model: Arrays, feature: str, bits: int) -> None:
        self._thresholds = model[f"{feature}_thresholds"][: bits // 2]
        self._noise = model[f"{feature}_noise"][: bits // 2]
        self._bank = FilterBank(np.concatenate([model[f"{feature}_filters"][: bits // 2], _MOTION_FILTERS]))

    def encode(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``(n, 3)`` words for one or more frames, and the ``(filters, n)`` responses behind the codes.

        The last frame stands in for those beyond the end, and the latest picture for a blank frame, so that
        a dropped frame spoils no code. A step is blank if most of its frames are.
        """
        frames = np.arange(len(features) + SPAN - 1).clip(max=len(features) - 1)
        shown = ~is_blank(features)[frames]
        held = np.maximum.accumulate(np.where(shown, frames, shown.argmax()))
        responses, motion = np.split(
            self._bank.responses(integral_volume(features[held])), [len(self._thresholds)]
        )
        words = np.stack(
            [
                quantise(responses, self._thresholds),
                pack(motion > -_LEAST_MOTION),
                pack(motion < _LEAST_MOTION),
            ],
            axis=1,
        )
        words[np.convolve(shown, np.ones(SPAN), "valid") <= SPAN // 2] = 0
        return words, responses

    def weakest_bits(self, responses: np.ndarray, *, among: int, count: int) -> np.ndarray:
        """uint32 ``(n, count)``: masks of the bits, ``among`` the lowest, that an edit would flip first."""
        filters = among // 2
        gaps = np.abs(responses[:filters].T[:, :, None] - self._thresholds[:filters])
        # The outer thresholds decide a filter's lower bit, and the middle one its higher bit.
        margins = np.stack([np.minimum(gaps[..., 0], gaps[..., 2]), gaps[..., 1]], axis=2)
        order = np.argsort((margins / self._noise[:filters, None]).reshape(-1, among), axis=1)
        return np.uint32(1) << order[:, :count].astype(np.uint32)
