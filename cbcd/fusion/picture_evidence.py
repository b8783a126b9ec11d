"""What a stretch of paired textures says about being a copy.

Looking alike is not enough: the same room on another day looks alike, and so does a shared logo. A copy also
*changes* alike, and where it differs from the reference, it is cropped or something still lies over it.
"""

import numpy as np

from cbcd.core.geometry import project
from cbcd.fusion import changes
from cbcd.fusion.action import action_evidence, camera_evidence, take_steps
from cbcd.fusion.alignment import local_agreement, products, trust
from cbcd.fusion.bands import blur_matrix, filtered
from cbcd.fusion.textures import is_flat, paired
from cbcd.fusion.thumbnails import SIDE
from cbcd.fusion.tracing import PictureTrace
from cbcd.fusion.zones import Zones, find_zones

_SOFTEN = blur_matrix(1.2)
_NOISE = 0.002
"""The mean square that compression alone may cause over a zone."""
_AGREES = 0.55
_STRAY = 2.0
"""An end pair with this many times the usual misfit is in a dissolve or beyond the copy, and is left out."""
_EXACT, _INEXACT, _DISTINCT, _LEAST_EXACT = 0.92, 0.1, 0.6, 3
"""Similarities: of an exact pair, by which most must fall short, and under which two pictures differ."""
_LEAST_DETAIL, _LEAST_CHANGE = 0.15, 3.0
"""Less of the view than that, with no more change, is a mark on a blank screen, which any video may show."""
_FEW_PAIRS, _CLOSE = 3, 0.85
"""So few pairs show too little change to go by, and must be that similar: chance reaches less."""
_LEAST_SIZE = 0.06
"""Of the query's frame. Among so many smaller places, one has the few edges of any plain still."""
_STILL_MARGIN, _STILL_CHANGE = 0.03, 0.4
"""Under that margin, and that agreement in change, nothing in a picture tells its time."""
_OUTWARDNESS = np.abs(np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]).max(0)


def picture_evidence(trace: PictureTrace, pairs: np.ndarray) -> dict[str, float]:
    """Named measurements over those of the trace's pairs that show something; empty if too little does."""
    pairs = pairs[~is_flat(trace.ref[pairs] * trace.mask) & ~is_flat(trace.query[pairs] * trace.mask)]
    if not len(pairs):
        return {}
    misfits = 1.03 - trace.similarities[pairs]
    strays = misfits[[0, -1]] > _STRAY * np.median(misfits)
    pairs = pairs[int(strays[0]) : len(pairs) - int(strays[1])]
    pairs = _exact_pairs(trace, pairs)
    if len(pairs) <= _FEW_PAIRS and trace.similarities[pairs].mean() < _CLOSE:
        return {}
    query, ref, mask = trace.query[pairs], trace.ref[pairs], trace.mask
    looks, inner = products(query, ref) * mask, [changes.inner_change(side * mask) for side in (query, ref)]
    measured = _parts(looks, "") | changes.change_by_place(inner[0], inner[1], local_agreement(looks), mask)
    measured |= _placing(trace, measured["change"])
    slight = measured["agreeing_detail"] < _LEAST_DETAIL * mask.mean() or measured["size"] < _LEAST_SIZE
    if slight and measured["shared_change"] < _LEAST_CHANGE:
        return {}

    zones, means = find_zones(looks, mask), (query.mean(0, keepdims=True), ref.mean(0, keepdims=True))
    steps, change = take_steps(query, ref, zones.shown), products(query - means[0], ref - means[1])
    compared = {
        "likeness": looks,
        "change": change,
        "inner": products(*(filtered(side, _SOFTEN) for side in inner)),
        "action": products(steps.query[2], steps.ref[2]),
    }
    measured |= {
        "pairs": len(pairs),
        "similarity": trace.similarities[pairs].mean(),
        "unevenness": trace.similarities[pairs].std(),
        "detail_spread": changes.spread(looks[2]),
        "ref_change_spread": changes.spread(change[2] * mask),
        **_parts(looks * zones.clear, "clear_"),
        **_by_fineness(np.concatenate(means), zones.clear),
        **_by_zone(compared, zones),
        **changes.change_by_time(inner[0], inner[1], trust(query, ref, mask) ** 2),
        **camera_evidence(steps, trace.shifts[pairs]),
        **action_evidence(steps, zones.shown * changes.live_mask(change)),
    }
    return {name: float(value) for name, value in measured.items()}


