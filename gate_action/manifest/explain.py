"""pydantic's findings as a cause and a fix. Imported only when there is one to explain."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gate_action.manifest.section import Mistake, quoted
from gate_action.manifest.yaml_file import Keys

# Keys that manifests of other release gates have, and what does their job here. One that is
# also a key of ours comes after the key above it.
FOREIGN_KEYS = {
    "candidate": "`agent`",
    "build": "`agent.agent_id` and `agent.spec_file`",
    "agent_build_id": "`agent.agent_id`",
    "build.spec_file": "`agent.spec_file`, as a path from the manifest's folder",
    "deployment": "`agent.url`, or a model in `agent.spec_file`",
    "deployment.name": "`agent.agent_version`",
    "deployment.model": "`model` in the file at `agent.spec_file`",
    "agent.name": "`agent.agent_id`",
    "agent.model": "`model` in the file at `agent.spec_file`, or `judge.model` for the judge",
    "runtime_profile_id": "`agent.timeout`, `agent.concurrency` and `agent.retries`",
    "provider_account_id": "`provider` and `api_key_env` in the file at `agent.spec_file`",
    "evaluation": "`suite`",
    "evaluation.regression_suites": "`suite.regression_suites`, which takes folders of case files",
    "challenge_pack_version_id": "`suite.evaluators` or `suite.controlbook`",
    "input_set_id": "`suite.dataset`",
    "regression_cases": "`suite.regression_suites`, which takes single case files too",
    "run_agent_id": "`baseline.run_id` alone, as a run has one agent",
    "deployment_id": "`baseline.branch`",
    "endpoint": "`agent.url`",
    "dataset_path": "`suite.dataset`, or the option `--dataset-path`",
    "max_score_drop": "the option `--max-score-drop`",
}

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "finite_number": "a number",
    "bool_type": "`true` or `false`",
    "bool_parsing": "`true` or `false`",
    "tuple_type": "a list",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "literal_error": "{expected}",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "at least {ge:g}",
    "less_than_equal": "at most {le:g}",
    "string_pattern_mismatch": "text that is not blank",
    "too_short": "a list with something in it",
}


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[Keys, str, str]:
    """One finding. An unknown key goes first, as a misspelt key also shows as a missing one."""
    findings = error.errors()
    # A later format may have keys that this release does not know.
    later = [f for f in findings if f["loc"] == ("version",) and f["type"] == "value_error"]
    findings = later or findings
    unknown = {f["loc"]: f["input"] for f in findings if f["type"] == "extra_forbidden"}
    if unknown:
        return _unknown_keys(unknown, model)
    finding = findings[0]
    keys = finding["loc"]
    if isinstance(mistake := finding.get("ctx", {}).get("error"), Mistake):
        return (*keys, *mistake.keys), mistake.cause, mistake.fix
    if finding["type"] == "missing":
        about = _section(model, keys[:-1]).model_fields[str(keys[-1])].description
        return keys, f"{_shown(keys)} is missing.", f"Add `{keys[-1]}:`. {about}"
    return _wrong_value(finding)


def nearest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[close[0]] if close else None


def _unknown_keys(unknown: dict[Keys, Any], model: type[BaseModel]) -> tuple[Keys, str, str]:
    first = min(unknown, key=len)
    own = [] if _replacement(first) else [_advice(first, model)]
    foreign = (line for keys, value in unknown.items() for line in _replacements(keys, value))
    return first, f"{_shown(first)} is not a known key.", "\n".join([*own, *dict.fromkeys(foreign)])


def _replacement(keys: Keys) -> str | None:
    return FOREIGN_KEYS.get(".".join(map(str, keys[-2:]))) or FOREIGN_KEYS.get(str(keys[-1]))


def _replacements(keys: Keys, value: Any) -> Iterator[str]:
    """For another gate's key and those under it, so that one error is enough to move a file."""
    if ours := _replacement(keys):
        yield f"In place of `{keys[-1]}`, use {ours}."
        for key, inner in value.items() if isinstance(value, dict) else ():
            yield from _replacements((*keys, key), inner)


def _advice(keys: Keys, model: type[BaseModel]) -> str:
    key, known = str(keys[-1]), _section(model, keys[:-1]).model_fields
    homes = [path for path in _key_paths(model) if path[-1] == key]
    close = nearest(key, known)
    advice = [f"Did you mean `{close}`?"] if close else []
    if homes:
        advice.append(f"`{key}` belongs at {' or '.join(map(_shown, homes))}: check its indent.")
    elif not close and "args" in known:
        advice.append("An evaluator's own arguments go under `args`.")
    return " ".join(advice if close else [*advice, f"The keys here are {quoted(known)}."])


def _wrong_value(finding: ErrorDetails) -> tuple[Keys, str, str]:
    keys, value, context = finding["loc"], finding["input"], finding.get("ctx", {})
    if finding["type"] not in _EXPECTED:
        return keys, f"{_shown(keys)} is not valid: {finding['msg']}.", "Correct the value."
    expected = _EXPECTED[finding["type"]].format(**context).replace("'", "`")
    fix = f"Write {expected}."
    if finding["type"] == "literal_error" and (close := nearest(str(value), expected.split("`"))):
        fix = f"Did you mean `{close}`?"
    elif context.get("le") == 1:
        fix = "Write a share, as in `0.95` or `95%`."
    elif finding["type"] == "string_type" and value is not None:
        fix = "Put quotes around the text."
    subject = f"a key of {_shown(keys[:-2])}" if keys[-1:] == ("[key]",) else _shown(keys)
    return keys, f"{subject} must be {expected}, but is {_described(value)}.", fix


def _described(value: Any) -> str:
    if value is None or not str(value).strip() or value in ([], {}):
        return "empty"
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return quoted([str(value)])


def _shown(keys: Keys) -> str:
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return f"`{path.removeprefix('.')}`" if keys else "this file"


def model_within(annotation: Any) -> type[BaseModel] | None:
    """The model of a key that holds one, whether alone, optional or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_within, get_args(annotation))), None)


def _section(model: type[BaseModel], keys: Keys) -> type[BaseModel]:
    for key in keys:
        if isinstance(key, str):
            model = model_within(model.model_fields[key].annotation) or model
    return model


def _key_paths(model: type[BaseModel], above: Keys = ()) -> Iterator[Keys]:
    for key, field in model.model_fields.items():
        yield (*above, key)
        if inner := model_within(field.annotation):
            yield from _key_paths(inner, (*above, key))
