"""Whether two stretches of textures change alike: place by place, and moment by moment."""

import numpy as np

from cbcd.fusion.bands import blur_matrix, filtered
from cbcd.fusion.textures import paired, similarity
from cbcd.fusion.thumbnails import SIDE

_BLOCK = 6
_POOL = np.kron(np.eye(SIDE // _BLOCK), np.ones(_BLOCK) / _BLOCK).astype(np.float32)
_SOFTEN, _SPREAD = blur_matrix(1.2), blur_matrix(2.0)
_NOISE, _MEAN_NOISE = 0.02, 0.004
"""The mean square of change that compression alone may cause: in one block, and over many."""
_LIVE_SHARE = 0.4
"""Where the query changes by less than this share of the reference, something lies over it."""
_ALIKE = 0.6
"""Blocks whose changes correlate by less than this conflict."""
_SLACK, _UNLIKE = 0.1, 0.4
"""A block that agrees by the first less than the good ones begins to differ; by both more, it does wholly."""
_y, _x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def inner_change(textures: np.ndarray) -> np.ndarray:
    """Each texture less their mean, and less what a small affine motion of that mean explains.

    A shaking camera, or the same pan at another time, moves the whole picture: that says nothing.
    """
    mean = textures.mean(0)
    basis = np.array([slope * factor for slope in np.gradient(mean) for factor in (1, _x, _y)]).reshape(6, -1)
    rows = (textures - mean).reshape(len(textures), -1)
    weights = np.linalg.solve(basis @ basis.T + 1e-3 * np.eye(6, dtype=np.float32), basis @ rows.T)
    return (rows - weights.T @ basis).reshape(textures.shape)


def live_mask(changes: np.ndarray) -> np.ndarray:
    """From the `products` of the changes: without where the query stands still while the reference moves."""
    own, other = filtered(changes[1:], _SOFTEN)
    live = np.clip((own + _MEAN_NOISE) / (_LIVE_SHARE * other + _MEAN_NOISE), 0, 1)
    return np.minimum(live, filtered(live, _SPREAD)) ** 2


def change_by_place(
    ours: np.ndarray, theirs: np.ndarray, agreement: np.ndarray, mask: np.ndarray
) -> dict[str, float]:
    """Block by block. One that disagrees and moves is another take; one that lies still is an overlay."""
    both, own, other = _block_products(ours, theirs)
    shared = ((both / np.sqrt((own + _NOISE) * (other + _NOISE))) ** 5).sum()
    both, own, other = both.mean(0), own.mean(0), other.mean(0)
    alike = both / np.sqrt((own + _MEAN_NOISE) * (other + _MEAN_NOISE))
    moving = np.minimum(own, other) / (np.minimum(own, other) + _NOISE)
    agreement, shown = filtered(agreement, _POOL), filtered(mask, _POOL) > 0.5
    shown = shown if shown.any() else ~shown
    differing = shown * np.clip((np.quantile(agreement[shown], 0.75) - agreement - _SLACK) / _UNLIKE, 0, 1)
    unrest = np.maximum(own - np.quantile(own[shown], 0.3), 0)
    return {
        "change": correlation(ours, theirs),
        "shared_change": shared,
        "change_spread": spread((ours * theirs).mean(0)),
        "moving_agreement": (alike * moving).sum() / (moving.sum() + 0.5),
        "agreeing_blocks": (alike.clip(0) ** 4).sum(),
        "conflicting_blocks": (moving * np.clip(_ALIKE - alike, 0, 1)).sum(),
        "differing_area": differing.sum() / shown.sum(),
        "differing_motion": (differing * unrest).sum() / (differing.sum() + 0.5),
    }


def change_by_time(ours: np.ndarray, theirs: np.ndarray, trusted: np.ndarray) -> dict[str, float]:
    """Pair by pair. One shared event, such as a caption that slides in, must not pass for a shared video."""
    steps = np.diff(ours, axis=0), np.diff(theirs, axis=0)
    both, own, other = _block_products(*steps)
    alike, moving = both / np.sqrt((own + _NOISE) * (other + _NOISE)), np.minimum(own, other)
    moving = moving / (moving + 3 * _NOISE)
    measured = {
        "step_change": correlation(steps[0] * trusted, steps[1] * trusted),
        "shared_steps": (alike**5).sum(),
        "step_agreement": (alike * moving).sum() / (moving.sum() + 2),
        "time_spread": spread((ours * theirs).mean((1, 2))),
        **dict.fromkeys(("usual_step", "lesser_change", "timing"), 0.0),
    }
    if len(ours) < 3:
        return measured
    rows = [(part * trusted).reshape(len(part), -1) for part in (ours, theirs)]
    main_event = np.linalg.eigh(rows[1] @ rows[1].T)[1][:, -1:]
    crossed = similarity(ours, theirs, trusted)
    mistimed = np.maximum(np.triu(crossed, 2), np.tril(crossed, -2)).max(1)
    return measured | {
        "usual_step": np.median(paired(*steps, trusted, noise=_MEAN_NOISE)),
        "lesser_change": correlation(*(part - main_event @ (main_event.T @ part) for part in rows)),
        "timing": (crossed.diagonal() - mistimed).mean(),
    }


def spread(amounts: np.ndarray) -> float:
    """The share of the places that the positive amounts fill: 1 if they are even, and near 0 for one peak."""
    amounts = amounts.clip(0) + 1e-6
    return float(amounts.mean() ** 2 / (amounts * amounts).mean())


def _block_products(ours: np.ndarray, theirs: np.ndarray) -> list[np.ndarray]:
    return [filtered(product, _POOL) for product in (ours * theirs, ours * ours, theirs * theirs)]


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    floor = 1e-4 * first.size + 1e-9
    return float(
        np.vdot(first, second) / np.sqrt((np.vdot(first, first) + floor) * (np.vdot(second, second) + floor))
    )
