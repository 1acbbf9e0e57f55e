"""Which issuers are believed, and which of their repositories are let in."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from gate_action.model.errors import InputError
from gate_action.remote.protocol import is_secure
from gate_action.remote.settings import variable

GITHUB_ISSUER = "https://token.actions.githubusercontent.com"
ALLOWLIST = "GATE_CI_OIDC_ALLOWED_REPOSITORIES"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trust:
    audience: str
    github: str
    issuers: frozenset[str]  # Without a closing slash, as all issuers are here.
    allowed: frozenset[str]  # Scopes, and `<owner's scope>/*`.

    @classmethod
    def from_environment(cls) -> Self:
        github = _issuer(variable("GATE_GITHUB_OIDC_ISSUER") or GITHUB_ISSUER)
        others = variable("GATE_CI_OIDC_ISSUERS").replace(",", " ").split()
        issuers = frozenset({github, *map(_issuer, others)})
        allowed = {_allowed(entry, github, issuers) for entry in _entries()}
        audience = variable("GATE_GITHUB_OIDC_AUDIENCE")
        if audience and not allowed:
            _log.warning("every OIDC token will be refused: %s is empty", ALLOWLIST)
        if allowed and not audience:
            _log.warning("OIDC is off: GATE_GITHUB_OIDC_AUDIENCE is not set")
        return cls(audience, github, issuers, frozenset(filter(None, allowed)))

    def scope(self, issuer: str, name: str) -> str:
        return _scope(issuer, name, self.github)

    def admits_repository(self, issuer: str, repository: str) -> bool:
        owner = repository.rpartition("/")[0]
        return any(self.scope(issuer, name) in self.allowed for name in (repository, f"{owner}/*"))

    def admits_subject(self, issuer: str, subject: str) -> bool:
        return self.scope(issuer, subject) in self.allowed


def _scope(issuer: str, name: str, github: str) -> str:
    """A name as the allowlist writes it. GitHub's names ignore letter case; others may not."""
    return name.lower() if issuer == github else f"{issuer}={name}"


def _entries() -> Iterator[str]:
    """Spaces part GitHub's names too, but another issuer's `sub` may hold them."""
    for part in re.split(r"[,\n]", variable(ALLOWLIST)):
        yield from [part] if "=" in part else part.split()


def _issuer(url: str) -> str:
    if not is_secure(url):
        raise InputError(
            f"the OIDC issuer `{url}` does not use HTTPS, so anyone on the way could forge keys.",
            fix="Give https:// addresses in GATE_GITHUB_OIDC_ISSUER and GATE_CI_OIDC_ISSUERS.",
        )
    return url.rstrip("/")


def _allowed(entry: str, github: str, issuers: frozenset[str]) -> str | None:
    """An entry that can admit nobody is reported and left out: the others still work."""
    issuer, name = map(str.strip, entry.split("=", 1)) if "=" in entry else (github, entry)
    issuer = issuer.rstrip("/")
    if issuer not in issuers:
        _log.warning(
            "%s: %r admits nobody: its issuer is not in GATE_CI_OIDC_ISSUERS", ALLOWLIST, entry
        )
    elif issuer == github and not re.fullmatch(r"[\w-]+/([\w.-]+|\*)", name):
        _log.warning("%s: %r admits nobody: write owner/name or owner/*", ALLOWLIST, entry)
    else:
        return _scope(issuer, name, github)
    return None
