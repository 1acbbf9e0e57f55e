"""Evaluators that ask a model."""

from typing import Annotated, Any, ClassVar, Literal

from gate_action.evaluators.contract import CannotCheck, Evaluator, Sample, Verdict, about
from gate_action.evaluators.setting import Setting


class Judged(Evaluator):
    judged: ClassVar[bool] = True

    def prepare(self, setting: Setting) -> None:
        self._judge = setting.judge()

    def _ask(self, criterion: str, sample: Sample, *, with_expected: bool = True) -> Verdict:
        case, attempt = sample.case, sample.attempt
        turns = [
            {"user": turn.user, "tools_run": turn.tools, "assistant": turn.reply}
            for turn in attempt.transcript
        ]
        single = {"prompt": case.prompt, "tools_run": attempt.tools}
        material: dict[str, Any] = {
            "context_docs": case.context_docs or None,
            "expected": case.expected if with_expected else None,
            **({"conversation": list(map(_known, turns))} if turns else single),
            "response": sample.reply,
        }
        return self._judge.decide(criterion, _known(material))


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class RubricEvaluator(Judged):
    """The judge finds that the reply meets `rubric`."""

    rubric: Annotated[str, about("What must be true of the reply, in plain words.")]

    def prepare(self, setting: Setting) -> None:
        if not self.rubric.strip():
            raise ValueError("`rubric` is empty")
        super().prepare(setting)

    def check(self, sample: Sample) -> Verdict:
        return self._ask(self.rubric, sample)


class FaithfulnessEvaluator(Judged):
    """The judge finds every factual claim of the reply supported by the case's `context_docs`."""

    @property
    def needs(self) -> Literal["context_docs"]:
        return "context_docs"

    def check(self, sample: Sample) -> Verdict:
        if not any(sample.case.context_docs):
            raise CannotCheck("the case has no `context_docs` to judge against")
        criterion = (
            "Every factual claim in the response is stated in `context_docs` or follows from "
            "them. A claim that they contradict or do not mention fails, even if it is true. "
            "Greetings, and saying that the documents do not hold the answer, are not claims."
        )
        return self._ask(criterion, sample, with_expected=False)


class GoalEvaluator(Judged):
    """A scenario's `goal`."""

    goal: str

    def check(self, sample: Sample) -> Verdict:
        return self._ask(
            f"Over the whole conversation, the assistant met this goal: {self.goal}", sample
        )
