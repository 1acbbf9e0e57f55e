"""Calls to the server: signing in, retrying, and turning its refusals into errors."""

from collections.abc import Mapping
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from gate_action.model.errors import ServiceError
from gate_action.net import client as net
from gate_action.privacy.secret_values import hide_from_log
from gate_action.remote.identity import claimed_repository, identity_token
from gate_action.remote.protocol import (
    LINES_TYPE,
    WORKSPACE_HEADER,
    Failure,
    Grant,
    is_secure,
)
from gate_action.remote.settings import Settings

RETRIES = 4  # About 7 s of waiting in all.


_TEMPORARY = net.RETRY_STATUSES | {500}


class Unreachable(ServiceError):
    """The retries were spent; the same call may work later."""

    code = "server_unreachable"


class NotFound(ServiceError):
    """The server has no such run, or none that can be a baseline."""


class Client:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._http = net.Client(retries=RETRIES, retry_statuses=_TEMPORARY, retry_dropped=True)
        # An exchange cannot be repeated once it has arrived, and its 503 is an answer.
        self._once = net.Client(timeout=30, retry_statuses=net.RETRY_STATUSES - {503})
        self._token = ""
        self._refusal: ServiceError | None = None

    def run_url(self, run_id: str) -> str:
        return f"{self.settings.url}/runs/{quote(run_id)}"

    def check_health(self) -> None:
        _checked(self._send(self._once, "GET", "/healthz", {}))

    def call(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, object] | None = None,
        json: object = None,
        lines: bytes | None = None,
    ) -> bytes:
        """The body of a successful answer. Every call of the API is safe to repeat."""
        path = quote(path) + (f"?{urlencode(query)}" if query else "")

        def send() -> net.Response:
            self._token = self._token or self._sign_in()
            headers = {"Authorization": f"Bearer {self._token}"}
            if lines is not None:
                headers["Content-Type"] = LINES_TYPE
            return self._send(self._http, method, path, headers, json=json, data=lines)

        reply = send()
        if reply.status == HTTPStatus.UNAUTHORIZED and self._token != self.settings.token:
            self._token = ""  # The access token has expired.
            reply = send()
        return _checked(reply).body

    def fetch[T](self, kind: type[T], method: str, path: str, **request: Any) -> T:
        return self.decode(kind, self.call(method, path, **request))

    def decode[T](self, kind: type[T], body: bytes) -> T:
        try:
            return msgspec.json.decode(body, type=kind)
        except (ValueError, RecursionError) as error:
            raise ServiceError(
                f"{self.settings.url} did not answer as `gate serve` does ({error}).",
                fix="Check GATE_API_URL, and that the server runs this version of Gate Action.",
                code="unexpected_answer",
            ) from None

    def _sign_in(self) -> str:
        """OIDC first. A refusal is final: the stored token must not get round the allowlist."""
        if self._refusal:
            raise self._refusal
        try:
            identity = identity_token(self._once, self.settings.audience)
        except ServiceError:
            if not self.settings.token:
                raise
            identity = None
        if identity is None:
            return self._stored_token(
                "this job has no OIDC token (a fork's job never has one)",
                "In GitHub Actions, grant `permissions: id-token: write`",
            )
        body = {"token": identity}
        reply = self._send(self._once, "POST", "/v1/auth/oidc/exchange", {}, json=body)
        if reply.status == HTTPStatus.UNAUTHORIZED:
            self._refusal = _refused(identity, _failure(reply))
            raise self._refusal
        if reply.status == 503 and _failure(reply).code != "database_unavailable":
            return self._stored_token(
                "the server does not take OIDC tokens (503)",
                "Set GATE_GITHUB_OIDC_AUDIENCE on the server",
            )
        return hide_from_log(self.decode(Grant, _checked(reply).body).access_token)

    def _stored_token(self, why: str, fix: str) -> str:
        if not self.settings.token:
            raise ServiceError(
                f"cannot sign in to {self.settings.url}: {why}, and GATE_API_TOKEN is not set.",
                fix=f"{fix}; or set GATE_API_TOKEN (the `token` input).",
                code="no_credentials",
            )
        if not (self.settings.token.isascii() and self.settings.token.isprintable()):
            raise ServiceError(
                "GATE_API_TOKEN holds a character that no token has.",
                fix="Set it to what `gate tokens create` prints, without quotes or line ends.",
                code="unauthorized",
            )
        return self.settings.token

    def _send(
        self, http: net.Client, method: str, path: str, headers: dict[str, str], **body: Any
    ) -> net.Response:
        if not is_secure(self.settings.url):
            raise ServiceError(
                "GATE_API_URL is not a plain https:// address, so tokens sent there could be read.",
                fix="Write it as https://HOST, with no password. Only loopback may use http://.",
                code="insecure_server",
            )
        if self.settings.workspace:
            headers[WORKSPACE_HEADER] = quote(self.settings.workspace)
        try:
            return http.request(method, self.settings.url + path, headers=headers, **body)
        except net.NetError as error:
            raise Unreachable(f"{error}.", fix="Check GATE_API_URL and the server.") from None


@cache
def connect(settings: Settings) -> Client:
    """One client for the process, since an OIDC token can be exchanged only once."""
    return Client(settings)


def _failure(reply: net.Response) -> Failure:
    try:
        return msgspec.json.decode(reply.body, type=Failure)
    except ValueError, RecursionError:
        return Failure("it gave no reason.")


def _checked(reply: net.Response) -> net.Response:
    if reply.ok:
        return reply
    failure = _failure(reply)
    cause = f"the server answered {reply.status}: {failure.detail}"
    if reply.status in _TEMPORARY:
        raise Unreachable(cause, fix="See the server's log.")
    if failure.code in ("run_not_found", "baseline_not_found"):
        raise NotFound(failure.detail, fix=failure.fix, code=failure.code)
    fix = failure.fix if failure.code else "Check GATE_API_URL, and any proxy before the server."
    raise ServiceError(cause, fix=fix, code=failure.code)


def _refused(identity: str, failure: Failure) -> ServiceError:
    return ServiceError(
        f"the server refused the OIDC token of {claimed_repository(identity)} (401): "
        f"{failure.detail}",
        fix=failure.fix
        or "Check GATE_CI_OIDC_ALLOWED_REPOSITORIES and the issuer settings on the server.",
        code="oidc_refused",
    )
