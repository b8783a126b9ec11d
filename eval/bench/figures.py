"""A line of the benchmark's table, and whether it meets its target."""

from collections.abc import Iterable
from dataclasses import dataclass

from eval.tables import markdown_table


@dataclass(frozen=True)
class Figure:
    """``unit`` follows the numbers as it is. ``basis`` gives the measurements that ``value`` comes from."""

    work: str
    value: float
    unit: str
    basis: str = ""
    most: float | None = None
    least: float | None = None

    def cells(self) -> list[str]:
        target, met = "", None
        if self.most is not None:
            target, met = f"at most {self.most:g}{self.unit}", self.value <= self.most
        if self.least is not None:
            target, met = f"at least {self.least:g}{self.unit}", self.value >= self.least
        digits = 0 if isinstance(self.value, int) or self.value >= 100 else 2
        verdict = {None: "", True: "met", False: "**not met**"}[met]
        return [self.work, f"{self.value:.{digits}f}{self.unit}", target, verdict, self.basis]


def ratio(
    work: str,
    seconds: float,
    base: float,
    *,
    most: float | None = None,
    least: float | None = None,
    note: str = "",
) -> Figure:
    """One time as a multiple of another."""
    basis = "; ".join(filter(None, [f"{seconds:.2f} s against {base:.2f} s", note]))
    return Figure(work, seconds / base, "x", basis, most, least)


def table(figures: Iterable[Figure]) -> str:
    return markdown_table(("Work", "Measured", "Target", "Verdict", "From"), (f.cells() for f in figures))
