"""Attempt → checks. A user's own evaluator takes a `Sample` and returns a bool or a `Verdict`."""

from gate_action.evaluators.contract import Sample, Verdict

__all__ = ["Sample", "Verdict"]
