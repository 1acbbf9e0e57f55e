"""Evaluators and controls as users list them."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from gate_action.manifest.section import (
    FORMAT,
    Arguments,
    Mistake,
    Rate,
    Section,
    Text,
    Version,
    listed,
    named,
)
from gate_action.model.case import EvaluatorSpec
from gate_action.model.errors import InputError


class CheckOptions(Section):
    args: Arguments = Field({}, description="The evaluator's own arguments.")
    critical: bool | None = Field(
        None, description="One failure fails the gate. Left out, the evaluator decides."
    )
    negate: bool = Field(False, description="Inverts the result of a comparison that was made.")
    extract: Text | None = Field(
        None, description="A regular expression: group 1 of its last match is what is graded."
    )
    where: Arguments = Field(
        {}, description="Applies only to cases with these values, as in `{metadata.topic: fees}`."
    )


class EvaluatorEntry(CheckOptions):
    name: Text = Field(description="A built-in evaluator, or your own as `module:name`.")
    id: Text | None = Field(None, description="The check's name in reports; `name` by default.")
    required: bool = Field(True, description="`false` makes it advisory: shown, never deciding.")

    def spec(self, file: str, line: int) -> EvaluatorSpec:
        return EvaluatorSpec(**dict(self), file=file, line=line)


Evaluators = Annotated[
    tuple[Annotated[EvaluatorEntry, BeforeValidator(named)], ...],
    BeforeValidator(listed, json_schema_input_type=list[EvaluatorEntry | str] | str),
]


def require_distinct(specs: Iterable[EvaluatorSpec]) -> None:
    """Checks pair with the baseline's by name, so two of a name could not be told apart."""
    first: dict[str, EvaluatorSpec] = {}
    for spec in specs:
        earlier = first.setdefault(spec.check_name, spec)
        if earlier is not spec:
            raise InputError(
                f"a check named `{spec.check_name}` is already at {earlier.file}:{earlier.line}.",
                fix="Give each of the two its own `id`.",
                file=spec.file,
                line=spec.line,
            )


class ControlEntry(CheckOptions):
    id: Text = Field(description="Its name in reports, in a row's `policies` and in `quality`.")
    ref: str = Field("", description="The rule or regulation that it stands for.")
    rubric: Text | None = Field(None, description="What the judge must find true of the response.")
    evaluator: Text | None = Field(None, description="An evaluator, in place of `rubric`.")
    min_pass_rate: Rate = Field(0.95, description="The share of its cases that must pass.")

    @model_validator(mode="after")
    def _has_one_check(self) -> Self:
        self.at_most_one("rubric", "evaluator")
        if not (self.rubric or self.evaluator):
            raise Mistake(f"control `{self.id}` checks nothing.", "Add `rubric` or `evaluator`.")
        return self

    def spec(self, file: str, line: int) -> EvaluatorSpec:
        options = {name: getattr(self, name) for name in CheckOptions.model_fields}
        if self.rubric:
            options["args"] = {**self.args, "rubric": self.rubric}
        name = self.evaluator or "RubricEvaluator"
        return EvaluatorSpec(name, id=self.id, control=True, file=file, line=line, **options)


class ControlBook(Section):
    """Controls, each with its own threshold."""

    version: Version = FORMAT
    controls: tuple[ControlEntry, ...] = Field(
        min_length=1, description="A list, each with an `id`."
    )
