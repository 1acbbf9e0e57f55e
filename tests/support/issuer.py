"""An OIDC issuer with real RS256 keys, and the endpoint at which GitHub's jobs ask for tokens."""

import time
from contextlib import contextmanager
from functools import cache
from uuid import uuid4

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.http import Reply, serve

AUDIENCE = "gate-tests"
REQUEST_TOKEN = "request-token-of-the-job"
COMMIT = "c0ffee" + "0" * 34
PULL_REQUEST = {"event_name": "pull_request", "ref": "refs/pull/7/merge"}


@cache
def private_key(key_id):
    return rsa.generate_private_key(65537, 2048)


def sign(claims, key_id, algorithm="RS256", named=None):
    key = jwt.Key.load(private_key(key_id), algorithm)
    return jwt.encode(claims, key, algorithm, {"kid": named or key_id})


def public_jwk(key_id):
    jwk = jwt.algorithms.RSAAlgorithm.to_jwk(private_key(key_id).public_key(), as_dict=True)
    return {**jwk, "kid": key_id, "alg": "RS256", "use": "sig"}


class Issuer:
    """`job` overrides the claims of requested tokens; `replies`, the answer at any path."""

    def __init__(self):
        self.key_ids, self.job, self.replies, self.issued = ["first"], {}, {}, []
        self.url, self.requests = "", []

    def claims(self, **changes):
        """A push to `main` of acme/service. A claim set to None is left out."""
        now = int(time.time())
        repository = changes.get("repository") or "acme/service"
        claims = {
            "iss": self.url,
            "aud": AUDIENCE,
            "sub": f"repo:{repository}:ref:refs/heads/main",
            "jti": str(uuid4()),
            "iat": now,
            "nbf": now - 300,
            "exp": now + 300,
            "repository": repository,
            "repository_id": "74",
            "repository_owner_id": "65",
            "ref": "refs/heads/main",
            "sha": COMMIT,
            "run_id": "4711",
            "event_name": "push",
            **changes,
        }
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, key_id=None, **changes):
        return sign(self.claims(**changes), key_id or self.key_ids[0])

    @property
    def job_env(self):
        """What `id-token: write` gives a job."""
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/token?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": REQUEST_TOKEN,
        }

    def calls(self, path):
        return sum(request.path == path for request in self.requests)

    def respond(self, request):
        if request.path in self.replies:
            return self.replies[request.path]
        if request.path == "/.well-known/openid-configuration":
            return {"issuer": self.url, "jwks_uri": f"{self.url}/.well-known/jwks"}
        if request.path == "/.well-known/jwks":
            return {"keys": [public_jwk(key_id) for key_id in self.key_ids]}
        if request.path != "/token":
            return Reply(status=404)
        if request.headers["Authorization"] != f"Bearer {REQUEST_TOKEN}":
            return Reply(status=401)
        self.issued.append(self.token(**{"aud": request.query["audience"], **self.job}))
        return {"value": self.issued[-1]}


@contextmanager
def fake_issuer():
    issuer = Issuer()
    with serve(issuer.respond) as server:
        issuer.url, issuer.requests = server.url, server.requests
        yield issuer
