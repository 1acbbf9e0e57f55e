"""Which server to use, if any. Every run asks, so this imports next to nothing."""

import os
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    url: str
    audience: str
    workspace: str = ""
    token: str = field(default="", repr=False)


def configured(workspace: str | None = None) -> Settings | None:
    """None when `GATE_API_URL` is unset. A fork's job sees secrets as empty, which is unset."""
    url = variable("GATE_API_URL").rstrip("/")
    if not url:
        return None
    return Settings(
        url=url,
        audience=variable("GATE_OIDC_AUDIENCE") or url,
        workspace=workspace or variable("GATE_WORKSPACE"),
        token=variable("GATE_API_TOKEN"),
    )


def variable(name: str) -> str:
    """Without the line end that a pasted secret often has."""
    return os.environ.get(name, "").strip()
