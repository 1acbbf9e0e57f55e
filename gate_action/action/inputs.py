"""The step's inputs. Both `action.yml` files and the manual are checked against this model."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import DecodeError, json
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from gate_action.manifest.values import MAX_CONCURRENCY, parse_duration
from gate_action.model.ci import CiContext
from gate_action.model.errors import InputError, Problem
from gate_action.model.run import Shard
from gate_action.pipeline.request import DEFAULT_MANIFEST, Request

_ONLY: dict[str, Literal["regression", "scenario"]] = {
    "replay": "regression",
    "simulate": "scenario",
}


def _split(text: str) -> list[str]:
    """Also reads a JSON list, which is how `toJSON` and many actions give one."""
    with suppress(DecodeError, UnicodeError):
        return json.decode(text, type=list[str])
    return [item for part in re.split(r"[,\r\n]", text) if (item := part.strip())]


def _paths(text: str) -> list[str]:
    """A list that is misread matches nothing, and so skips the gate.

    Git quotes unusual names, and some actions put spaces between names. So the words of an entry
    that is no file count as well.
    """
    paths = []
    for name in _split(text):
        if re.fullmatch(r'"([^"\\]|\\["\\abfnrtv]|\\[0-3][0-7]{2})+"', name):
            escaped = name[1:-1].encode().decode("unicode_escape")
            paths.append(escaped.encode("latin-1").decode(errors="replace"))
        elif os.path.lexists(name):
            paths.append(name)
        elif '"' in name:
            raise ValueError("it should have one path a line, or be a JSON list")
        else:
            paths += dict.fromkeys([name, *name.split()])
    return paths


Items = Annotated[tuple[str, ...], BeforeValidator(_split)]
Paths = Annotated[tuple[str, ...], BeforeValidator(_paths)]
Seconds = Annotated[float, BeforeValidator(parse_duration)]


def _input(description: str, default: Any = "", **limits: Any) -> Any:
    """A default is text, as in `action.yml`, or None for an input that may stay unset."""
    return Field(default, description=description, **limits)


class Inputs(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        arbitrary_types_allowed=True,
        frozen=True,
        validate_default=True,
    )

    manifest: str = _input("The manifest's path.", DEFAULT_MANIFEST)
    config: str = _input("Another name for `manifest`.")
    dataset_path: str = _input("A dataset to use in place of the manifest's.")
    command: Literal["run", "replay", "simulate", "baseline", "report"] = _input(
        "`run` is the whole gate, `replay` only regression cases and `simulate` only scenarios. "
        "`baseline` records the baseline file for the workflow to commit, and `report` posts a "
        "finished run.",
        "run",
    )
    run_dir: str = _input("The run's folder, for `command: report`.")
    agent_entrypoint: str = _input("A `module:function` to run in place of the manifest's agent.")
    fail_on_gate_failure: bool = _input(
        "Fail the step when the verdict blocks. Errors always fail it.", "true"
    )

    github_token: str = _input("The token for the comment, the status and the changed files.")
    pr_comment: bool = _input("Keep one comment on the pull request.", "true")
    commit_status: bool = _input("Set a status on the head commit.", "true")
    key: str = _input("Names the comment and the status. By default, the agent and the suite.")

    skip_if_unmatched: bool = _input("Skip when nothing matches the manifest's `trigger`.", "true")
    base: str = _input("The revision that the change is measured against. By default, the event's.")
    head: str = _input("The revision that holds the change. By default, the event's.")
    changed_files: Paths = _input("The changed files, in place of asking GitHub.")
    labels: Items = _input("Labels, in addition to the pull request's.")
    default_branch: str = _input("The default branch, where the event does not name it.")

    artifact_dir: str = _input("The folder for the reports.", "gate-artifacts")
    result_file: str = _input("The file for the result object.", "gate-result.json")
    summary_file: str = _input("A file for the Markdown summary.")
    junit_file: str = _input("A file for the JUnit report.")
    follow: bool = _input("Log each case as it finishes.", "false")

    timeout: Seconds = _input("The time limit of the whole run; `0` is none.", "30m")
    poll_interval: Seconds = _input("How often a run logs its progress.", "5s", gt=0)
    concurrency: PositiveInt | None = _input("Cases at a time.", None, le=MAX_CONCURRENCY)
    repeat: PositiveInt = _input("How often each judge is asked.", "1")
    min_pass: PositiveInt | None = _input("How many of a judge's repeats must pass.", None)
    max_score_drop: float | None = _input(
        "Fail when an evaluator's mean score drops by this much.", None, ge=0, le=1
    )
    case: Items = _input("Run only the cases with these ids.")
    where: Items = _input("Run only the cases that match each `key=value`.")
    shard: Annotated[Shard, BeforeValidator(Shard.parse)] | None = _input(
        "Run one part of the cases, such as `2/4`.", None
    )
    merge: Items = _input("The shards' run folders, or globs of them, to join and decide on.")
    trials: PositiveInt | None = _input("Trials of each case, for `command: baseline`.", None)
    env: str = _input("The environment that the run and its traces belong to.")
    run_id: str = _input("The run's id, where an earlier step stamped traces with it.")
    promote: bool = _input("Add a passing, signed run to the agent's release record.", "false")

    api_url: str = _input("The server's address, as `GATE_API_URL`. No server is needed.")
    token: str = _input("A stored server token, as `GATE_API_TOKEN`. OIDC is tried first.")
    workspace: str = _input("The server's workspace, as `GATE_WORKSPACE`.")
    oidc_audience: str = _input("The OIDC token's audience. By default, `api-url`.")
    remote_validate: bool | None = _input(
        "Check the server and the credentials before the run. By default, when a server is set.",
        None,
    )

    @property
    def manifest_path(self) -> str:
        return self.config or self.manifest

    def request(self, ci: CiContext) -> Request:
        return Request(
            manifest=self.manifest_path,
            dataset_path=self.dataset_path or None,
            ci=ci,
            run_id=self.run_id or os.environ.get("GATE_RUN_ID") or None,
            environment=self.env or None,
            timeout=self.timeout,
            concurrency=self.concurrency,
            repeat=self.repeat,
            min_pass=self.min_pass,
            max_score_drop=self.max_score_drop,
            only=_ONLY.get(self.command),
            entrypoint=self.agent_entrypoint or None,
            cases=self.case,
            where=self.where,
            shard=self.shard,
            trials=self.trials,
        )

    @property
    def variables(self) -> dict[str, str]:
        """The inputs that the layers below read from the environment."""
        given = {
            "GATE_API_URL": self.api_url,
            "GATE_API_TOKEN": self.token,
            "GATE_WORKSPACE": self.workspace,
            "GATE_OIDC_AUDIENCE": self.oidc_audience,
        }
        return {name: value for name, value in given.items() if value}


def read_inputs(environ: Mapping[str, str]) -> tuple[Inputs, list[Problem]]:
    """A bad input gets its default and a problem, so that the others still say where to report."""
    given = {
        name.removeprefix("INPUT_").lower().replace("_", "-"): value.strip()
        for name, value in environ.items()
        if name.startswith("INPUT_") and value.strip()
    }
    faults: dict[str, str] = {}
    try:
        inputs = Inputs.model_validate(given)
    except ValidationError as error:
        faults = {str(fault["loc"][0]): fault["msg"] for fault in error.errors()}
        inputs = Inputs.model_validate({k: v for k, v in given.items() if k not in faults})
    causes = [
        f"the input `{name}` cannot be `{given[name]}`: {_plain(message)}."
        for name, message in faults.items()
    ]
    fix = "Correct it under the step's `with:`."
    return inputs, [InputError(cause, fix=fix).problem for cause in causes + _clashes(inputs)]


def _plain(message: str) -> str:
    if "valid boolean" in message:
        return "it should be `true` or `false`"
    return message.removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")


def _clashes(inputs: Inputs) -> list[str]:
    some_cases = bool(inputs.shard or inputs.case or inputs.where)
    rules = {
        "`manifest` and `config` are one input, and name different files.": (
            inputs.manifest not in (DEFAULT_MANIFEST, inputs.manifest_path)
        ),
        "`trials` is only for `command: baseline`.": inputs.trials and inputs.command != "baseline",
        "`command: report` and `run-dir` go together.": (
            bool(inputs.run_dir) != (inputs.command == "report")
        ),
        "`command: report` does not promote runs.": inputs.promote and inputs.command == "report",
        "`merge` joins finished shards, and takes no `command`, `shard`, `case` or `where`.": (
            inputs.merge and (some_cases or inputs.command != "run")
        ),
        "a baseline needs every case, so it takes no `shard`, `case` or `where`.": (
            inputs.command == "baseline" and some_cases
        ),
    }
    return [cause for cause, broken in rules.items() if broken]
