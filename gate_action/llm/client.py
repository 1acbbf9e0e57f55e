"""Calls Anthropic's API or any OpenAI-compatible one."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from msgspec import structs

from gate_action.llm.apis import APIS, Completion, Json
from gate_action.manifest.models import JudgeSettings
from gate_action.manifest.values import expand_environment
from gate_action.model.errors import InputError
from gate_action.net.client import RETRY_STATUSES, Client, NetError, Response
from gate_action.process import is_gate_credential

MODEL_TIMEOUT = 120  # Seconds for one try.
MAX_ERROR_CHARACTERS = 2000
NO_KEY = "none"  # As `api_key_env`, for a server that needs no key.

_RETRIED = RETRY_STATUSES | {408, 500, 529}  # 529 is Anthropic's "overloaded".
_REFUSED = (400, 422)
# What a model may refuse, and words by which its refusal points at that.
_DISPENSABLE = {
    "temperature": ("temperature",),
    "response_format": ("response_format", "json_schema", "structured"),
    "output_config": ("output_config", "output format", "structured"),
}


class ModelError(Exception):
    """The model gave no answer. The message says why, and what to set where that is known."""

    def __init__(self, cause: str, retries: int = 0) -> None:
        super().__init__(cause)
        self.retries = retries


class ModelClient:
    """Thread-safe. A missing key is an error of each call, not of making the client."""

    def __init__(
        self,
        settings: JudgeSettings,
        *,
        timeout: float = MODEL_TIMEOUT,
        retries: int = 3,
        requests_per_minute: float | None = None,
    ) -> None:
        self.settings = settings
        self._api = api = APIS[settings.provider]
        self._key_variable = settings.api_key_env or api.key_variable
        if is_gate_credential(self._key_variable):
            raise InputError(
                f"`api_key_env` names {self._key_variable}, one of the gate's own credentials.",
                fix="Keep the model's key in a variable with another name.",
            )
        self.key = os.environ.get(self._key_variable, "").strip()
        base = expand_environment(settings.base_url or "") or os.environ.get(api.base_url_variable)
        base = (base or api.base_url).strip().rstrip("/")
        self.url = base.removesuffix("/v1" if api.path.startswith("/v1") else "") + api.path
        self._left_out: set[str] = set()
        self._http = Client(
            timeout=timeout,
            retries=retries,
            retry_statuses=_RETRIED,
            retry_dropped=True,
            requests_per_minute=requests_per_minute,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends the calls that other threads have under way."""
        self._http.close()

    def require_key(self) -> None:
        if self.key or self._key_variable == NO_KEY:
            return
        cause = f"there is no key for the model: set {self._key_variable}"
        local = f", or `api_key_env: {NO_KEY}` if the server needs none"
        raise ModelError(cause + local if self.settings.base_url else cause)

    def complete(
        self,
        system: str,
        messages: Sequence[Mapping[str, str]],
        *,
        tools: Sequence[Json] = (),
        schema: Json | None = None,
    ) -> Completion:
        """`tools` have `name`, `description` and `parameters`. `schema` asks for such JSON."""
        self.require_key()
        extras = self._api.structured(schema) if schema else {}
        body = {"model": self.settings.model, **self._api.request(system, messages, tools)}
        response = self._post(
            _merged({**body, **extras}, self.settings.params), judging=bool(schema)
        )
        if not response.ok:
            raise ModelError(self._refusal(response), response.retries)
        try:
            completion = self._api.read(response.json(), self.settings.model)
        except ValueError, LookupError, TypeError, AttributeError:
            cause = f"the model's answer is not in the {self.settings.provider} format"
            raise ModelError(f"{cause}: {_message(response)}", response.retries) from None
        return structs.replace(completion, retries=response.retries, seconds=response.seconds)

    def _post(self, body: Json, *, judging: bool) -> Response:
        """A judge does without a setting that its model refuses; an agent's are under test."""
        while True:
            sent = {k: v for k, v in body.items() if not (judging and k in self._left_out)}
            try:
                response = self._http.request(
                    "POST", self.url, headers=self._api.headers(self.key), json=sent
                )
            except NetError as error:
                raise ModelError(f"the model was not reached: {error}", error.retries) from None
            if not (judging and response.status in _REFUSED):
                return response
            said = response.text.lower()
            optional = [name for name in _DISPENSABLE if name in sent]
            named = [name for name in optional if any(w in said for w in _DISPENSABLE[name])]
            if named:
                self._left_out.update(named)
            elif optional:  # Not remembered: this request may be at fault for another reason.
                body = {k: v for k, v in sent.items() if k not in optional}
            else:
                return response

    def _refusal(self, response: Response) -> str:
        tries = f" after {response.retries} retries" if response.retries else ""
        advice = f" (check {self._key_variable})" if response.status in (401, 403) else ""
        return f"the model's API answered {response.status}{tries}: {_message(response)}{advice}"


def _merged(ours: Json, theirs: Mapping[str, Any]) -> Json:
    """The user's `params` win, key by key; null removes one of ours."""
    merged = {**ours, **theirs}
    if "output_config" in ours and isinstance(theirs.get("output_config"), dict):
        merged["output_config"] = {**ours["output_config"], **theirs["output_config"]}
    return {key: value for key, value in merged.items() if value is not None}


def _message(response: Response) -> str:
    try:
        text = str(response.json()["error"]["message"])
    except ValueError, LookupError, TypeError:
        text = response.text
    # Left out whole: a cut could leave half of a secret, which masking would not know.
    return text if len(text) <= MAX_ERROR_CHARACTERS else f"({len(text):,} characters)"
