"""The constants of TRECVID's cost function."""

import math
from dataclasses import dataclass

from cbcd.core.errors import UsageError


@dataclass(frozen=True)
class Costs:
    """The defaults are those of 2010. In 2009 the false alarm rate was ``per_query_hour`` alone."""

    target_rate: float = 0.005
    miss_cost: float = 1.0
    balanced_cost: float = 1.0
    nofa_cost: float = 1000.0
    per_query_hour: bool = False

    def __post_init__(self) -> None:
        for name in ("target_rate", "miss_cost", "balanced_cost", "nofa_cost"):
            require_positive(name.replace("_", " "), getattr(self, name))

    def exposure(self, reference_hours: float, query_hours: float) -> float:
        """What false alarms are divided by to give their rate."""
        return query_hours if self.per_query_hour else query_hours * reference_hours

    def of_false_alarm(self, profile: str, *, reference_hours: float, query_hours: float) -> float:
        """What one false alarm adds to NDCR: infinity if the queries have no known length."""
        beta = getattr(self, f"{profile}_cost") / (self.miss_cost * self.target_rate)
        exposure = self.exposure(reference_hours, query_hours)
        return beta / exposure if exposure else math.inf


def require_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise UsageError(f"the {name} must be above 0 and finite, not {value}")
