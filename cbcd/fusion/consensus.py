"""Integration and re-scoring (Uchida et al., section 5.1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cbcd.core.candidates import Candidate
from cbcd.core.settings.fusion import FusionSettings
from cbcd.core.timeline import FPS, Line

_SAME_LINE = 0.75
"""Seconds by which two candidates may differ and still agree."""
_MOST_BACKGROUND = 3.0
"""The background is at most this many floors: beyond that, the runners-up are copies too."""


@dataclass(frozen=True)
class Group:
    """Candidates that agree on a reference and a line, best first, and each modality's normalised score."""

    candidates: list[Candidate]
    votes: dict[str, float]

    @property
    def ref(self) -> int:
        return self.candidates[0].ref

    @property
    def total(self) -> float:
        return sum(self.votes.values())

    @property
    def line(self) -> Line:
        """The most exact of the candidates' lines: the sound's, if it voted."""
        return min(self.candidates, key=lambda candidate: candidate.geometry is not None).line

    def frame_scores(self, *, normalised: bool) -> np.ndarray:
        """The sum over the modalities of the best candidate's frame scores, each scaled to a sum of 1."""
        best = {candidate.modality: candidate.frame_scores for candidate in reversed(self.candidates)}
        return np.sum([s / max(s.sum(), 1e-9) if normalised else s for s in best.values()], axis=0)


def background(candidates: Sequence[Candidate], floor: float) -> float:
    """What an unrelated reference scores for one modality.

    The paper divides by the second-best score, which fails for one reference, and for a second true copy.
    This is the median of the best scores of the references but the first, held between limits.
    """
    best = {candidate.ref: candidate.score for candidate in sorted(candidates, key=lambda c: c.score)}
    others = sorted(best.values())[:-1]
    return float(np.clip(np.median(others) if others else 0, floor, _MOST_BACKGROUND * floor))


def agree(candidates: Mapping[str, Sequence[Candidate]], settings: FusionSettings) -> list[Group]:
    """Groups from each modality's candidates, by falling sum of normalised scores."""
    scored = []
    for modality, found in candidates.items():
        level = background(found, getattr(settings, f"{modality}_floor"))
        scored += [(candidate.score / level, candidate) for candidate in found]
    groups: list[Group] = []
    for score, candidate in sorted(scored, key=lambda item: (-item[0], item[1].ref)):
        group = next((group for group in groups if _same_place(group.candidates[0], candidate)), None)
        if group is None:
            groups.append(group := Group([], {}))
        group.candidates.append(candidate)
        group.votes.setdefault(candidate.modality, score)
    return sorted(groups, key=lambda group: -group.total)


def centre(candidate: Candidate) -> float:
    """The query time where a candidate's votes lie, and so where its line is surest."""
    weights = candidate.frame_scores.astype(np.float64) ** 2 + 1e-12
    return float(np.average(np.arange(len(weights)), weights=weights)) / FPS


def _same_place(leader: Candidate, other: Candidate) -> bool:
    if leader.ref != other.ref:
        return False
    time = centre(other)
    return bool(abs(leader.line.at(time) - other.line.at(time)) <= _SAME_LINE)
