"""Reads a built-in evaluator's `args` as the user meant them."""

from typing import Annotated, Any, get_args, get_origin

from msgspec import ValidationError, convert, json, structs

from gate_action.evaluators.contract import Evaluator
from gate_action.model.case import ExpectedTool
lazy from gate_action.manifest.explain import nearest

# Other tools' names for the same thing. Each counts where the evaluator has that argument.
OTHER_NAMES = {
    "allow": ("allowed", "allowlist"),
    "forbidden": ("tools_not", "forbid", "forbidden_tools"),
    "ignore_case": ("case_insensitive",),
    "max_cost": ("cost", "max_cost_usd"),
    "max_latency": ("latency", "max_seconds", "max_latency_s"),
    "max_tokens": ("tokens", "max_total_tokens"),
    "ordered": ("order", "in_order"),
    "pattern": ("regex",),
    "relative_tolerance": ("rel_tol", "rtol"),
    "rubric": ("criteria", "criterion"),
    "schema": ("json_schema", "schema_file", "schema_path"),
    "text": ("value", "values", "substring", "substrings", "contains", "keywords", "expected"),
    "threshold": ("min_score", "min_similarity", "min_ratio", "min_f1"),
    "tolerance": ("abs_tol", "atol"),
    "tools": ("tool", "names", "expected", "expected_tools", "required"),
}
# The same, where the value changes with the name.
CONVERTED = {
    "ignore_case": ("case_sensitive",),
    "max_latency": ("max_latency_ms", "latency_ms"),
}


def with_arguments(kind: type[Evaluator], args: dict[str, Any]) -> Evaluator:
    """A ValueError says which argument is wrong."""
    types = {field.name: field.type for field in structs.fields(kind)}
    names = {written: name for name in types for written in spellings(name)}
    meant: dict[str, Any] = {}
    for written, value in args.items():
        if not (name := names.get(written)):
            raise ValueError(f"it has no argument `{written}`{suggestion(written, list(names))}")
        if name in meant:
            raise ValueError(f"`{name}` is given twice, under two of its names")
        if written in CONVERTED.get(name, ()):
            value = _opposite(value) if name == "ignore_case" else f"{value}ms"
        meant[name] = _as_meant(types[name], value)
    try:
        return convert(meant, kind, strict=False)
    except ValidationError as error:
        said = str(error).replace("`$.", "`").replace("Object missing required field", "it needs")
        raise ValueError(said[0].lower() + said[1:]) from None


def spellings(name: str) -> tuple[str, ...]:
    return (name, *OTHER_NAMES.get(name, ()), *CONVERTED.get(name, ()))


def suggestion(name: str, known: list[str]) -> str:
    close = nearest(name, known)
    return f" (did you mean `{close}`?)" if close else ""


def _as_meant(wanted: Any, value: Any) -> Any:
    """One value stands for a list of one, and an unquoted number for its text."""
    wanted = get_args(wanted)[0] if get_origin(wanted) is Annotated else wanted
    items = value if isinstance(value, list) else [value]
    if wanted == tuple[ExpectedTool, ...]:
        return [_as_tool(item) for item in items]
    if get_origin(wanted) is tuple:
        return [_as_text(item) for item in items]
    if wanted in (str, str | None):
        return _as_text(value)
    if bool in (wanted, *get_args(wanted)):
        return _as_flag(value)
    return float(value) if isinstance(value, float) else value


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return json.encode(value).decode()
    return str(value) if isinstance(value, int | float) else value


def _as_flag(value: Any) -> Any:
    """The manifest keeps `yes` and `no` as words, since it cannot know what they are for."""
    word = str(value).lower()
    return word in ("yes", "true") if word in ("yes", "true", "no", "false") else value


def _opposite(value: Any) -> Any:
    flag = _as_flag(value)
    return not flag if flag in (True, False) else value


def _as_tool(value: Any) -> Any:
    if not isinstance(value, dict):
        return {"name": _as_text(value)}
    if "args" not in value:  # As OpenAI's API spells it.
        value = {"args" if key == "arguments" else key: item for key, item in value.items()}
    if unknown := value.keys() - ExpectedTool.__struct_fields__:
        raise ValueError(f"a tool has `name` and `args`, not `{min(unknown)}`")
    return value
