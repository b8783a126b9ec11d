"""What a stretch of paired textures says about being a copy.

Looking alike is not enough: the same room on another day looks alike, and so does a shared logo. A copy also
*changes* alike, and where it differs from the reference, the query shows something laid over it.
"""

import numpy as np

from cbcd.fusion.alignment import local_agreement, products
from cbcd.fusion.textures import RefTextures, filtered, is_flat, visible
from cbcd.fusion.thumbnails import SIDE
from cbcd.fusion.tracing import PictureTrace

_BLOCK = 6
_POOL = np.kron(np.eye(SIDE // _BLOCK), np.ones(_BLOCK) / _BLOCK).astype(np.float32)
_CHANGE_NOISE = 0.02
"""The mean square of a block's change that compression alone may cause."""
_AGREES = 0.55


def picture_evidence(trace: PictureTrace, pairs: np.ndarray, textures: RefTextures) -> dict[str, float]:
    """Named measurements over those of the trace's pairs that show something; empty if none does."""
    pairs = pairs[~is_flat(trace.ref[pairs]) & ~is_flat(trace.query[pairs])]
    if not len(pairs):
        return {}
    mask = visible(trace.geometry)
    query, ref = trace.query[pairs] * mask, trace.ref[pairs] * mask
    return {
        "pairs": float(len(pairs)),
        "similarity": float(trace.similarities[pairs].mean()),
        "margin": trace.margin,
        "earlier": trace.leeway[0],
        "later": trace.leeway[1],
        "visible": float(mask.mean()),
        **_appearance(query, ref),
        **_change(query, ref),
    }


def _appearance(query: np.ndarray, ref: np.ndarray) -> dict[str, float]:
    sums = products(query, ref)
    agreement, detail = local_agreement(sums).ravel(), sums[2].ravel()
    order = np.argsort(agreement)
    low, middle, high = agreement[
        order[np.searchsorted(detail[order].cumsum(), detail.sum() * np.array([0.1, 0.5, 0.8]))]
    ]
    return {
        "likeness": _correlation(query, ref),
        "worst_part": float(low),
        "middle_part": float(middle),
        "best_part": float(high),
        "agreeing_detail": float(detail[agreement > _AGREES].sum() / detail.size),
    }


def _change(query: np.ndarray, ref: np.ndarray) -> dict[str, float]:
    slopes = np.gradient((query.mean(0) + ref.mean(0)) / 2)
    ours, theirs = query - query.mean(0), ref - ref.mean(0)
    raw = _correlation(ours, theirs)
    # A shaking camera, or a pan at another time, moves the whole picture: that says nothing.
    ours, theirs = _without_drift(ours, slopes), _without_drift(theirs, slopes)
    both, own, other = (filtered(product, _POOL) for product in (ours * theirs, ours * ours, theirs * theirs))
    blocks = both / np.sqrt((own + _CHANGE_NOISE) * (other + _CHANGE_NOISE))
    moving = np.minimum(own, other) / (np.minimum(own, other) + 3 * _CHANGE_NOISE)
    steps = np.diff(ours, axis=0), np.diff(theirs, axis=0)
    return {
        "change": raw,
        "inner_change": _correlation(ours, theirs),
        "quick_change": _correlation(*steps),
        "shared_change": float((np.clip(blocks, -1, 1) ** 5).sum()),
        "moving_agreement": float((blocks * moving).sum() / (moving.sum() + 2)),
        "moving_blocks": float(moving.sum()),
        "query_change": float(own.mean()),
        "ref_change": float(other.mean()),
    }


def _without_drift(changes: np.ndarray, slopes: list[np.ndarray]) -> np.ndarray:
    """The changes less what a small affine motion of the mean picture explains."""
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)
    basis = np.array([slope * factor for slope in slopes for factor in (1, x, y)]).reshape(6, -1)
    rows = changes.reshape(len(changes), -1)
    weights = np.linalg.solve(basis @ basis.T + 1e-3 * np.eye(6, dtype=np.float32), basis @ rows.T)
    return (rows - weights.T @ basis).reshape(changes.shape)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    floor = 1e-4 * first.size + 1e-9
    return float(
        np.vdot(first, second) / np.sqrt((np.vdot(first, first) + floor) * (np.vdot(second, second) + floor))
    )
