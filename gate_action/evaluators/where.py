"""Chooses cases by their values."""

from collections.abc import Mapping
from typing import Any

from gate_action.model.case import Case

FIELDS = ("id", "kind", "prompt", "expected", "critical", "policies", "metadata")


def matches(where: Mapping[str, Any], case: Case) -> bool:
    """Every key must match. A list, on either side, matches by any of its items."""
    return all(
        _spellings(wanted) & _spellings(_look_up(key, case)) for key, wanted in where.items()
    )


def _look_up(key: str, case: Case) -> Any:
    """A key that is not one of a case's own is read from its metadata."""
    if key in FIELDS:
        return getattr(case, key)
    value: Any = case.metadata or {}
    path = key.removeprefix("metadata.")
    if path in value:
        return value[path]
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _spellings(value: Any) -> set[str]:
    """As text, and loosely: a row that a stray space or capital let off would go unchecked."""
    if isinstance(value, list | tuple):
        return set().union(*map(_spellings, value))
    text = "null" if value is None else str(value).strip().casefold()
    whole = text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text
    return {text, whole, repr(float(value))} if isinstance(value, float) else {text, whole}
