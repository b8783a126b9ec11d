"""Times, names and copies in words, for the terminal and for pages."""

import re

from cbcd.core.results import Copy

# Control characters, line separators, overrides of the writing direction, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# Smaller changes than these are within the error of measurement, and go unmentioned.
_LEAST_TURN = 2.0
_LEAST_SPEED_CHANGE = 0.02
_INSET_AREA, _CROP_AREA = 0.7, 1.2


def printable(text: str) -> str:
    """``text`` on one line of valid UTF-8, with nothing that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def clock(seconds: float) -> str:
    """``h:mm:ss``, to the nearest second."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def changes(copy: Copy) -> list[str]:
    """What was done to a copy, such as ``["picture only", "mirrored", "speed 1.25"]``."""
    area = _area(copy.region) if copy.region else 1.0
    findings = {
        f"{copy.copied} only": copy.copied != "both",
        "mirrored": copy.mirrored,
        f"turned {copy.rotation:.0f} deg": abs(copy.rotation) >= _LEAST_TURN,
        "inset": area < _INSET_AREA,
        "cropped": area > _CROP_AREA,
        f"speed {copy.speed:.2f}": abs(copy.speed - 1) >= _LEAST_SPEED_CHANGE,
    }
    return [words for words, found in findings.items() if found]


def _area(corners: tuple[float, ...]) -> float:
    """Of a quadrilateral: half the cross product of its diagonals."""
    x0, y0, x1, y1, x2, y2, x3, y3 = corners
    return abs((x2 - x0) * (y3 - y1) - (x3 - x1) * (y2 - y0)) / 2
