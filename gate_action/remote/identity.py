"""The OIDC token with which a CI job proves whose it is."""

from base64 import urlsafe_b64decode
from urllib.parse import urlencode

from msgspec import json

from gate_action.model.errors import ServiceError
from gate_action.net import client as net
from gate_action.privacy.secret_values import hide_from_log
from gate_action.remote.protocol import is_secure
from gate_action.remote.settings import variable


def identity_token(http: net.Client, audience: str) -> str | None:
    """A new token where the job can ask for one, else the one it was handed, else None."""
    handed = variable("GATE_CI_OIDC_TOKEN")
    if url := variable("GATE_CI_OIDC_TOKEN_URL"):
        return _request(http, url, handed, audience)
    if handed:
        return hide_from_log(handed)
    url, bearer = (
        variable("ACTIONS_ID_TOKEN_REQUEST_URL"),
        variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
    )
    return _request(http, url, bearer, audience) if url and bearer else None


def claimed_repository(token: str) -> str:
    """For messages only: nothing here is verified."""
    try:
        claims = json.decode(urlsafe_b64decode(token.split(".")[1] + "=="), type=dict)
    except ValueError, IndexError:
        claims = {}
    names = [claims.get(name) for name in ("repository", "project_path", "sub")]
    return str(next(filter(None, names), variable("GITHUB_REPOSITORY") or "this job"))


def _request(http: net.Client, url: str, bearer: str, audience: str) -> str:
    if not is_secure(url):
        raise _unavailable("the address to ask does not use HTTPS")
    if "audience=" not in url:
        url += f"{'&' if '?' in url else '?'}{urlencode({'audience': audience})}"
    try:
        reply = http.request(
            "GET", url, headers={"Authorization": f"Bearer {bearer}"} if bearer else {}
        )
    except net.NetError as error:
        raise _unavailable(str(error)) from None
    if not reply.ok:
        raise _unavailable(f"its CI system answered {reply.status}")
    if not (token := _token_in(reply)):
        raise _unavailable("its CI system's answer holds no token")
    return hide_from_log(token)


def _token_in(reply: net.Response) -> str:
    """GitHub answers `{"value": ...}`; other systems name it otherwise, or send it bare."""
    try:
        fields = json.decode(reply.body, type=dict)
    except ValueError:
        return reply.text.strip() if reply.text.count(".") == 2 else ""
    return str(fields.get("value") or fields.get("token") or fields.get("id_token") or "")


def _unavailable(why: str) -> ServiceError:
    return ServiceError(
        f"the job could not get its OIDC token: {why}.",
        fix="Check `id-token: write` or GATE_CI_OIDC_TOKEN_URL, or set GATE_API_TOKEN.",
        code="oidc_unavailable",
    )
