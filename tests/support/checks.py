"""Grades one made-up attempt with the real checker."""

from contextlib import closing
from pathlib import Path

from gate_action.evaluators.checker import Checker
from gate_action.model.attempt import Attempt
from gate_action.model.case import Case, EvaluatorSpec


def spec(name, args=None, **options):
    return EvaluatorSpec(name, args or {}, file="gate.yaml", line=7, **options)


def case(expected=None, **fields):
    return Case("one", "digest", "Question?", "golden.jsonl", 3, expected=expected, **fields)


def checks(specs, case, attempt, folder=Path(), **options):
    """By name. `attempt` may be just the reply."""
    attempt = Attempt(attempt) if isinstance(attempt, str) else attempt
    with closing(Checker(specs, folder=folder, **options)) as checker:
        return {check.name: check for check in checker.checks(case, attempt)}


def check(name, attempt, expected=None, args=None, **options):
    return checks([spec(name, args, **options)], case(expected), attempt)[name]
