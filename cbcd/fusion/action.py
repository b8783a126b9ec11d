"""What happens in a picture apart from the camera's move, and whether it happens in both videos.

Two takes of one pan change alike all over the frame. They part only where somebody acts.
"""

from dataclasses import dataclass

import numpy as np

from cbcd.fusion.bands import blur_matrix, filtered
from cbcd.fusion.motion import camera_moves, warped
from cbcd.fusion.thumbnails import SIDE

_MOST_STEPS = 14
_NEARBY, _DENOISE = blur_matrix(2.0), blur_matrix(0.8)
_CELLS = blur_matrix(2.5)[2::4]
_DETAIL_NOISE, _ACTION_NOISE, _CLEAR_ACTION = 0.02, 0.01, 0.08
"""Mean squares in one cell: of what compression makes of a texture, and of its action; and of real action."""
_DETAILED = 0.3
_UNLIKE = 0.4
"""Action that correlates by less than this is other action."""
_BUSIEST = 4
_MOST_LAG = 0.2
"""Of a step from one thumbnail to the next, what a true copy's frames may be early or late."""


@dataclass(frozen=True)
class Steps:
    """Some steps from one pair to the next. Each of ``query`` and ``ref`` holds the textures before and after
    them, and the action between; ``pans`` are the camera's moves, in pixels across and down."""

    firsts: np.ndarray
    query: tuple[np.ndarray, np.ndarray, np.ndarray]
    ref: tuple[np.ndarray, np.ndarray, np.ndarray]
    pans: np.ndarray


def take_steps(query: np.ndarray, ref: np.ndarray, mask: np.ndarray) -> Steps:
    """A lone pair steps to itself."""
    firsts = np.unique(np.linspace(0, max(len(ref) - 2, 0), _MOST_STEPS).round().astype(int))
    seconds = np.minimum(firsts + 1, len(ref) - 1)
    moves, seen = camera_moves(ref[firsts], ref[seconds], mask)
    sides = []
    for before, after in ((side[firsts], side[seconds]) for side in (query, ref)):
        # A logo stays where it is while the scene moves, and is no action either.
        moved, still = after - warped(before, moves), after - before
        action = np.where(filtered(moved * moved - still * still, _NEARBY) < 0, moved, still)
        sides.append((before, after, filtered(action * seen, _DENOISE)))
    centre = np.array([(SIDE - 1) / 2, (SIDE - 1) / 2, 1])
    return Steps(firsts, sides[0], sides[1], moves @ centre - centre[:2])


def camera_evidence(steps: Steps, shifts: np.ndarray) -> dict[str, float]:
    """How fast the camera moves, and how far the ``shifts`` that steadied the pairs stray from its moves."""
    pans, strays = (part - part.mean(0) for part in (steps.pans, shifts[steps.firsts]))
    lag = np.clip(np.vdot(strays, pans) / (np.vdot(pans, pans) + 1e-3), -_MOST_LAG, _MOST_LAG)
    return {
        "pan": np.median(np.hypot(*steps.pans.T)),
        "wander": np.sqrt(((strays - lag * pans) ** 2).sum(1).mean()),
    }


def action_evidence(steps: Steps, mask: np.ndarray) -> dict[str, float]:
    """Cell by cell and step by step: whether pictures and action agree where there is action."""
    both, own, other = (
        _cell_products(steps.query[0], steps.ref[0], mask)
        + _cell_products(steps.query[1], steps.ref[1], mask)
    ) / 2
    looks = (both + _DETAIL_NOISE) / np.sqrt((own + _DETAIL_NOISE) * (other + _DETAIL_NOISE))
    detailed = looks[other > _DETAILED]
    worst, usual = np.quantile(detailed, (0.05, 0.5)) if len(detailed) else (0, 0)
    both, own, other = _cell_products(steps.query[2], steps.ref[2], mask)
    acts = both / np.sqrt((own + _ACTION_NOISE) * (other + _ACTION_NOISE))
    measured = {"worst_cell": worst, "usual_cell": usual, "shared_action": (acts**5).sum(1).mean()}
    for side, energy in (("ref", other), ("query", own), ("joint", np.minimum(own, other))):
        busy = np.maximum(energy - np.median(energy), 0) ** 2
        busy /= busy + _CLEAR_ACTION**2
        conflict = np.clip(_UNLIKE - acts, 0, 1) * np.clip(usual - looks, 0, 1)
        measured |= {
            f"{side}_busy": busy.sum(1).mean(),
            f"{side}_busy_looks": ((busy * looks).sum() + usual / 2) / (busy.sum() + 0.5),
            f"{side}_busy_acts": (busy * acts).sum() / (busy.sum() + 0.5),
            f"{side}_busy_conflict": (busy * conflict).sum(1).mean(),
        }
    busiest = other.argsort(1)[:, -_BUSIEST:]
    for name, values in (("looks", looks), ("acts", acts), ("ref", other), ("query", own)):
        measured[f"busiest_{name}"] = np.median(np.take_along_axis(values, busiest, 1).mean(1))
    return measured


def _cell_products(query: np.ndarray, ref: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """``(3, pairs, cells)``: the local means of q*r, q*q and r*r."""
    masked = query * mask
    return filtered(np.array([masked * ref, masked * query, ref * ref * mask]), _CELLS).reshape(
        3, len(ref), -1
    )
