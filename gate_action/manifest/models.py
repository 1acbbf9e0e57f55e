"""The keys of `gate.yaml`. Their descriptions also fill the JSON Schema and the docs."""

import os
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gate_action.manifest.checks import Evaluators
from gate_action.manifest.section import (
    FORMAT,
    Amount,
    Count,
    Duration,
    Json,
    Mistake,
    Rate,
    Section,
    Text,
    Texts,
    Version,
    listed,
)
from gate_action.manifest.values import MAX_CONCURRENCY
from gate_action.model.policy import FailOn
from gate_action.model.run import AgentKind
from gate_action.privacy.secret_values import declare_secrets, sent_secrets

RowKey = Literal[
    "prompt",
    "response",
    "expected",
    "id",
    "agent_id",
    "agent_version",
    "context_docs",
    "policies",
    "metadata",
    "critical",
    "evaluators",
]

_KINDS: tuple[AgentKind, ...] = ("url", "command", "entrypoint", "spec_file", "traces")
_NEED_URL = ("headers", "body", "reply_path", "stream", "session_path", "start", "ready_url")


def _web_address(url: str) -> str:
    if not url.lower().startswith(("http://", "https://", "${")):
        raise Mistake("this URL is not `http://` or `https://`.", "Write it with its scheme.")
    return url


def _command_line(value: Any) -> Any:
    return shlex.join(map(str, value)) if isinstance(value, list) else value


def _function(target: str) -> str:
    if not all(target.rpartition(":")):
        raise Mistake(f"`{target}` is not `module:function`.", "Write it as in `advisor:run`.")
    return target