def _exact_pairs(trace: PictureTrace, pairs: np.ndarray) -> np.ndarray:
    """Only the pairs that are as good as identical, if they show several distinct pictures and most are not.

    A change of frame rate drops frames, and in fast motion their neighbours look like another take.
    """
    fits = trace.similarities[pairs]
    exact = pairs[fits > _EXACT]
    if len(exact) < _LEAST_EXACT or np.median(fits) > _EXACT - _INEXACT:
        return pairs
    steps = paired(trace.ref[exact[1:]], trace.ref[exact[:-1]], trace.trusted)
    return exact if np.count_nonzero(steps < _DISTINCT) + 1 >= _LEAST_EXACT else pairs


def _placing(trace: PictureTrace, change: float) -> dict[str, float]:
    """How sure the line is, and what the geometry says of the copy's size and slant."""
    corners = project(trace.geometry)
    size = np.ptp(corners, axis=0)
    earlier, later = _leeway(trace, change)
    return {
        "margin": trace.certainty.margin,
        "earlier": earlier,
        "later": later,
        "other_speed": trace.line.speed != 1,
        "visible": trace.mask.mean(),
        "size": size.prod(),
        "slant": np.abs(corners[0] + corners[2] - corners[1] - corners[3]).sum() / size.mean(),
    }


def _leeway(trace: PictureTrace, change: float) -> tuple[float, float]:
    sure = trace.certainty
    if change < _STILL_CHANGE:
        return sure.still_leeway if sure.margin < _STILL_MARGIN else sure.leeway
    # Until frames are steadied, all moments of a scene fit them about as badly.
    return (0.0, 0.0) if trace.shakes else sure.leeway


def _by_zone(compared: dict[str, np.ndarray], zones: Zones) -> dict[str, float]:
    """For each zone and each of the `products`: the correlation, and how much each video has of it."""
    covering, action = zones.covered * compared["likeness"][1:].sum(0), compared["action"][2]
    measured = {
        "covered_outwardness": np.vdot(covering, _OUTWARDNESS) / (covering.sum() + 1),
        "covered_share": (np.vdot(action, zones.covered) + 0.5) / (np.vdot(action, zones.shown) + 3),
    }
    for zone, mask in vars(zones).items():
        measured[f"{zone}_area"] = mask.mean()
        for name, sums in compared.items():
            measured |= _over(sums, mask, f"{zone}_{name}")
    return measured


def _by_fineness(means: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """The two mean textures again. Lines of other text agree in their layout, but not along their length."""
    soft = filtered(means, _SOFTEN)
    finest = sorted(
        (products(*np.diff(means, 2, axis, *np.zeros(2, np.float32))[:, None]) for axis in (1, 2)),
        key=lambda sums: np.vdot(sums[2], mask),
    )
    bands = products(*soft[:, None]), products(*(means - soft)[:, None]), *finest
    names = "soft", "fine", "along", "across"
    return {k: v for name, sums in zip(names, bands, strict=True) for k, v in _over(sums, mask, name).items()}


def _over(sums: np.ndarray, mask: np.ndarray, name: str) -> dict[str, float]:
    """From `products`: the correlation under a mask, and the mean squares of the query and the reference."""
    both, own, other = (sums.reshape(3, -1) @ mask.ravel() / (mask.sum() + 1)).tolist()
    return {
        name: both / ((own + _NOISE) * (other + _NOISE)) ** 0.5,
        f"{name}_query": own,
        f"{name}_ref": other,
    }


def _parts(sums: np.ndarray, prefix: str) -> dict[str, float]:
    """How well the worst tenth of the reference's detail agrees, its middle, and its best fifth."""
    agreement, detail = local_agreement(sums).ravel(), sums[2].ravel()
    order = np.argsort(agreement)
    running = detail[order].cumsum()
    parts = agreement[order[np.searchsorted(running, running[-1] * np.array([0.1, 0.5, 0.8]))]]
    names = (prefix + name for name in ("worst_part", "middle_part", "best_part", "agreeing_detail"))
    return dict(zip(names, (*parts, detail[agreement > _AGREES].sum() / detail.size), strict=True))
