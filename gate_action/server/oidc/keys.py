"""An issuer's public keys: found by discovery, cached, and fetched again when they rotate."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import jwt

from gate_action.net import client as net
from gate_action.remote.protocol import is_secure

CACHE_SECONDS = 10 * 60  # So long can a key that was withdrawn still be believed.
# Anyone can send an unknown key id, and must not be able to flood the issuer by it.
MAX_FETCHES, FETCH_WINDOW_SECONDS = 5, 10
MAX_DOCUMENT_BYTES = 1024 * 1024


class KeysUnavailable(Exception):
    pass


class IssuerKeys:
    def __init__(self, issuer: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._issuer = issuer
        self._http = net.Client(timeout=5, retries=1, max_bytes=MAX_DOCUMENT_BYTES)
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fresh_until = float("-inf")
        self._fetches = deque([float("-inf")] * MAX_FETCHES, MAX_FETCHES)
        self._fetching = threading.Lock()

    def find(self, key_id: str | None) -> jwt.PyJWK | None:
        """A known key never waits for a fetch; requests that need one share it."""
        if self._cached(key_id) is None:
            with self._fetching:
                if self._cached(key_id) is None:
                    self._refresh()
        return self._cached(key_id)

    def _cached(self, key_id: str | None) -> jwt.PyJWK | None:
        return self._keys.get(key_id) if self._clock() < self._fresh_until else None

    def _refresh(self) -> None:
        if self._clock() - self._fetches[0] < FETCH_WINDOW_SECONDS:
            return
        self._fetches.append(self._clock())
        discovery = self._document(f"{self._issuer}/.well-known/openid-configuration")
        if str(discovery.get("issuer")).rstrip("/") != self._issuer:
            raise KeysUnavailable("its discovery document is another issuer's.")
        try:
            keys = jwt.PyJWKSet.from_dict(self._document(str(discovery.get("jwks_uri")))).keys
        except jwt.PyJWTError:
            raise KeysUnavailable("it publishes no usable key.") from None
        signing = [key for key in keys if key.public_key_use in (None, "sig")]
        # OpenID Connect asks a token for a `kid` only where there are several keys.
        sole: dict[str | None, jwt.PyJWK] = {None: signing[0]} if len(signing) == 1 else {}
        self._keys = sole | {key.key_id: key for key in signing}
        self._fresh_until = self._clock() + CACHE_SECONDS

    def _document(self, url: str) -> dict[str, Any]:
        if not is_secure(url):
            raise KeysUnavailable("its `jwks_uri` does not use HTTPS.")
        try:
            reply = self._http.request("GET", url)
            document = reply.json() if reply.ok else None
        except (net.NetError, ValueError) as error:
            raise KeysUnavailable(f"{error}.") from None
        if not isinstance(document, dict):
            raise KeysUnavailable(f"it answered {reply.status}, without a JSON object.")
        return document