def _by_tool_name(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    return {str(target).replace(":", ".").rpartition(".")[2]: target for target in listed(value)}


Url = Annotated[str, AfterValidator(_web_address)]
Command = Annotated[Text, BeforeValidator(_command_line, json_schema_input_type=str | list[str])]
Tools = Annotated[
    dict[str, Text],
    BeforeValidator(_by_tool_name, json_schema_input_type=list[str] | dict[str, str]),
]


class AgentSettings(Section):
    agent_id: Text = Field(description="The agent's name.")
    agent_version: str = Field("", description="The version under test.")
    url: Url | None = Field(None, description="An HTTP endpoint that gets each case by POST.")
    headers: dict[str, str] = Field({}, description="Headers for `url`; `${NAME}` is filled in.")
    body: Json = Field(
        {"prompt": "{{prompt}}"},
        description="The JSON sent to `url`. It knows `{{prompt}}`, `{{messages}}`, "
        "`{{session_id}}`, `{{context_docs}}` and `{{ui_messages}}`.",
    )
    reply_path: Text | None = Field(None, description="Where the reply is in the JSON answer.")
    stream: Literal["openai", "ai-sdk", "sse"] | None = Field(
        None, description="The format in which `url` streams."
    )
    session_path: Text | None = Field(None, description="Where the answer holds its session id.")
    start: Command | None = Field(None, description="A command that starts the service at `url`.")
    ready_url: Url | None = Field(None, description="Polled until the service is up.")
    command: Command | None = Field(
        None, description="A command with the input on stdin and the reply on stdout."
    )
    entrypoint: Annotated[str, AfterValidator(_function)] | None = Field(
        None, description="A Python `module:function`, sync or async, run in a child process."
    )
    python: Text | None = Field(None, description="The interpreter for `entrypoint`.")
    requirements: Text | None = Field(None, description="A requirements file for `entrypoint`.")
    tools: Tools = Field(
        {},
        description="The entrypoint's tools that a replay may answer: a list of `function` or "
        "`module:function`, or a mapping to those from the tools' names.",
    )
    spec_file: Text | None = Field(None, description="A file with a prompt and a model to call.")
    traces: Texts = Field((), description="Files or globs of exported spans, or `server`.")
    timeout: Duration = Field(60, description="The time allowed for one call, as in `90s`.")
    concurrency: int = Field(16, ge=1, le=MAX_CONCURRENCY, description="Calls at a time.")
    requests_per_minute: Amount | None = Field(None, description="The most calls in a minute.")
    retries: Count = Field(3, description="Retries after a refused connection, 429 or 502 to 504.")

    @property
    def kind(self) -> AgentKind:
        return next((kind for kind in _KINDS if getattr(self, kind)), "recorded")

    @property
    def live(self) -> bool:
        return self.kind not in ("recorded", "traces")

    @model_validator(mode="after")
    def _is_reached_one_way(self) -> Self:
        self.at_most_one(*_KINDS)
        for key in _NEED_URL:
            if key in self.model_fields_set and not self.url:
                cause = f"`{key}` has no effect without `agent.url`."
                raise Mistake(cause, f"Add `url`, or remove `{key}`.", key)
        return self

    @model_validator(mode="after")
    def _declares_its_secrets(self) -> Self:
        declare_secrets(sent_secrets(self.headers, self.url, self.ready_url))
        return self


class SuiteSettings(Section):
    name: str = Field("", description="The suite's name in reports.")
    dataset: Text | None = Field(None, description="A `.jsonl`, `.json`, `.csv` or `.tsv` file.")
    columns: dict[RowKey, Text] = Field(
        {}, description="The dataset's own name for a row's key; dots descend."
    )
    sample_input: dict[str, Any] | None = Field(None, description="One row, in place of a dataset.")
    evaluators: Evaluators = Field((), description="The checks made on each row.")
    controlbook: Text | None = Field(None, description="A ControlBook file.")
    regression_suites: Texts = Field((), description="Regression case files, or folders of them.")
    scenarios: Texts = Field((), description="Scenario files, folders or globs.")


class JudgeSettings(Section):
    provider: Literal["anthropic", "openai"] = Field(
        description="The API that it speaks; `openai` suits any compatible server."
    )
    model: Text = Field(description="The model's name.")
    base_url: Url | None = Field(None, description="The API's address, if not the provider's own.")
    api_key_env: Text | None = Field(
        None,
        description="The variable that holds the key, if not the usual one; `none` for no key.",
    )
    params: dict[str, Json] = Field({}, description="More fields for each request to the model.")

    @model_validator(mode="after")
    def _declares_its_secrets(self) -> Self:
        key = os.environ.get(self.api_key_env or "", "").strip()
        declare_secrets([key, *sent_secrets({}, self.base_url)])
        return self


class TriggerSettings(Section):
    paths: Texts = Field((), description="Globs from the repository's root; `!` excludes.")
    labels: Texts = Field((), description="Pull request labels that make the gate run.")


class BaselineSettings(Section):
    file: Text | None = Field(
        None, description="A committed file; `gate-baseline.jsonl` for `gate.yaml` by default."
    )
    run_id: Text | None = Field(None, description="A locked run, local or on the server.")
    branch: Text | None = Field(None, description="The last green run of a branch, on the server.")
    refresh: Literal["manual", "propose", "auto_on_main"] = Field(
        "manual", description="How the baseline file is renewed."
    )
    max_age_days: Count = Field(0, description="An older baseline is stale; 0 is no limit.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.at_most_one("file", "run_id", "branch")
        return self


class GateSettings(Section):
    fail_on: FailOn = Field("regression", description="What blocks; each value adds to the last.")
    min_pass_rate: Rate | None = Field(
        None, description="The floor, from 0 to 1. Left out, it is a more lenient 0.95."
    )
    max_new_failures: Count | None = Field(
        None, description="The most cases that may newly fail; 0 suits a deterministic agent."
    )
    max_tokens: Annotated[int, Field(gt=0)] | None = Field(
        None, description="A run's budget in tokens. Past it, the cases left are incomplete."
    )
    max_cost: Amount | None = Field(None, description="Likewise, in US dollars.")
    policy_file: Text | None = Field(None, description="A policy file: levels and waivers.")


class RegressionSettings(Section):
    promote_failures: Literal["disabled", "proposed", "auto_on_main"] = Field(
        "disabled", description="Whether a failed gate's failures become regression cases."
    )


class Manifest(Section):
    """What Gate Action checks, and the bar that an agent must clear."""

    version: Version = FORMAT
    agent: AgentSettings = Field(description="The agent under test, and how to reach it.")
    suite: SuiteSettings = Field(
        default_factory=SuiteSettings.model_construct, description="The cases and their checks."
    )
    judge: JudgeSettings | None = Field(
        None, description="The model that grades rubrics and goals, and plays simulated users."
    )
    trigger: TriggerSettings = Field(
        default_factory=TriggerSettings.model_construct,
        description="Which changes make the Action run. Left out, all do.",
    )
    baseline: BaselineSettings = Field(
        default_factory=BaselineSettings.model_construct, description="The run to compare with."
    )
    gate: GateSettings = Field(
        default_factory=GateSettings.model_construct, description="The bar to clear."
    )
    regressions: RegressionSettings = Field(
        default_factory=RegressionSettings.model_construct, description="What failures become."
    )
