"""The server's part of `gate validate --remote`."""

from msgspec import Struct

from gate_action.model.errors import GateError
from gate_action.remote.client import Client
from gate_action.remote.protocol import Identity


class RemoteCheck(Struct, frozen=True):
    field: str
    resource: str
    id: str
    valid: bool
    code: str
    message: str


def check_server(client: Client) -> list[RemoteCheck]:
    """The server answers, and then: the credentials open the workspace. Never raises."""
    url, workspace = client.settings.url, client.settings.workspace or "default"
    try:
        client.check_health()
    except GateError as error:
        return [_failed("GATE_API_URL", "server", url, error)]
    checks = [RemoteCheck("GATE_API_URL", "server", url, True, "ok", "the server is healthy")]
    try:
        identity = client.fetch(Identity, "GET", "/v1/identity")
    except GateError as error:
        return [*checks, _failed("GATE_WORKSPACE", "workspace", workspace, error)]
    who = f"{identity.repository}, through OIDC" if identity.repository else "the stored token"
    message = f"the workspace is open to {who}"
    return [
        *checks,
        RemoteCheck("GATE_WORKSPACE", "workspace", identity.workspace, True, "ok", message),
    ]


def _failed(field: str, resource: str, name: str, error: GateError) -> RemoteCheck:
    return RemoteCheck(field, resource, name, False, error.problem.code, str(error))
