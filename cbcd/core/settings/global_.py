"""Settings of the global detector and of window detection."""

from dataclasses import dataclass

from cbcd.core.settings.fields import setting


@dataclass(frozen=True)
class GlobalSettings:
    ref_fps: int = setting(2, "Reference keyframes a second.", choices=(1, 2, 5, 10), stored=True)
    query_fps: int = setting(1, "Query keyframes a second.", choices=(1, 2, 5, 10))
    bigrams: bool = setting(True, "Index pairs of words; off, the outer word alone.", stored=True)
    ref_words: int = setting(1, "Words assigned to each reference descriptor.", low=1, high=5, stored=True)
    query_words: int = setting(4, "Words assigned to each query descriptor.", low=1, high=8)
    ref_skips: str = setting(
        "both",
        "A reference window is skipped while both of its words stay the same, either does, or never.",
        choices=("both", "either", "never"),
        stored=True,
    )
    query_skips: str = setting("both", "The same for a query window.", choices=("both", "either", "never"))
    weighted: bool = setting(True, "Weigh a match by how near and how rare its words are; off, count it.")
    candidates: int = setting(12, "The most candidates from one chunk.", low=1, high=1000)


@dataclass(frozen=True)
class WindowSettings:
    most: int = setting(3, "The most insets, borders and screens searched at any time; 0 for none.", high=16)
