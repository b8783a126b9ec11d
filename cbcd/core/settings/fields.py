"""Declaring a setting with its meaning and range, and checking a user's value against that."""

import difflib
import math
from collections.abc import Iterable, Mapping
from dataclasses import Field, field, fields, is_dataclass, replace
from typing import Any, TypeVar

from cbcd.core.errors import UsageError

T = TypeVar("T")


def setting(
    default: T,
    doc: str,
    *,
    low: float = 0,
    high: float = math.inf,
    choices: tuple[Any, ...] = (),
    stored: bool = False,
) -> T:
    """A dataclass field. ``stored`` ones shape the fingerprints, so an index keeps the values it began with.

    The range and the choices apply to each item of a tuple.
    """
    metadata = {"doc": doc, "low": low, "high": high, "choices": choices, "stored": stored}
    return field(default=default, metadata=metadata)


def named_fields(section: Any) -> dict[str, Field[Any]]:
    """Fields by the name that users write: ``global_`` is ``global``."""
    return {item.name.rstrip("_"): item for item in fields(section)}


def nearest(word: str, valid: Iterable[str]) -> str:
    return difflib.get_close_matches(word, list(valid), n=1, cutoff=0)[0]


def updated(section: T, values: Mapping[str, Any], prefix: str = "") -> T:
    """``section`` with nested ``values`` checked and applied."""
    known, changes = named_fields(section), {}
    for name, value in values.items():
        if name not in known:
            suggestion = nearest(name, flatten(section))
            raise UsageError(f"unknown setting {prefix}{name}; the nearest is {prefix}{suggestion}")
        item, current = known[name], getattr(section, known[name].name)
        if not is_dataclass(current):
            changes[item.name] = _checked(prefix + name, value, item.default, item.metadata)
        elif isinstance(value, Mapping):
            changes[item.name] = updated(current, value, f"{prefix}{name}.")
        else:
            raise UsageError(f"{prefix}{name} is a section; write [{name}] above its settings")
    return replace(section, **changes)  # type: ignore[type-var]


def flatten(section: Any) -> dict[str, tuple[Any, Field[Any]]]:
    """Every setting by its dotted name, with its value and its declaration."""
    flat = {}
    for name, item in named_fields(section).items():
        value = getattr(section, item.name)
        if is_dataclass(value):
            flat.update({f"{name}.{inner}": entry for inner, entry in flatten(value).items()})
        else:
            flat[name] = (value, item)
    return flat


def _checked(name: str, value: Any, default: Any, rules: Mapping[str, Any]) -> Any:
    if isinstance(default, tuple):
        if not isinstance(value, list | tuple) or not value:
            raise UsageError(f"{name} must be a list with at least one item, not {value!r}")
        return tuple(_checked(name, item, default[0], rules) for item in value)
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    if type(value) is not type(default):
        kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[type(default)]
        raise UsageError(f"{name} must be {kind}, not {value!r}")
    if rules["choices"] and value not in rules["choices"]:
        valid = [str(choice) for choice in rules["choices"]]
        hint = nearest(str(value), valid)
        raise UsageError(f"{name} can't be {value!r}; the nearest of {', '.join(valid)} is {hint}")
    if type(value) in (int, float) and not rules["low"] <= value <= rules["high"]:
        raise UsageError(f"{name} must lie between {rules['low']} and {rules['high']}, not {value}")
    return value
