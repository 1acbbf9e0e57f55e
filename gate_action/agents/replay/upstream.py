"""The real model APIs, for recording and for `on_miss: live`.

The agent only ever holds made-up keys, so one that goes round the stand-in cannot spend the real
ones. They are swapped in here.
"""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gate_action.agents.loopback import Incoming, Outgoing
from gate_action.traces.values import parsed
lazy from gate_action.net.client import Client, NetError

MODEL_TIMEOUT = 600  # Seconds, as in the official SDKs. The agent's own timeout comes first.


@dataclass(frozen=True)
class _Provider:
    key: str
    urls: tuple[str, ...]  # The official SDKs' variable, then those of LangChain and LiteLLM.
    default_url: str
    base_path: str  # The part of a request's path that a base URL includes.

    def url(self, path: str) -> str:
        base = next(filter(None, map(os.environ.get, self.urls)), self.default_url).rstrip("/")
        rest = path.removeprefix("/v1")
        return base + rest if self.base_path or base.endswith("/v1") else f"{base}/v1{rest}"


_OPENAI = _Provider(
    "OPENAI_API_KEY", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1", "/v1"
)
_ANTHROPIC = _Provider(
    "ANTHROPIC_API_KEY",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
    "https://api.anthropic.com",
    "",
)


class Refused(Exception):
    """The live model gave no answer. `answer` is its own refusal, for the agent to see."""

    def __init__(self, why: str, answer: Outgoing | None = None) -> None:
        super().__init__(why)
        self.answer = answer


class Upstream:
    def __init__(self) -> None:
        self._made_up_key = f"gate-replay-{os.urandom(12).hex()}"

    def redirection(self, stand_in_url: str) -> dict[str, str]:
        """The variables that send an agent's model calls to the stand-in."""
        environment: dict[str, str] = {}
        for provider in (_OPENAI, _ANTHROPIC):
            environment |= dict.fromkeys(provider.urls, stand_in_url + provider.base_path)
            environment[provider.key] = self._made_up_key
        return environment

    def call(self, request: Incoming, body: bytes) -> dict[str, Any]:
        is_anthropic = "anthropic-version" in request.headers or "/messages" in request.path
        provider = _ANTHROPIC if is_anthropic else _OPENAI
        key = os.environ.get(provider.key) or self._made_up_key
        headers = {k: v.replace(self._made_up_key, key) for k, v in request.onward_headers.items()}
        headers["accept"] = "application/json"
        try:
            reply = self._client.request(
                request.method, provider.url(request.path), headers=headers, data=body
            )
        except NetError as error:
            raise Refused(f"the live model could not be reached: {error}") from None
        if not reply.ok:
            unset = f", and {provider.key} is not set" if key == self._made_up_key else ""
            answer = Outgoing(reply.body, status=reply.status)
            raise Refused(f"the live model answered {reply.status}{unset}", answer)
        if not isinstance(value := parsed(reply.text.strip()), dict):
            raise Refused("the live model's answer is not a JSON object")
        return value

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> Client:
        return Client(timeout=MODEL_TIMEOUT)
