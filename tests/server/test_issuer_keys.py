"""Keys by discovery: cached, fetched again on rotation, and never taken from the wrong place."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import jwt
import pytest

from gate_action.remote.protocol import is_secure
from gate_action.server.oidc import keys
from tests.support.http import Reply
from tests.support.issuer import fake_issuer, private_key, public_jwk
from tests.support.server import running, trusting

DISCOVERY, JWKS = "/.well-known/openid-configuration", "/.well-known/jwks"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """One server, and for each test an issuer whose keys it has yet to fetch."""
    with ExitStack() as stack:
        issuers = [stack.enter_context(fake_issuer()) for _ in range(16)]
        env = trusting(issuers.pop(), ",".join(f"{each.url}=acme/*" for each in issuers))
        env["GATE_CI_OIDC_ISSUERS"] = ",".join(each.url for each in issuers)
        yield stack.enter_context(running(tmp_path_factory.mktemp("keys"), **env)), issuers


@pytest.fixture
def fresh(fleet):
    server, issuers = fleet
    return server, issuers.pop()


def test_keys_are_fetched_once(fresh):
    server, issuer = fresh
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(server.exchange, [issuer.token() for _ in range(16)]))
    assert (issuer.calls(DISCOVERY), issuer.calls(JWKS)) == (1, 1)


def test_a_rotation_brings_the_new_key_and_drops_the_old(fresh):
    server, issuer = fresh
    assert server.exchange(issuer.token()).ok
    issuer.key_ids = ["second"]
    assert server.exchange(issuer.token()).ok
    assert server.exchange(issuer.token("first")).json()["code"] == "key_unknown"


def test_unknown_keys_cannot_flood_the_issuer_or_lock_others_out(fresh):
    server, issuer = fresh
    for _ in range(30):
        assert server.exchange(issuer.token("unpublished")).status_code == 401
    assert keys.MAX_FETCHES <= issuer.calls(JWKS) <= 2 * keys.MAX_FETCHES
    assert server.exchange(issuer.token()).ok


def test_a_known_key_never_waits_for_a_fetch():
    asked, go_on = Event(), Event()

    def slow_keys():
        asked.set()
        go_on.wait()
        yield json.dumps({"keys": [public_jwk("second")]}).encode()

    with fake_issuer() as issuer, ThreadPoolExecutor() as pool:
        cache = keys.IssuerKeys(issuer.url)
        known = cache.find("first")
        issuer.replies[JWKS] = Reply(slow_keys())
        rotated = pool.submit(cache.find, "second")
        asked.wait()
        found = cache.find("first")
        go_on.set()
        assert found is known and rotated.result()


def test_an_issuer_may_end_its_name_with_a_slash(fresh):
    server, issuer = fresh
    issuer.replies[DISCOVERY] = {"issuer": f"{issuer.url}/", "jwks_uri": issuer.url + JWKS}
    assert server.exchange(issuer.token(iss=f"{issuer.url}/")).ok


def test_only_a_sole_key_need_not_be_named(fresh):
    server, issuer = fresh

    def unnamed():
        return server.exchange(jwt.encode(issuer.claims(), key, "RS256"))

    key = jwt.Key.load(private_key("first"), "RS256")
    issuer.key_ids = ["first", "second"]
    assert unnamed().json()["code"] == "key_unknown"
    issuer.key_ids = ["first"]
    assert unnamed().ok


def test_a_key_for_encryption_signs_nothing(fresh):
    server, issuer = fresh
    plain = {name: public_jwk("second")[name] for name in ("kty", "kid", "n", "e")}
    issuer.replies[JWKS] = {"keys": [{**public_jwk("first"), "use": "enc"}, plain]}
    assert server.exchange(issuer.token()).json()["code"] == "key_unknown"
    assert server.exchange(issuer.token("second")).ok


@pytest.mark.parametrize(
    ("path", "reply", "why"),
    [
        (DISCOVERY, lambda url: Reply({"issuer": url}, 404), "answered 404"),
        (DISCOVERY, lambda url: {"issuer": f"{url}/x", "jwks_uri": url + JWKS}, "another issuer"),
        (DISCOVERY, lambda url: {"issuer": url, "jwks_uri": "ftp://127.0.0.1/keys"}, "HTTPS"),
        (JWKS, lambda url: "<html>", "JSON"),
        (JWKS, lambda url: [], "without a JSON object"),
        (JWKS, lambda url: {"keys": []}, "no usable key"),
        (JWKS, lambda url: b" " * (keys.MAX_DOCUMENT_BYTES + 1), "limit"),
    ],
)
def test_a_broken_issuer_admits_nobody_until_it_is_mended(fresh, path, reply, why):
    server, issuer = fresh
    issuer.replies[path] = reply(issuer.url)
    refused = server.exchange(issuer.token())
    assert (refused.status_code, refused.json()["code"]) == (401, "keys_unavailable")
    assert why in refused.json()["detail"]
    issuer.replies.clear()
    assert server.exchange(issuer.token()).ok


def test_in_time_a_withdrawn_key_is_dropped_and_fetching_is_allowed_again():
    now = time.monotonic()
    with fake_issuer() as issuer:
        cache = keys.IssuerKeys(issuer.url, clock=lambda: now)
        for _ in range(keys.MAX_FETCHES):
            assert cache.find("second") is None
        issuer.key_ids = ["second", "first"]
        now += keys.FETCH_WINDOW_SECONDS - 1
        assert cache.find("second") is None
        now += 2
        assert cache.find("second")
        issuer.key_ids = ["second"]
        now += keys.CACHE_SECONDS - 1
        assert cache.find("first")
        now += 2
        assert cache.find("first") is None


@pytest.mark.parametrize(
    ("url", "secure"),
    [
        ("https://issuer.example/path", True),
        ("http://localhost:8080", True),
        ("http://127.0.0.2", True),
        ("http://[::1]:80", True),
        ("http://issuer.example", False),
        ("http://192.0.2.1", False),
        ("http://localhost.issuer.example", False),
        ("http://127.0.0.1.issuer.example", False),
        ("http://issuer.example\\@127.0.0.1", False),
        ("https://user:password@issuer.example", False),
        ("issuer.example", False),
        ("https://", False),
        ("http://[", False),
    ],
)
def test_only_loopback_may_do_without_https(url, secure):
    assert is_secure(url) is secure
