"""Gives a tool's recorded result or error, which is JSON or text, its Python type again.

`worker.py` loads this file by its path, so it too uses the standard library of Python 3.8 alone.
"""

from __future__ import annotations

import ast
import builtins
import collections.abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import pathlib
import sys
import types
import typing
import uuid
from contextlib import suppress
from typing import Any

UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


def revived(recorded: str, scope: dict[str, Any]) -> Exception:
    """The exception that `Name: text` stands for, so that the agent handles it as it did live."""
    name, _, text = recorded.partition(": ")
    kind = scope.get(name) or getattr(builtins, name, None)
    with suppress(Exception):
        if isinstance(kind, type) and issubclass(kind, Exception):
            return kind(ast.literal_eval(text) if issubclass(kind, KeyError) else text)
    return RuntimeError(recorded)


def fitted(result: Any, tool: Any) -> Any:
    """The agent expects the type that the tool names."""
    kind = hints(tool.__annotations__, inspect.unwrap(tool)).get("return")
    if kind is str and not isinstance(result, str):
        return json.dumps(result)
    return restored(result, kind)


def survives(result: Any, recorded: Any, tool: Any) -> bool:
    """Whether a replay would give the agent this very result."""
    with suppress(Exception):
        return bool(fitted(recorded, tool) == result)
    return False


def hints(annotations: dict[str, Any], owner: Any) -> dict[str, Any]:
    """One by one, since an annotation may name a type that only a type checker imports."""
    scope = getattr(owner, "__globals__", None) or getattr(inspect.getmodule(owner), "__dict__", {})
    found: dict[str, Any] = {}
    for name, annotation in annotations.items():
        with suppress(Exception):
            one = types.SimpleNamespace(__annotations__={name: annotation})
            found.update(typing.get_type_hints(one, scope))
    return found


def fields_of(kind: type) -> dict[str, Any]:
    if sys.version_info < (3, 14):
        return getattr(kind, "__annotations__", {})
    import annotationlib

    return annotationlib.get_annotations(kind, format=annotationlib.Format.FORWARDREF)


def restored(value: Any, kind: Any) -> Any:
    """A value that does not fit its annotation stays as it is."""
    with suppress(Exception):
        return converted(value, kind)
    return value


def converted(value: Any, kind: Any) -> Any:
    kind = getattr(kind, "__supertype__", None) or getattr(kind, "__value__", kind)  # Aliases.
    origin, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
    if value is None or origin in (Any, object):
        return value
    if origin in UNIONS:
        for option in inner if type(value) not in inner else ():
            with suppress(Exception):
                return converted(value, option)
        return value
    if issubclass(origin, enum.Enum):
        return next(member for member in origin if value in (member.value, str(member)))
    if issubclass(origin, (datetime.date, datetime.time)):
        return origin.fromisoformat(value)
    if issubclass(origin, (decimal.Decimal, uuid.UUID, pathlib.PurePath)):
        return origin(str(value))
    if origin is bytes:
        return value.encode()
    return built(spelt(value) if origin is not str else value, origin, inner)


def spelt(value: Any) -> Any:
    """Spans hold results as text, in JSON or as Python prints them."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except ValueError:
        return ast.literal_eval(value)


def built(value: Any, kind: Any, inner: tuple[Any, ...]) -> Any:
    if hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    declared: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        declared.update(hints(fields_of(base), base))
    if dataclasses.is_dataclass(kind):
        return instance(kind, {key: restored(v, declared.get(key)) for key, v in value.items()})
    if issubclass(kind, collections.abc.Mapping):  # A TypedDict has a type for each key.
        keys, items = inner or (None, None)
        return {restored(k, keys): restored(v, declared.get(k, items)) for k, v in value.items()}
    if issubclass(kind, collections.abc.Iterable) and isinstance(value, (list, tuple, set)):
        return collection(value, kind, inner or tuple(declared.values()))
    if not isinstance(value, (int, float) if kind is float else kind):
        raise TypeError(kind)
    return value


def instance(kind: Any, values: dict[str, Any]) -> Any:
    later = {field.name for field in dataclasses.fields(kind) if not field.init}
    made = kind(**{key: value for key, value in values.items() if key not in later})
    for key in later & values.keys():
        object.__setattr__(made, key, values[key])
    return made


def collection(value: Any, kind: Any, inner: tuple[Any, ...]) -> Any:
    if kind is str:
        raise TypeError(kind)
    each = issubclass(kind, tuple) and len(inner) == len(value) and ... not in inner
    kinds = inner if each else inner[:1] * len(value) or (None,) * len(value)
    items = list(map(restored, value, kinds))
    if hasattr(kind, "_fields"):
        return kind(*items)
    return items if inspect.isabstract(kind) else kind(items)
