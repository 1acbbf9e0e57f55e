"""Evaluators of replies that are JSON."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from msgspec import DecodeError, json
lazy import jsonschema_rs

from gate_action.evaluators.contract import (
    CannotCheck,
    Comparison,
    Evaluator,
    Sample,
    Verdict,
    about,
    unreadable,
)
from gate_action.evaluators.setting import Setting
lazy from gate_action.manifest.paths import find_root, read_bytes

MAX_SCHEMA_BYTES = 4 * 2**20

_NOT_JSON = unreadable("the reply is not JSON")
_CONSTRAINTS = re.compile(
    r"type|enum|const|format|pattern|required|not|if|contains|multipleOf|uniqueItems|propertyNames"
    r"|(all|any|one)Of|(min|max|exclusive|dependen|unevaluated)\w+|\w*([pP]roperties|[iI]tems)"
    r"|\$\w*[rR]ef"
)


def read_json(text: str) -> Any:
    """Raises DecodeError. Models often put the whole of their JSON in a code fence."""
    fenced = re.fullmatch(r"```\w*+(.*)```", text.strip(), re.DOTALL)
    return json.decode(fenced[1] if fenced else text)


def first_difference(expected: Any, got: Any, *, subset: bool, path: str = "$") -> str | None:
    """Says where two JSON values differ. With `subset`, objects may have further keys."""
    if isinstance(expected, dict) and isinstance(got, dict):
        if missing := [key for key in expected if key not in got]:
            return f"{path}.{missing[0]} is missing"
        if not subset and (extra := [key for key in got if key not in expected]):
            return f"{path}.{extra[0]} is not expected"
        pairs = [(f"{path}.{key}", value, got[key]) for key, value in expected.items()]
    elif isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            return f"{path} has {len(got)} items, not {len(expected)}"
        pairs = [(f"{path}[{n}]", value, got[n]) for n, value in enumerate(expected)]
    else:
        same = expected == got and isinstance(expected, bool) == isinstance(got, bool)
        return None if same else f"{path} differs"
    differences = (first_difference(a, b, subset=subset, path=at) for at, a, b in pairs)
    return next(filter(None, differences), None)


class JSONMatchEvaluator(Comparison):
    """The reply is the JSON value in `expected`, whatever its spacing and order of keys."""

    subset: Annotated[bool, about("Objects may have further keys, at any depth.")] = False

    def check(self, sample: Sample) -> Verdict:
        try:
            expected = read_json(sample.expected)
        except DecodeError:
            raise CannotCheck("`expected` is not JSON") from None
        try:
            difference = first_difference(expected, read_json(sample.reply), subset=self.subset)
        except DecodeError:
            return _NOT_JSON
        return Verdict.failed(difference) if difference else Verdict.passed("is the expected JSON")


class JSONSchemaEvaluator(Evaluator):
    """The reply is JSON that fits `schema`, formats such as `date` included."""

    schema: Annotated[
        dict[str, Any] | str, about("A self-contained JSON Schema, or the name of its JSON file.")
    ]

    def prepare(self, setting: Setting) -> None:
        schema = (
            self.schema
            if isinstance(self.schema, dict)
            else _schema_file(setting.folder, self.schema)
        )
        try:
            validator = jsonschema_rs.validator_for(
                schema, validate_formats=True, mask="the value", offline=True
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            problem = str(error).partition("\n")[0]
            raise ValueError(f"`schema` is not a self-contained JSON Schema: {problem}") from None
        _require_keywords(schema)
        self._validator = validator

    def check(self, sample: Sample) -> Verdict:
        try:
            value = read_json(sample.reply)
        except DecodeError:
            return _NOT_JSON
        if self._validator.is_valid(value):
            return Verdict.passed("fits the schema")
        error = next(self._validator.iter_errors(value))
        return Verdict.failed(f"{'.'.join(map(str, ['$', *error.instance_path]))}: {error.message}")


def _require_keywords(schema: Any) -> None:
    """JSON Schema ignores the keys that it does not know, so these mistakes would pass anything."""
    keys = list(schema) if isinstance(schema, dict) else []
    for key in keys:
        close = get_close_matches(key, ("required", "properties", "additionalProperties"), 1, 0.85)
        if close and close != [key]:
            raise ValueError(f"`schema` has the unknown key `{key}` (did you mean `{close[0]}`?)")
    if not any(map(_CONSTRAINTS.fullmatch, keys)) and keys:
        raise ValueError("`schema` has no keyword such as `type`, so any JSON would fit it")


def _schema_file(folder: Path, name: str) -> Any:
    path = (folder / name).resolve()
    if not path.is_relative_to(find_root(folder).resolve()):
        raise ValueError(f"the schema file `{name}` is outside the repository")
    if (data := read_bytes(path, MAX_SCHEMA_BYTES)) is None:
        raise ValueError(f"there is no schema file `{name}`")
    if len(data) > MAX_SCHEMA_BYTES:
        raise ValueError(f"the schema file `{name}` is over {MAX_SCHEMA_BYTES >> 20} MiB")
    try:
        return json.decode(data.decode("utf-8-sig"))
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"the schema file `{name}` is not UTF-8 JSON: {error}") from None
