"""Decides which checks apply to a case, and makes them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import json, structs

from gate_action.evaluators.arguments import suggestion, with_arguments
from gate_action.evaluators.catalog import BUILT_IN, built_in
from gate_action.evaluators.contract import Evaluator
from gate_action.evaluators.rule import Rule, sample_of
from gate_action.evaluators.setting import Setting
from gate_action.evaluators.where import matches
from gate_action.manifest.models import JudgeSettings
from gate_action.model.attempt import Attempt, Usage
from gate_action.model.case import Case, EvaluatorSpec
from gate_action.model.errors import InputError
from gate_action.model.result import Check
lazy from gate_action.evaluators.expectations import own_rules
lazy from gate_action.evaluators.own import OwnEvaluator

_EVALUATORS_KEPT = 1024


class Checker:
    def __init__(
        self,
        specs: Iterable[EvaluatorSpec],
        *,
        folder: Path,
        judge: JudgeSettings | None = None,
        repeat: int = 1,
        min_pass: int | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self._setting = Setting(folder, judge, repeat, min_pass, cache_dir)
        self._built: dict[tuple[str, bytes], Evaluator] = {}  # Rows often repeat an evaluator.
        try:
            self._rules = [self._rule(spec) for spec in specs]
        except InputError:
            self.close()
            raise
        self._by_name = {rule.name: rule for rule in self._rules}
        self._controls = [rule.name for rule in self._rules if rule.spec.control]
        self._uniform = not any(rule.spec.where for rule in self._rules)

    def checks(self, case: Case, attempt: Attempt) -> list[Check]:
        """Thread-safe. An evaluator that crashes gives an unavailable check."""
        sample = sample_of(case, attempt)
        return [rule.check(sample) for rule in self._rules_for(case)]

    def prepare(self, case: Case) -> None:
        """Refuses a case's own evaluators, `policies` or `quality` before any call is paid for."""
        self._rules_for(case)

    def judge_calls(self, case: Case) -> int:
        judged = sum(rule.evaluator.judged for rule in self._rules_for(case))
        return judged * self._setting.repeat

    def unused(self, made: Iterable[str]) -> list[str]:
        """The suite's evaluators with a `where` that are behind none of the checks so named."""
        used = {name.rpartition("quality:")[2] for name in made}
        chosen = (rule for rule in self._rules if rule.spec.where and not rule.spec.control)
        return [rule.name for rule in chosen if rule.name not in used]

    @property
    def slow(self) -> bool:
        """Some check waits for a model or a process. Preparing a case can make this true."""
        return self._setting.slow

    @property
    def usage(self) -> Usage:
        """What the judge has spent so far."""
        return self._setting.usage

    def close(self) -> None:
        self._setting.close()

    def _rules_for(self, case: Case) -> Sequence[Rule]:
        if self._uniform and case.kind == "row" and case.evaluators is None and not case.policies:
            return self._rules
        self._require_known_policies(case)
        rules = [rule for rule in self._rules if self._is_chosen(rule, case)]
        rules += self._row_rules(case, rules)
        if case.kind == "row":
            return rules
        own = list(own_rules(case, self._by_name, self._setting))
        asked = {rule.name for rule in own}
        return own + [
            rule for rule in rules if rule.applies_to(case) and f"quality:{rule.name}" not in asked
        ]

    def _is_chosen(self, rule: Rule, case: Case) -> bool:
        """A case's own choice replaces what applies to every case, unless that is critical."""
        spec = rule.spec
        if spec.control and rule.name in case.policies:
            return True
        if spec.where and not matches(spec.where, case):
            return False
        if spec.control:
            return bool(spec.where) or rule.critical or not case.policies
        return rule.critical or case.evaluators is None

    def _row_rules(self, case: Case, kept: list[Rule]) -> list[Rule]:
        taken = {rule.name for rule in kept}
        repeated = [rule.spec.definition for rule in kept]
        return [
            self._rule(
                structs.replace(spec, id=f"{spec.check_name} (row)")
                if spec.check_name in taken
                else spec
            )
            for spec in case.evaluators or ()
            if matches(spec.where, case) and spec.definition not in repeated
        ]

    def _require_known_policies(self, case: Case) -> None:
        """Without a ControlBook, `policies` are only labels for `where`."""
        for name in case.policies if self._controls else ():
            if name not in self._controls:
                raise InputError(
                    f"`policies` names `{name}`, which is no control"
                    f"{suggestion(name, self._controls)}.",
                    fix="Use the `id` of a control in the ControlBook.",
                    file=case.file,
                    line=case.line,
                )

    def _rule(self, spec: EvaluatorSpec) -> Rule:
        try:
            return Rule(spec, self._evaluator(spec))
        except ValueError as error:
            raise InputError(
                f"{spec.name}: {str(error).rstrip('.')}.",
                fix=_usage(spec.name),
                file=spec.file,
                line=spec.line,
            ) from None

    def _evaluator(self, spec: EvaluatorSpec) -> Evaluator:
        if spec.negate and spec.name == "ContainsEvaluator":
            # A list of forbidden texts forbids each of them, not only all of them together.
            spec = structs.replace(spec, args={"any": True, **spec.args})
        key = (spec.name, json.encode(spec.args, enc_hook=str))
        if (evaluator := self._built.get(key)) is None:
            evaluator = _make(spec)
            evaluator.prepare(self._setting)
            if len(self._built) < _EVALUATORS_KEPT:
                self._built[key] = evaluator
        return evaluator


def _make(spec: EvaluatorSpec) -> Evaluator:
    if spec.name in BUILT_IN:
        return with_arguments(built_in(spec.name), spec.args)
    return OwnEvaluator.named(spec.name, spec.args)


def _usage(name: str) -> str:
    if ":" in name:
        return (
            "Check that it imports from the manifest's folder. Its parameters may be `output`, "
            "`expected`, `prompt`, `metadata`, `context_docs`, `case`, `attempt` and its `args`."
        )
    if name not in BUILT_IN:
        return f"Name your own evaluator as `module:name`, or use one of {', '.join(BUILT_IN)}."
    arguments = ", ".join(f"`{field}`" for field in built_in(name).__struct_fields__)
    return f"Correct this entry. Its `args` are: {arguments or 'none'}."
