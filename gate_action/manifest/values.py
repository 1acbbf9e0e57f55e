"""Single values as users write them. Cheap to import: the command line needs it too."""

import os
import re
from math import isfinite
from typing import Any, Self

from gate_action.model.errors import InputError
lazy from gate_action.process import is_gate_credential

MAX_CONCURRENCY = 1024
MAX_DURATION = 30 * 24 * 3600

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = r"(\d+(?:\.\d+)?|\.\d+) *"
_NUMBER = r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]+)?"
_BOOLEANS = {"true": True, "false": False}


class Plain(str):
    """Unquoted text in YAML. What it means depends on the key that holds it."""

    __slots__ = ()


class TypedNumber(float):
    """A number such as `1.10`, whose `str` is still what the user typed."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text


def natural(value: Any) -> Any:
    """YAML as a JSON value: only JSON's numbers and booleans stop being text, not `no` or `007`."""
    if isinstance(value, dict):
        return {key: natural(item) for key, item in value.items()}
    if isinstance(value, list):
        return [natural(item) for item in value]
    if not isinstance(value, Plain):
        return value
    if (number := re.fullmatch(_NUMBER, value)) and isfinite(float(value)):
        return float(value) if number.lastindex else int(value)
    return _BOOLEANS.get(value.lower(), str(value))


def argument(value: Any) -> Any:
    """Like `natural`, where only the reader knows if `1.10` is a number or text to look for."""
    if isinstance(value, list):
        return [argument(item) for item in value]
    meant = natural(value)
    if isinstance(value, Plain) and isinstance(meant, float) and str(meant) != value:
        return TypedNumber(str(value))
    return meant


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `500ms` or `1h30m`; a ValueError says what is wrong."""
    spelt = text.strip().lower()
    if re.fullmatch(_AMOUNT, spelt):
        spelt += "s"
    part = _AMOUNT + "(ms|s|m|h) *"
    if not re.fullmatch(f"(?:{part})+", spelt):
        raise ValueError(f"`{text}` is not a duration such as 500ms, 90s, 30m or 1h.")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, spelt))
    if seconds > MAX_DURATION:
        raise ValueError(f"`{text}` is longer than the limit of {MAX_DURATION // 3600}h.")
    return seconds


def expand_environment(text: str) -> str:
    """Fills in each `${NAME}`. The result may hold secrets, so it is never stored."""
    return re.sub(r"\$\{([^{}]*)\}", lambda found: _variable(found[1]), text)


def _variable(name: str) -> str:
    if is_gate_credential(name):
        raise InputError(
            f"`${{{name}}}` is one of the gate's own credentials, which it never passes on.",
            fix="Give the agent a credential of its own, in a variable with another name.",
        )
    if not (value := os.environ.get(name, "").strip()):
        raise InputError(
            f"the environment variable {name} is unset or empty.",
            fix=f"Set {name}; in a workflow, under the step's `env:`. A fork's job has no secrets.",
        )
    return value
