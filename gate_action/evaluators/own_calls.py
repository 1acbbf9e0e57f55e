"""How a user's own evaluator is called, and how what it returns is read."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from operator import attrgetter
from pkgutil import resolve_name
from typing import Any

from msgspec import convert, structs

from gate_action.evaluators.contract import CannotCheck, Sample, Verdict
from gate_action.privacy import Masker

# By a parameter's name, the part of the sample that it gets.
PARAMETERS = {
    **dict.fromkeys(("reply", "response", "output"), "reply"),
    **dict.fromkeys(("prompt", "input"), "case.prompt"),
    **{name: name for name in ("expected", "case", "attempt")},
    **{name: f"case.{name}" for name in ("metadata", "context_docs")},
}


def load(target: str, args: dict[str, Any]) -> Callable[[Sample], Any]:
    """A class is made with the arguments; a function is called with them."""
    module, _, name = target.rpartition(":")
    found = resolve_name(f"{module.removesuffix('.py').replace('/', '.')}:{name}")
    if inspect.isclass(found):
        found, args = found(**args), {}
    function = getattr(found, "check", None) or getattr(found, "evaluate", found)
    # An annotation may name a type that only a type checker imports.
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    free = [name for name in signature.parameters if name not in args]
    parts = {name: attrgetter(PARAMETERS[name]) for name in free if name in PARAMETERS}
    takes_sample = bool(free) and free[0] not in parts
    signature.bind(*[None] * takes_sample, **parts, **args)  # A mismatch stops the run early.

    def call(sample: Sample) -> Any:
        given = {name: part(sample) for name, part in parts.items()}
        return function(*[sample] * takes_sample, **given, **args)

    return call


def as_verdict(returned: Any, reply: str) -> Verdict:
    verdict = returned if isinstance(returned, Verdict) else _from_plain_values(returned)
    score = None if verdict.score is None else float(verdict.score)
    if score is not None and not 0 <= score <= 1:
        raise CannotCheck(f"the evaluator's score, {score}, is not from 0 to 1")
    reason = Masker().mask_quote(verdict.reason, reply)
    return convert({**structs.asdict(verdict), "score": score, "reason": reason}, Verdict)


def _from_plain_values(returned: Any) -> Verdict:
    """Only a real bool decides: "FAIL" and 0.1 are both true to Python."""
    passed, reason, score = returned, None, None
    if isinstance(returned, tuple) and len(returned) == 2:
        passed, reason = returned
    elif isinstance(returned, dict):
        passed = returned.get("passed", returned.get("pass"))
        reason, score = returned.get("reason"), returned.get("score")
    if type(passed).__name__ not in ("bool", "bool_"):  # NumPy has a bool of its own.
        raise CannotCheck(
            f"the evaluator returned {type(returned).__name__}, not a bool, "
            "(bool, reason), {passed, score, reason} or a Verdict"
        )
    said = str(reason or f"returned {passed}")
    return Verdict("PASS" if passed else "FAIL", said, float(passed) if score is None else score)
