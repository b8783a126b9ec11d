"""Settings of the SPB detector."""

from dataclasses import dataclass

from cbcd.core.settings.fields import setting


@dataclass(frozen=True)
class SpbSettings:
    feature: str = setting(
        "both",
        "What the filters read: gradient orientations, block luminance, or both.",
        choices=("cgo", "bml", "both"),
        stored=True,
    )
    bits: int = setting(32, "Bits of the code of each frame.", choices=(16, 32), stored=True)
    stride: int = setting(
        4, "Every this many frames, the code goes into the lookup table.", low=1, high=10, stored=True
    )
    query_stride: int = setting(
        3, "Every this many frames of a query, the code is looked up.", low=1, high=10
    )
    probe_bits: int = setting(6, "The least reliable bits of a key, tried in every combination.", high=8)
    radius: float = setting(0.25, "The share of its bits by which a code that votes may differ.", high=0.5)
    neighbours: int = setting(12, "The nearest codes that vote for each code looked up.", low=1, high=1000)
    list_limit: int = setting(5000, "A key with more postings than this is too common to look up.", low=1)
    hypotheses: int = setting(40, "Voting peaks that are compared along the aligned sequence.", low=1)
    candidates: int = setting(10, "The most candidates for a chunk.", low=1)
    false_positive_rate: float = setting(
        0.01, "The share of unrelated 5 s pairs whose Hamming distance passes.", high=0.5
    )
    motion: bool = setting(True, "Also compare the change over time, which tells two takes of a scene apart.")
    mirror: bool = setting(True, "Also search the mirrored query.")
    turns: bool = setting(True, "Also search the whole frame turned by a quarter, either way.")
    speed_range: float = setting(
        1.25, "Copies up to this many times faster or slower are searched for.", low=1, high=2
    )
