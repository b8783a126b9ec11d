"""Settings of the local detector."""

from dataclasses import dataclass

from cbcd.core.settings.fields import setting


@dataclass(frozen=True)
class LocalSettings:
    ref_fps: int = setting(2, "Reference keyframes a second.", choices=(1, 2, 5, 10), stored=True)
    query_fps: int = setting(
        1, "Query keyframes a second; at least 2 in a query of up to 8 s.", choices=(1, 2, 5, 10)
    )
    ref_points: int = setting(
        75, "The most keypoints of a reference keyframe.", low=4, high=4000, stored=True
    )
    query_points: int = setting(220, "The most keypoints of a query keyframe.", low=4, high=4000)
    midway_points: int = setting(
        80, "Coarse keypoints also taken twice between query keyframes, for fast motion and zooms.", high=4000
    )
    favour_motion: bool = setting(True, "Prefer a query's coarse and moving keypoints to those of overlays.")
    ref_fine: bool = setting(False, "Also store the finest octave, which few copies keep.", stored=True)
    skip_repeats: bool = setting(
        True, "Store and look up a keypoint that stays in place only now and then.", stored=True
    )
    probes: int = setting(3, "Coarse cells searched for each query keypoint.", low=1, high=16)
    distance: float = setting(0.42, "Matches farther than this are dropped; descriptors have norm 1.", high=2)
    neighbours: int = setting(12, "The most matches kept for each query keypoint.", low=1, high=10_000)
    weighted: bool = setting(True, "Weigh a match by its distance, rarity and neighbours; off, count 1.")
    hypotheses: int = setting(50, "Voting peaks that RANSAC re-ranks.", low=1, high=10_000)
    burstiness: str = setting(
        "1", "What a keypoint matched in K frames scores.", choices=("K", "sqrt K", "1")
    )
    candidates: int = setting(16, "The most candidates from one chunk.", low=1, high=1000)
