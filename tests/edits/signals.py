"""Measurements of sound that the tests of edits share."""

import numpy as np
from scipy.signal import correlate


def best_match(part, whole):
    """The sample of ``whole`` at which ``part`` fits best, and the correlation there."""
    at = int(np.argmax(correlate(whole, part, mode="valid")))
    return at, np.corrcoef(part, whole[at : at + len(part)])[0, 1]
