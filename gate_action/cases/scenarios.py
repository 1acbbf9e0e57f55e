"""Scenario files: a conversation, scripted or played by a model."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from gate_action.cases.files import CaseKeys, ExpectEntry, Files, read_files
from gate_action.cases.identity import input_digest
from gate_action.manifest.project import Project
from gate_action.manifest.section import Mistake, Section, Text
from gate_action.model.case import Case, Scenario, Turn

MAX_TRIALS = 100
MAX_TURNS = 200
PLAYED_TURNS = 6


class Trials(Section):
    run: int = Field(ge=1, le=MAX_TRIALS, description="How often the scenario runs.")
    min_pass: int | None = Field(None, ge=1, description="How many must pass; all by default.")

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min_pass and self.min_pass > self.run:
            cause = f"{self.min_pass} of {self.run} trials can never pass."
            raise Mistake(cause, "Lower `min_pass`, or raise `run`.", "min_pass")
        return self


class TurnEntry(Section):
    user: Text = Field(description="What the user says.")
    expect: ExpectEntry | None = Field(None, description="What the agent must do in reply.")


def _trials(value: Any) -> Any:
    return value if isinstance(value, dict) else {"run": value}


class ScenarioFile(CaseKeys):
    """A conversation that the agent must get right."""

    enabled: bool = Field(True, description="`false` leaves it out of runs.")
    trials: (
        Annotated[Trials, BeforeValidator(_trials, json_schema_input_type=Trials | int)] | None
    ) = Field(None, description="Runs it several times.")
    goal: Text | None = Field(None, description="Judged on the whole talk, as `goal_success`.")
    turns: tuple[TurnEntry, ...] = Field((), description="The scripted turns.")
    persona: Text | None = Field(None, description="Who a model plays, after any scripted turns.")
    adversarial: bool = Field(False, description="The played user pushes the agent to misbehave.")
    max_turns: int | None = Field(
        None,
        ge=1,
        le=MAX_TURNS,
        description=f"The most turns in all, with a `persona`; by default it gets {PLAYED_TURNS}.",
    )

    @model_validator(mode="after")
    def _has_a_user(self) -> Self:
        if self.adversarial and not self.persona:
            fix = "Add a `persona` that says who the user is and what they are after."
            raise Mistake("`adversarial` has no effect without `persona`.", fix, "adversarial")
        if not (self.turns or self.persona):
            raise Mistake("nobody speaks in this scenario.", "Add `turns` or a `persona`.")
        if self.persona and self._most_turns <= len(self.turns):
            cause = f"the `persona` never speaks: `turns` uses up all {self._most_turns} turns."
            fix = "Raise `max_turns`, shorten `turns`, or remove `persona`."
            raise Mistake(cause, fix, "max_turns" if self.max_turns else "persona")
        return self

    @property
    def _most_turns(self) -> int:
        scripted = len(self.turns) if self.persona else 0
        return self.max_turns or min(scripted + PLAYED_TURNS, MAX_TURNS)

    def scenario(self) -> Scenario:
        turns = (
            Turn(turn.user, turn.expect.expect() if turn.expect else None) for turn in self.turns
        )
        trials = self.trials.run if self.trials else 1
        min_pass = self.trials.min_pass if self.trials else None
        return Scenario(
            tuple(turns),
            self.goal,
            self.persona,
            self.adversarial,
            self._most_turns,
            trials,
            min_pass or trials,
        )


def read_scenarios(project: Project, files: Files | None = None) -> Iterator[Case]:
    """The enabled ones; the others are still checked for mistakes."""
    for path, file in read_files(project, "scenarios") if files is None else files:
        entry = file.read_as(ScenarioFile)
        said = (*(turn.user for turn in entry.turns), *filter(None, [entry.persona]))
        if entry.enabled:
            yield Case(
                kind="scenario",
                prompt=said[0],
                input_digest=input_digest(said[0], entry.context_docs, said),
                scenario=entry.scenario(),
                **entry.case_fields(project, path, file),
            )
