"""Checks an OIDC token, and reads its claims. Nothing here touches the database."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import jwt

from gate_action.model.digest import bytes_digest
from gate_action.server.errors import Refusal
from gate_action.server.oidc.keys import IssuerKeys, KeysUnavailable
from gate_action.server.oidc.trust import ALLOWLIST, Trust
from gate_action.server.origin import Claims

ALGORITHM = "RS256"
LEEWAY_SECONDS = 15
_END_OF_TIME = 2**53  # A later `exp` would overflow the float that it is kept as.

# Each field of `Claims`, and the claims that give it: GitHub's, then GitLab's.
_SOURCES = {
    "repository": ("repository", "project_path", "sub"),
    "owner_id": ("repository_owner_id", "namespace_id"),
    "subject": ("sub",),
    "ref": ("ref_path", "ref"),  # GitLab's `ref` is a short name.
    "head_ref": ("head_ref",),
    "event": ("event_name", "pipeline_source"),
    "commit": ("sha",),
    "workflow_run_id": ("run_id", "pipeline_id"),
}
_GITHUB_ALWAYS_SENDS = ["jti", "repository"]

Payload = dict[str, Any]


@dataclass(frozen=True)
class Verified:
    claims: Claims
    digest: str  # Names this one token.
    expires_at: float


def refusal(code: str, detail: str, fix: str = "") -> Refusal:
    return Refusal(HTTPStatus.UNAUTHORIZED, code, detail, fix)


def unverified(token: str) -> tuple[Payload, Payload]:
    """A token's header and payload: good for choosing a key and for the log, and nothing else."""
    try:
        parts = jwt.decode_complete(token, options={"verify_signature": False})
        "".join(read_fields(parts["payload"]).values()).encode()  # Lone surrogates are no text.
    except jwt.PyJWTError, UnicodeError, RecursionError:
        raise refusal("token_malformed", "it is not a JSON Web Token.") from None
    return parts["header"], parts["payload"]


def read_fields(payload: Payload) -> dict[str, str]:
    return {
        field: next((str(payload[name]) for name in names if payload.get(name)), "")
        for field, names in _SOURCES.items()
    }


class Verifier:
    def __init__(self, trust: Trust) -> None:
        self.trust = trust
        self._keys = {issuer: IssuerKeys(issuer) for issuer in trust.issuers}

    def verify(self, token: str) -> Verified:
        header, claimed = unverified(token)
        issuer = str(claimed.get("iss")).rstrip("/")
        payload = self._decode(token, self._key(issuer, header), issuer)
        # Without a `jti`, the signed part names the token: a signature can be spelt several ways.
        name = payload.get("jti") or token.rpartition(".")[0]
        digest = bytes_digest(ascii((issuer, name)).encode())
        expires_at = min(int(payload["exp"]), _END_OF_TIME)
        return Verified(self._admit(issuer, payload), digest, expires_at)

    def _key(self, issuer: str, header: Payload) -> jwt.PyJWK:
        if issuer not in self._keys:
            raise refusal(
                "issuer_not_trusted",
                "its issuer is not trusted.",
                "Add the issuer to GATE_CI_OIDC_ISSUERS on the server; for GitHub Enterprise, "
                "set GATE_GITHUB_OIDC_ISSUER.",
            )
        if header.get("alg") != ALGORITHM:
            raise refusal("algorithm_not_allowed", f"it is not signed with {ALGORITHM}.")
        try:
            key = self._keys[issuer].find(header.get("kid"))
        except KeysUnavailable as error:
            raise refusal(
                "keys_unavailable",
                f"the keys of {issuer} cannot be fetched: {error}",
                "Check that the server can reach the issuer, then run again.",
            ) from None
        if key is None:
            raise refusal("key_unknown", "its key is not among those fetched from its issuer.")
        return key

    def _decode(self, token: str, key: jwt.PyJWK, issuer: str) -> Payload:
        required = _GITHUB_ALWAYS_SENDS if issuer == self.trust.github else ["sub"]
        audience = self.trust.audience
        try:
            return jwt.decode(
                token,
                key,
                algorithms=[ALGORITHM],
                audience=[audience, audience.rstrip("/")],
                leeway=LEEWAY_SECONDS,
                options={"require": ["exp", *required]},
            )
        except jwt.InvalidAudienceError:
            raise refusal(
                "audience_mismatch",
                f"it is meant for another audience than `{audience}`.",
                "Make the `oidc-audience` input (GATE_OIDC_AUDIENCE for the CLI) equal to the "
                "server's GATE_GITHUB_OIDC_AUDIENCE.",
            ) from None
        except jwt.ExpiredSignatureError, jwt.ImmatureSignatureError:
            raise refusal(
                "token_out_of_time",
                "it has expired, or is not valid yet.",
                "Use a new token, and check the server's clock.",
            ) from None
        except jwt.PyJWTError as error:
            raise refusal("token_invalid", f"it is not valid: {str(error).rstrip('.')}.") from None

    def _admit(self, issuer: str, payload: Payload) -> Claims:
        fields = read_fields(payload)
        scope = self.trust.scope(issuer, fields["repository"])
        named = payload.get("repository") or payload.get("project_path")
        by_name = named and self.trust.admits_repository(issuer, fields["repository"])
        by_subject = not payload.get("repository") and self.trust.admits_subject(
            issuer, fields["subject"]
        )
        if not (by_name or by_subject):
            raise refusal(
                "repository_not_allowed",
                "the repository is not on the allowlist.",
                f"Add `{scope}` to {ALLOWLIST} on the server.",
            )
        return Claims(issuer=issuer, scope=scope, **fields)
