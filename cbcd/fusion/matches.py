"""One chunk's groups and verified pieces as `Match` records, on the query file's timeline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbcd.core.candidates import Candidate
from cbcd.core.chunk import Chunk
from cbcd.core.fingerprints import Collection
from cbcd.core.geometry import distance, orientation, project
from cbcd.core.results import Match
from cbcd.core.settings.fusion import FusionSettings
from cbcd.core.timeline import FPS
from cbcd.fusion.calibration import STILL_MARGIN
from cbcd.fusion.consensus import Group
from cbcd.fusion.pieces import Piece
from cbcd.fusion.segments import best_segment

_SAME_LINE = 1.0
_SAME_PLACE, _OTHER_MOMENT = 0.12, 0.6
"""A vote for another moment counts by that share, if its corners are within so much of the copy's size."""


def localise(group: Group, settings: FusionSettings) -> Piece:
    """The paper's answer for a group: the best segment of its merged frame scores, unverified."""
    scores = group.frame_scores(normalised=settings.normalise_frames)
    first, last = best_segment(scores, alpha=settings.alpha * FPS, beta=settings.beta * FPS)
    geometry = next((found.geometry for found in group.candidates if found.geometry is not None), None)
    return Piece(first, last, group.line, {}, geometry)


def votes_for(piece: Piece, groups: Sequence[Group]) -> dict[str, float]:
    """The best normalised score of each modality that voted in the piece's stretch, and within its leeway."""
    middle, votes = (piece.first + piece.last) / 2 / FPS, dict[str, float]()
    earlier, later = (piece.evidence.get(side, 0) for side in ("earlier", "later"))
    for group in groups:
        for candidate in group.candidates:
            # Whatever stands still votes for other moments of the same scene too.
            shift = candidate.line.at(middle) - piece.line.at(middle)
            apart = max(-shift - earlier, shift - later) * (piece.evidence.get("margin", 1) > STILL_MARGIN)
            same_kind = (candidate.geometry is None) == (piece.geometry is None)
            if same_kind and candidate.frame_scores[piece.first : piece.last].any():
                share = 1.0 if apart < _SAME_LINE else _OTHER_MOMENT * _same_place(candidate, piece)
                if share:
                    own = share * group.votes[candidate.modality]
                    votes[candidate.modality] = max(votes.get(candidate.modality, 0), own)
    if votes or piece.geometry is None:
        return votes
    # A sweep or a slide may leave every vote behind, but it was a detector that named the reference.
    seeing = [found.modality for group in groups for found in group.candidates if found.geometry is not None]
    return dict.fromkeys(seeing[:1], 0.0)


def _same_place(candidate: Candidate, piece: Piece) -> bool:
    if candidate.geometry is None or piece.geometry is None:
        return False
    return bool(
        distance(candidate.geometry, piece.geometry) < _SAME_PLACE * np.ptp(project(piece.geometry), 0).max()
    )


def to_match(piece: Piece, votes: dict[str, float], ref: int, collection: Collection, chunk: Chunk) -> Match:
    line, ref_seconds = piece.line, collection.durations[ref]
    evidence = piece.evidence | {
        "index_seconds": float(collection.durations.sum()),
        "ref_seconds": float(ref_seconds),
    }
    start = max(piece.first / FPS, -line.offset / line.speed)
    stop = min(piece.last / FPS, (ref_seconds - line.offset) / line.speed)
    if "later" in evidence:
        evidence["later"] = float(min(evidence["later"], max(0, ref_seconds - line.at(stop))))
    offset = line.offset - line.speed * chunk.start
    match = Match(
        collection.ids[ref],
        chunk.start + start,
        chunk.start + float(stop),
        offset,
        line.speed,
        votes,
        evidence,
    )
    if piece.geometry is None:
        return match
    mirrored, rotation = orientation(piece.geometry, chunk.frames.shape[2] / chunk.frames.shape[1])
    region = tuple(np.round(project(piece.geometry), 3).ravel().tolist())
    return replace(match, mirrored=mirrored, rotation=rotation, region=region)
