"""Counts what a run spends against `gate.max_tokens` and `gate.max_cost`."""

from threading import Lock

from gate_action.evaluators.checker import Checker
from gate_action.model.attempt import Attempt, Usage
from gate_action.model.decision import Note
from gate_action.model.policy import Policy
from gate_action.model.result import Result


class Budget:
    """Covers the agent and the judges. Calls already under way at the limit still finish."""

    def __init__(self, policy: Policy, checker: Checker) -> None:
        self._limits = {"max_tokens": policy.max_tokens, "max_cost": policy.max_cost}
        self._checker, self._agent, self._lock = checker, Usage(), Lock()

    def spend(self, made: Attempt | Result) -> None:
        """Tokens that were read from a recording cost nothing."""
        if made.usage and not (made.execution and made.execution.hermetic):
            with self._lock:
                self._agent += made.usage

    def exhausted(self) -> str | None:
        """Why no further case may start, once that is so."""
        for key, limit, spent in self._readings(self._agent + self._checker.usage):
            if spent is not None and spent >= limit:
                return f"not run: the run reached `gate.{key}` ({limit:,})"
        return None

    def blind_spots(self) -> list[Note]:
        return [
            Note(
                "budget_unmetered", f"`gate.{key}` does not cover the agent: it reported no usage."
            )
            for key, _, spent in self._readings(self._agent)
            if spent is None
        ]

    def _readings(self, usage: Usage) -> list[tuple[str, float, float | None]]:
        spent = {"max_tokens": usage.total_tokens, "max_cost": usage.cost}
        return [
            (key, limit, spent[key]) for key, limit in self._limits.items() if limit is not None
        ]
