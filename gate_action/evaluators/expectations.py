"""What a regression case or a scenario asserts of itself, as rules."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from gate_action.evaluators.arguments import suggestion
from gate_action.evaluators.behaviour import NoErrorEvaluator, ToolsEvaluator
from gate_action.evaluators.contract import Evaluator
from gate_action.evaluators.rule import Rule
from gate_action.evaluators.setting import Setting
from gate_action.evaluators.text import ContainsEvaluator
from gate_action.model.case import Case, EvaluatorSpec, Expect
from gate_action.model.errors import InputError
lazy from gate_action.evaluators.judges import GoalEvaluator


def own_rules(case: Case, suite: Mapping[str, Rule], setting: Setting) -> Iterator[Rule]:
    if case.regression and case.regression.expect:
        yield from _expected(case, case.regression.expect, suite)
    if not case.scenario:
        return
    for number, turn in enumerate(case.scenario.turns, 1):
        if turn.expect:
            yield from _expected(case, turn.expect, suite, number)
    if case.scenario.goal:
        goal = GoalEvaluator(case.scenario.goal)
        goal.prepare(setting)
        yield Rule(EvaluatorSpec("goal_success"), goal)


def _expected(
    case: Case, expect: Expect, suite: Mapping[str, Rule], turn: int | None = None
) -> Iterator[Rule]:
    prefix = f"turn-{turn}:" if turn else ""

    def rule(name: str, evaluator: Evaluator, negate: bool = False) -> Rule:
        return Rule(EvaluatorSpec(prefix + name, negate=negate), evaluator, turn)

    if expect.tools or expect.tools_not:
        yield rule("tools", ToolsEvaluator(expect.tools, expect.tools_not))
    if expect.no_error:
        yield rule("no_error", NoErrorEvaluator())
    if expect.contains:
        yield rule("contains", ContainsEvaluator(expect.contains))
    if expect.contains_not:
        yield rule("contains_not", ContainsEvaluator(expect.contains_not, any=True), negate=True)
    for name in dict.fromkeys(expect.quality):
        if name not in suite:
            raise InputError(
                f"`quality` names `{name}`, which is no control or evaluator of the suite"
                f"{suggestion(name, list(suite))}.",
                fix="Use the `id` of a control, or of one of `suite.evaluators`.",
                file=case.file,
                line=case.line,
            )
        spec = structs.replace(suite[name].spec, id=f"{prefix}quality:{name}", required=True)
        yield Rule(spec, suite[name].evaluator, turn)
