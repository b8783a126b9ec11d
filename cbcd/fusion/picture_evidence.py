"""What a stretch of paired textures says about being a copy.

Looking alike is not enough: the same room on another day looks alike, and so does a shared logo. A copy also
*changes* alike, and where it differs from the reference, something still has been laid over it.
"""

import numpy as np

from cbcd.fusion.alignment import local_agreement, products, trust
from cbcd.fusion.textures import blur_matrix, filtered, is_flat, paired, similarity
from cbcd.fusion.thumbnails import SIDE
from cbcd.fusion.tracing import PictureTrace

_BLOCK = 6
_POOL = np.kron(np.eye(SIDE // _BLOCK), np.ones(_BLOCK) / _BLOCK).astype(np.float32)
_SOFTEN, _SPREAD = blur_matrix(1.0), blur_matrix(2.0)
_LIVE_SHARE = 0.5
"""Where the query changes by less than this share of the reference, it is covered."""
_NOISE, _MEAN_NOISE = 0.02, 0.004
"""The mean square of change that compression alone may cause: in one block, and over many."""
_AGREES = 0.55
_STRAY = 2.0
"""An end pair with this many times the usual misfit is in a dissolve or beyond the copy, and is left out."""
_LEAST_DETAIL, _LEAST_CHANGE = 0.15, 3.0
"""Less of the frame than that, with no more change, is a mark on a blank screen, which any video may show."""
_y, _x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def picture_evidence(trace: PictureTrace, pairs: np.ndarray) -> dict[str, float]:
    """Named measurements over those of the trace's pairs that show something; empty if too little does."""
    pairs = pairs[~is_flat(trace.ref[pairs] * trace.mask) & ~is_flat(trace.query[pairs] * trace.mask)]
    if not len(pairs):
        return {}
    misfits = 1.03 - trace.similarities[pairs]
    strays = misfits[[0, -1]] > _STRAY * np.median(misfits)
    pairs = pairs[int(strays[0]) : len(pairs) - int(strays[1])]
    query, ref = trace.query[pairs] * trace.mask, trace.ref[pairs] * trace.mask
    sums, trusted = products(query, ref), trust(query, ref, trace.mask) ** 2
    agreement = local_agreement(sums)
    ours, theirs = _inner_change(query), _inner_change(ref)
    means = np.array([query.mean(0), ref.mean(0)])
    measured = {
        "pairs": len(pairs),
        "similarity": trace.similarities[pairs].mean(),
        "likeness": _correlation(query, ref),
        "fine_likeness": _correlation(*(means - filtered(means, _SOFTEN)) * trusted),
        "margin": trace.margin,
        "earlier": trace.leeway[0],
        "later": trace.leeway[1],
        "visible": trace.mask.mean(),
        **_parts(agreement.ravel(), sums[2].ravel()),
        **_change_by_place(ours, theirs, filtered(agreement, _POOL), filtered(trace.mask, _POOL) > 0.5),
        **_change_by_time(ours, theirs, trusted),
        **_beside_overlays(query, ref, ours, theirs),
    }
    if measured["agreeing_detail"] < _LEAST_DETAIL and measured["shared_change"] < _LEAST_CHANGE:
        return {}
    return {name: float(value) for name, value in measured.items()}


def _parts(agreement: np.ndarray, detail: np.ndarray) -> dict[str, float]:
    """How well the worst tenth of the reference's detail agrees, its middle, and its best fifth."""
    order = np.argsort(agreement)
    at = np.searchsorted(detail[order].cumsum(), detail.sum() * np.array([0.1, 0.5, 0.8]))
    parts = dict(zip(("worst_part", "middle_part", "best_part"), agreement[order[at]], strict=True))
    return parts | {"agreeing_detail": detail[agreement > _AGREES].sum() / detail.size}


def _beside_overlays(
    query: np.ndarray, ref: np.ndarray, ours: np.ndarray, theirs: np.ndarray
) -> dict[str, float]:
    """The comparison again, without where the query stands still while the reference moves.

    That leaves a copy agreeing throughout, but not a second take of one pan, whose action moves in both.
    """
    own, other = filtered(np.array([(ours * ours).mean(0), (theirs * theirs).mean(0)]), _SOFTEN)
    live = np.clip((own + _MEAN_NOISE) / (_LIVE_SHARE * other + _MEAN_NOISE), 0, 1)
    live = np.minimum(live, filtered(live, _SPREAD)) ** 3
    sums = products(query, ref) * live**2
    agreement = local_agreement(sums)
    action = np.minimum(own, other) / (np.minimum(own, other) + 3 * _NOISE) * live
    lacking = np.clip((np.quantile(agreement, 0.8) - agreement - 0.15) / 0.3, 0, 1)
    return {
        "live_likeness": _correlation(query * live, ref * live),
        "live_change": _correlation(ours * live, theirs * live),
        "live_worst_part": _parts(agreement.ravel(), sums[2].ravel())["worst_part"],
        "frozen_area": (1 - live).clip(0).mean(),
        "other_action": (action * lacking).mean(),
    }


def _change_by_place(
    ours: np.ndarray, theirs: np.ndarray, agreement: np.ndarray, shown: np.ndarray
) -> dict[str, float]:
    """Block by block. One that disagrees and moves is another take; one that lies still is an overlay."""
    both, own, other = _block_products(ours, theirs)
    shared = ((both / np.sqrt((own + _NOISE) * (other + _NOISE))) ** 5).sum()
    both, own, other = both.mean(0), own.mean(0), other.mean(0)
    alike = both / np.sqrt((own + _MEAN_NOISE) * (other + _MEAN_NOISE))
    moving = np.minimum(own, other) / (np.minimum(own, other) + _NOISE)
    shown = shown if shown.any() else ~shown
    differing = shown * np.clip((np.quantile(agreement[shown], 0.75) - agreement - 0.1) / 0.4, 0, 1)
    unrest = np.maximum(own - np.quantile(own[shown], 0.3), 0)
    return {
        "change": _correlation(ours, theirs),
        "shared_change": shared,
        "query_change": own.mean(),
        "ref_change": other.mean(),
        "moving_agreement": (alike * moving).sum() / (moving.sum() + 0.5),
        "agreeing_blocks": (alike.clip(0) ** 4).sum(),
        "conflicting_blocks": (moving * np.clip(0.6 - alike, 0, 1)).sum(),
        "differing_area": differing.sum() / shown.sum(),
        "differing_motion": (differing * unrest).sum() / (differing.sum() + 0.5),
    }


def _change_by_time(ours: np.ndarray, theirs: np.ndarray, trusted: np.ndarray) -> dict[str, float]:
    """Pair by pair. One shared event, such as a caption that slides in, must not pass for a shared video."""
    steps = np.diff(ours, axis=0), np.diff(theirs, axis=0)
    both, own, other = _block_products(*steps)
    alike, moving = both / np.sqrt((own + _NOISE) * (other + _NOISE)), np.minimum(own, other)
    moving = moving / (moving + 3 * _NOISE)
    measured = {
        "step_change": _correlation(steps[0] * trusted, steps[1] * trusted),
        "shared_steps": (alike**5).sum(),
        "step_agreement": (alike * moving).sum() / (moving.sum() + 2),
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
        "lesser_change": _correlation(*(part - main_event @ (main_event.T @ part) for part in rows)),
        "timing": (crossed.diagonal() - mistimed).mean(),
    }


def _inner_change(textures: np.ndarray) -> np.ndarray:
    """Each texture less their mean, and less what a small affine motion of that mean explains.

    A shaking camera, or the same pan at another time, moves the whole picture: that says nothing.
    """
    mean = textures.mean(0)
    basis = np.array([slope * factor for slope in np.gradient(mean) for factor in (1, _x, _y)]).reshape(6, -1)
    rows = (textures - mean).reshape(len(textures), -1)
    weights = np.linalg.solve(basis @ basis.T + 1e-3 * np.eye(6, dtype=np.float32), basis @ rows.T)
    return (rows - weights.T @ basis).reshape(textures.shape)


def _block_products(ours: np.ndarray, theirs: np.ndarray) -> list[np.ndarray]:
    return [filtered(product, _POOL) for product in (ours * theirs, ours * ours, theirs * theirs)]


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    floor = 1e-4 * first.size + 1e-9
    return float(
        np.vdot(first, second) / np.sqrt((np.vdot(first, first) + floor) * (np.vdot(second, second) + floor))
    )
