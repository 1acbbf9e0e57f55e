"""What is checked: dataset rows, regression cases and scenarios are all a `Case`."""

from typing import Any, Literal

from msgspec import Struct, structs

CaseKind = Literal["row", "regression", "scenario"]
CaseStatus = Literal["active", "proposed", "rejected", "archived"]


class EvaluatorSpec(Struct, frozen=True):
    """An evaluator as the user wrote it. The pipeline has it built."""

    name: str
    args: dict[str, Any] = {}
    id: str | None = None
    required: bool = True
    critical: bool | None = None  # None leaves it to the evaluator.
    negate: bool = False
    extract: str | None = None
    where: dict[str, Any] = {}
    control: bool = False  # From a ControlBook, so a row's `policies` can choose it.
    file: str = ""
    line: int = 0

    @property
    def check_name(self) -> str:
        return self.id or self.name

    @property
    def definition(self) -> EvaluatorSpec:
        """What it checks, without where it stands."""
        return structs.replace(self, file="", line=0)


class ExpectedTool(Struct, frozen=True):
    name: str
    args: dict[str, Any] | None = None


class Expect(Struct, frozen=True, omit_defaults=True):
    """What a regression case, or one turn of a scenario, asserts."""

    no_error: bool = False
    tools: tuple[ExpectedTool, ...] = ()
    tools_not: tuple[str, ...] = ()
    quality: tuple[str, ...] = ()  # Ids of controls or of the suite's evaluators.
    contains: tuple[str, ...] = ()
    contains_not: tuple[str, ...] = ()


class Turn(Struct, frozen=True):
    user: str
    expect: Expect | None = None


class Scenario(Struct, frozen=True):
    """Scripted `turns` come first; with a `persona`, a model plays the user from there."""

    turns: tuple[Turn, ...] = ()
    goal: str | None = None
    persona: str | None = None
    adversarial: bool = False
    max_turns: int = 6
    trials: int = 1
    min_pass: int = 1


class Replay(Struct, frozen=True):
    model: Literal["recorded", "live"] = "recorded"
    tools: dict[str, Literal["recorded", "live"]] = {}  # By tool name, or `default`.
    on_miss: Literal["incomplete", "live"] = "incomplete"


class Regression(Struct, frozen=True):
    status: CaseStatus = "active"
    expect: Expect | None = None
    source: dict[str, str] = {}
    recording: str | None = None  # Resolved: a path that can be opened as it is.
    replay: Replay = Replay()

    @property
    def runs(self) -> bool:
        return self.status in ("active", "proposed")


class Case(Struct, gc=False):
    id: str  # The user's `id`, else `input_digest`, numbered from its second occurrence.
    input_digest: str  # Of prompt, turns and context.
    prompt: str
    file: str  # Relative to the repository's root, with forward slashes.
    line: int
    response: str | None = None
    expected: str | None = None  # A value that is not text reads as its JSON text.
    kind: CaseKind = "row"
    critical: bool = False
    context_docs: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()
    metadata: dict[str, Any] | None = None
    evaluators: tuple[EvaluatorSpec, ...] | None = None
    scenario: Scenario | None = None
    regression: Regression | None = None

    @property
    def advisory(self) -> bool:
        return self.regression is not None and self.regression.status == "proposed"
