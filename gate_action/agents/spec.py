"""An agent that is only a prompt and a model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import Field, model_validator

from gate_action.agents.contract import Agent, Call
from gate_action.agents.reply import unanswered
from gate_action.llm.apis import APIS
from gate_action.llm.client import ModelClient, ModelError
from gate_action.manifest.models import JudgeSettings
from gate_action.manifest.paths import shown_path
from gate_action.manifest.project import Project, read_yaml_bytes
from gate_action.manifest.section import Json, Section, Text
from gate_action.manifest.yaml_file import YamlFile
from gate_action.model.attempt import Attempt, Execution
from gate_action.model.errors import AgentError

_ALSO_CALLED = {"system": "prompt", "system_prompt": "prompt", "instructions": "prompt"}
_PARAMS = ("temperature", "max_tokens", "top_p")


class ToolSpec(Section):
    name: Text
    description: str = ""
    parameters: Json = Field({"type": "object", "properties": {}})


class Spec(JudgeSettings):
    """The keys of a `spec_file`: those of `judge`, and what the model is told."""

    prompt: str = Field(description="The system prompt.")
    tools: tuple[ToolSpec, ...] = Field((), description="Offered to the model, and never run.")

    @model_validator(mode="before")
    @classmethod
    def _as_others_write_it(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        keys = {_ALSO_CALLED.get(k, k) if "prompt" not in value else k: v for k, v in value.items()}
        if loose := {name: keys.pop(name) for name in _PARAMS if name in keys}:
            params = keys.get("params") or {}
            keys["params"] = {**loose, **params} if isinstance(params, dict) else params
        provider = "anthropic" if str(keys.get("model")).startswith("claude") else "openai"
        return {"provider": provider, **keys}


def read_spec(project: Project) -> Spec:
    keys, written = ("agent", "spec_file"), project.manifest.agent.spec_file or ""
    path = project.resolve(written, keys)
    if (data := read_yaml_bytes(path)) is None:
        raise project.missing(keys, written)
    return YamlFile(data, shown_path(path)).read_as(Spec)


@contextmanager
def open_spec(project: Project, extra: Mapping[str, str]) -> Iterator[Agent]:
    """`extra` does for the client what it would for an SDK in a child process."""
    spec, settings = read_spec(project), project.manifest.agent
    api = APIS[spec.provider]
    base_url = spec.base_url or extra.get(api.base_url_variable)
    with ModelClient(
        spec.model_copy(update={"base_url": base_url}),
        timeout=settings.timeout,
        retries=settings.retries,
        requests_per_minute=settings.requests_per_minute,
    ) as client:
        client.key = extra.get(spec.api_key_env or api.key_variable, client.key)
        try:
            client.require_key()
        except ModelError as error:
            fix = "In a workflow, set it under the step's `env:`. A fork's job has no secrets."
            raise AgentError(f"{error}.", fix=fix, file=settings.spec_file) from None
        yield _Prompted(spec, client)


class _Prompted:
    def __init__(self, spec: Spec, client: ModelClient) -> None:
        self._prompt, self._client = spec.prompt, client
        self._tools = [tool.model_dump() for tool in spec.tools]

    def send(self, call: Call) -> Attempt:
        documents = (f"<document>\n{text}\n</document>" for text in call.case.context_docs)
        system = "\n\n".join([self._prompt, *documents])
        # A turn that only called tools has no text, and the APIs refuse an empty message.
        messages = [message for message in call.messages if message["content"]]
        try:
            answer = self._client.complete(system, messages, tools=self._tools)
        except ModelError as error:
            return unanswered(error, retries=error.retries)
        return Attempt(
            answer.text,
            tools=answer.tool_calls,  # Choosing a tool is all that this agent can do with one.
            tools_requested=tuple(tool.name for tool in answer.tool_calls),
            usage=answer.usage if answer.usage.total_tokens is not None else None,
            latency_ms=answer.seconds * 1000,
            retries=answer.retries,
            execution=Execution("live"),
        )
