"""Attribute values, whose shape no convention can be trusted to keep."""

from collections.abc import Mapping
from typing import Any
lazy import json as lenient

from msgspec import DecodeError, json

MAX_NESTING = 64  # Of JSON inside an attribute, and of an attribute's dotted name.


def first(values: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := values.get(key)) is not None:
            return value
    return None


def parsed(value: Any, openers: str = "{[") -> Any:
    """Structured values usually travel as JSON text. Any other text is returned as it is."""
    if not isinstance(value, str) or not value or value[0] not in openers:
        return value
    try:
        result = json.decode(value)
    except DecodeError, RecursionError, UnicodeError:
        return value
    may_be_deep = value.count("[") + value.count("{") > MAX_NESTING
    return value if may_be_deep and too_deep(result) else result


def mended(text: bytes | str) -> bytes:
    """Python writes NaN, and JavaScript half a surrogate pair. Strict JSON can hold neither."""
    value = lenient.loads(text, parse_constant=lambda _: None)
    return lenient.dumps(value, ensure_ascii=False).encode(errors="replace")


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            item
            for holder in level
            if isinstance(holder, dict | list)
            for item in (holder.values() if isinstance(holder, dict) else holder)
        ]
        if not level:
            return False
    return True


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.encode(value).decode()


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_count(value: Any) -> int | None:
    """A number of tokens, which exporters also write as text or as a float."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 16:
        return int(value)
    return int(value) if type(value) in (int, float) and 0 <= value < 1e15 else None


def unflattened(attributes: Mapping[str, Any], prefix: str) -> list[Any]:
    """The list that attributes such as `prefix.0.role` and `prefix.1.calls.0.name` spell out."""
    root: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            *path, leaf = key[len(prefix) :].split(".", MAX_NESTING)
            node = root
            for name in path:
                if not isinstance(node.get(name), dict):
                    node[name] = {}
                node = node[name]
            node.setdefault(leaf, value)
    return listed(_with_lists({key: item for key, item in root.items() if key.isdigit()} or None))


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(map(str.isdigit, node)):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in node.items()}
