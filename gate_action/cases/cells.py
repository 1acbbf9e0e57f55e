"""A row's values, whether JSON gave them their type or a spreadsheet left them as text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, json
from pydantic import ValidationError

from gate_action.cases.records import MAX_ROW_DEPTH, BadRow, decode_as_typed, too_deep
from gate_action.manifest.checks import Evaluators
from gate_action.manifest.section import Section, quoted
from gate_action.manifest.values import Plain
lazy from gate_action.manifest.explain import explain

_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", ""), False),
}


class _OwnEvaluators(Section):
    evaluators: Evaluators


def text(value: Any) -> str:
    """A value that is not text reads as its JSON text."""
    return value if isinstance(value, str) else json.encode(value).decode()


def flag(value: Any) -> bool:
    if (meant := _FLAGS.get(text(value).strip().lower())) is None:
        raise BadRow(f"`critical` is {quoted([text(value)])}.", "Write `true` or `false`.")
    return meant


def documents(value: Any) -> tuple[str, ...]:
    value = _unpacked(value, "[")
    items = value if isinstance(value, list) else [value]
    return tuple(text(item) for item in items if item is not None)


def names(value: Any) -> tuple[str, ...]:
    return tuple(map(text, _listed(value)))


def mapping(value: Any) -> dict[str, Any]:
    value = _unpacked(value, "{")
    if not isinstance(value, dict):
        fix = 'Write it as in `{"topic": "fees"}`, or use a column named `metadata.topic`.'
        raise BadRow("`metadata` is not a JSON object.", fix)
    return value


def ordinary(value: Any, decode: Callable[[bytes], Any] = json.decode) -> Any:
    """The same value with floats in place of `Raw` numbers, refused if it is too deep."""
    encoded = json.encode(value)
    if len(encoded) > 2 * MAX_ROW_DEPTH and _is_deeper(value, MAX_ROW_DEPTH):
        raise too_deep()
    try:
        return decode(encoded)
    except DecodeError as error:
        raise BadRow(f"a value cannot be read ({error}).", "Put it in quotes.") from None


def evaluator_entries(value: Any) -> Evaluators:
    entries = ordinary(_listed(value), json.Decoder(float_hook=Plain).decode)  # As in YAML.
    try:
        return _OwnEvaluators.read({"evaluators": entries}).evaluators
    except ValidationError as error:
        raise BadRow(*explain(error, _OwnEvaluators)[1:]) from None


def _listed(value: Any) -> list[Any]:
    value = _unpacked(value, "[", "{")
    if isinstance(value, str):
        names = (name.strip(" \n[]'") for name in value.replace(";", ",").split(","))
        return [name for name in names if name]
    return value if isinstance(value, list) else [value]


def _unpacked(value: Any, *starts: str) -> Any:
    """A spreadsheet holds a list or an object as its JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(starts):
        with suppress(DecodeError):
            return decode_as_typed(value)
    return value


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(item, levels - 1) for item in items)
