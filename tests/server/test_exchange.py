"""The OIDC exchange: who gets in, and each way of being refused."""

import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from gate_action.server.oidc.trust import Trust
from gate_action.server.oidc.verify import LEEWAY_SECONDS
from tests.support.issuer import AUDIENCE, COMMIT, fake_issuer, private_key, sign
from tests.support.server import running, trusting

NO_REPOSITORY = {"repository": None, "repository_owner_id": None, "event_name": None}


def refusal(reply):
    assert reply.status_code == 401, reply.text
    assert reply.headers["WWW-Authenticate"] == "Bearer"
    return reply.json()["code"]


def signed_part(header, claims):
    return b".".join(base64url_encode(json.dumps(part).encode()) for part in (header, claims))


def test_an_allowed_repository_gets_a_short_lived_token(server, issuer):
    reply = server.exchange(issuer.token())
    assert reply.headers["Cache-Control"] == "no-store"
    assert reply.json().keys() == {"access_token", "expires_in"}
    assert reply.json()["expires_in"] == 900
    identity = server.get("/v1/identity", reply.json()["access_token"])
    assert identity == {"workspace": "default", "repository": "acme/service"}


@pytest.mark.parametrize(
    ("left", "least", "most"), [(1800, 1700, 1800), (10**400, 3600, 3600)], ids=["soon", "never"]
)
def test_a_longer_lived_token_buys_at_most_an_hour(server, issuer, left, least, most):
    grant = server.exchange(issuer.token(exp=int(time.time()) + left)).json()
    assert least <= grant["expires_in"] <= most
    newest = "SELECT expires_at - created_at FROM tokens ORDER BY created_at DESC LIMIT 1"
    assert server.sql(newest)[0][0] == pytest.approx(grant["expires_in"])


@pytest.mark.parametrize(
    "claims",
    [
        {"repository": "acme/anything.js"},
        {"repository": "partner/tool"},
        {"repository": "PARTNER/Tool"},
        {"aud": ["another", AUDIENCE]},
        {"sub": "repo:acme@65/service@74:environment:prod"},
    ],
    ids=str,
)
def test_accepted(server, issuer, claims):
    assert server.exchange(issuer.token(**claims)).status_code == 200


@pytest.mark.parametrize(
    ("claims", "code"),
    [
        ({"repository": "stranger/service"}, "repository_not_allowed"),
        ({"repository": "acme-corp/service"}, "repository_not_allowed"),
        ({"repository": "acme/deeper/service"}, "repository_not_allowed"),
        ({"repository": "partner/tool-2"}, "repository_not_allowed"),
        ({"repository": "group/project"}, "repository_not_allowed"),
        ({"repository": "stranger/service", "sub": "partner/tool"}, "repository_not_allowed"),
        ({"repository": None, "sub": "partner/tool"}, "token_invalid"),
        ({"ref": "\ud800"}, "token_malformed"),
        ({"aud": "another"}, "audience_mismatch"),
        ({"aud": AUDIENCE[:-1]}, "audience_mismatch"),
        ({"aud": None}, "token_invalid"),
        ({"exp": None}, "token_invalid"),
        ({"exp": "soon"}, "token_invalid"),
        ({"jti": None}, "token_invalid"),
        ({"iss": None}, "issuer_not_trusted"),
        ({"key_id": "unpublished"}, "key_unknown"),
    ],
    ids=ascii,
)
def test_refused(server, issuer, claims, code):
    assert refusal(server.exchange(issuer.token(**claims))) == code


@pytest.mark.parametrize(("claim", "way"), [("exp", -1), ("nbf", 1), ("iat", 1)])
def test_clocks_may_differ_by_seconds_only(server, issuer, claim, way):
    assert server.exchange(issuer.token(**{claim: int(time.time()) + way * 2})).ok
    late = issuer.token(**{claim: int(time.time()) + way * 30})
    assert refusal(server.exchange(late)) == "token_out_of_time"


@pytest.mark.parametrize("token", ["", "a.b.c", "e30.W10.", "é" * 900, "x" * 50_000], ids=len)
def test_what_is_no_token_is_refused(server, token):
    assert refusal(server.exchange(token)) == "token_malformed"
    logged = json.loads(server.log.rpartition("(token_malformed): ")[2].splitlines()[0])
    assert logged == {"repository": "", "commit": "", "ref": "", "workflow_run_id": ""}


def test_a_deeply_nested_token_is_refused(server):
    token = b"e30." + base64url_encode(b"[" * 20_000 + b"]" * 20_000) + b"."
    assert refusal(server.exchange(token.decode())) == "token_malformed"


def test_a_forged_signature_or_edited_claim_is_refused(server, issuer):
    forged = sign(issuer.claims(), "unpublished", named="first")
    assert refusal(server.exchange(forged)) == "token_invalid"
    signature = issuer.token(repository="stranger/service").rpartition(".")[2]
    edited = f"{issuer.token().rpartition('.')[0]}.{signature}"
    assert refusal(server.exchange(edited)) == "token_invalid"


def test_only_rs256_is_believed(server, issuer):
    public = private_key("first").public_key()
    pem = public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    confused = signed_part({"alg": "HS256", "kid": "first"}, issuer.claims())
    for token in (
        (signed_part({"alg": "none", "kid": "first"}, issuer.claims()) + b".").decode(),
        (confused + b"." + base64url_encode(hmac.digest(pem, confused, "sha256"))).decode(),
        sign(issuer.claims(), "first", "RS512"),
    ):
        assert refusal(server.exchange(token)) == "algorithm_not_allowed"


def test_an_untrusted_issuer_is_never_even_asked(server):
    with fake_issuer() as stranger:
        assert refusal(server.exchange(stranger.token())) == "issuer_not_trusted"
        assert stranger.requests == []


def test_a_token_is_spent_once_however_many_race(server, issuer):
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(server.exchange, [issuer.token()] * 10))
    assert [refusal(reply) for reply in replies if not reply.ok] == ["token_spent"] * 9


def test_it_is_the_jti_that_is_spent_at_each_issuer(server, issuer, other):
    jti = str(uuid4())
    assert server.exchange(issuer.token(jti=jti)).ok
    assert refusal(server.exchange(issuer.token(jti=jti, run_id="2"))) == "token_spent"
    assert server.exchange(other.token(jti=jti, repository="group/project")).ok


def test_a_token_stays_spent_while_the_leeway_would_admit_it(server, issuer):
    expiry = int(time.time()) - 1
    token = issuer.token(exp=expiry)
    assert server.exchange(token).ok
    kept = server.sql("SELECT keep_until FROM spent_tokens")
    assert (expiry + LEEWAY_SECONDS + 3600,) in kept
    assert refusal(server.exchange(token)) == "token_spent"


def test_spent_and_expired_tokens_are_swept_away(server, issuer):
    server.access_token(issuer.token())
    server.sql("UPDATE spent_tokens SET keep_until = 1")
    server.sql("UPDATE tokens SET expires_at = 1 WHERE claims IS NOT NULL")
    server.access_token(issuer.token())
    assert server.sql("SELECT count(*) FROM spent_tokens") == [(1,)]
    assert server.sql("SELECT count(*) FROM tokens WHERE claims IS NOT NULL") == [(1,)]


def test_a_token_without_jti_is_spent_however_its_signature_is_spelt(server, other):
    token = other.token(jti=None, repository="group/project", run_id=uuid4().hex)
    assert server.exchange(token).ok
    assert refusal(server.exchange(token)) == "token_spent"
    assert not server.exchange(f"{token}==").ok
    assert server.exchange(other.token(jti=None, repository="group/project", run_id="new")).ok


def test_a_reregistered_owner_gets_nothing(server, issuer):
    assert server.exchange(issuer.token(repository="pinned/one", repository_owner_id="1")).ok
    assert server.exchange(issuer.token(repository="pinned/two", repository_owner_id="1")).ok
    for repository in ("pinned/one", "Pinned/new"):
        usurper = issuer.token(repository=repository, repository_owner_id="65")
        assert refusal(server.exchange(usurper)) == "owner_changed"


def test_a_token_with_no_owner_id_neither_sets_a_pin_nor_passes_one(server, issuer):
    def exchange(owner_id):
        return server.exchange(
            issuer.token(repository="unnumbered/a", repository_owner_id=owner_id)
        )

    assert exchange(None).ok
    assert exchange("1").ok
    assert refusal(exchange(None)) == "owner_changed"


def test_the_body_needs_no_content_type(server, issuer):
    body = json.dumps({"token": issuer.token()})
    assert server.call("POST", "/v1/auth/oidc/exchange", "", data=body).ok


def test_an_administrator_can_hand_a_name_over(server, issuer):
    def exchange(owner_id):
        return server.exchange(
            issuer.token(repository="handed-over/a", repository_owner_id=owner_id)
        )

    assert exchange("1").ok
    assert "`gate tokens unpin handed-over`" in exchange("2").json()["fix"]
    assert server.gate("tokens", "unpin", "handed-over").code == 0
    assert exchange("2").ok
    assert refusal(exchange("1")) == "owner_changed"


@pytest.mark.parametrize(
    ("claims", "repository"),
    [
        ({"repository": "group/project"}, "group/project"),
        ({"repository": "team/any"}, "team/any"),
        ({**NO_REPOSITORY, "sub": "org/1/project=2"}, "org/1/project=2"),
        ({**NO_REPOSITORY, "project_path": "group/project", "namespace_id": 65}, "group/project"),
        (
            {
                **NO_REPOSITORY,
                "project_path": "solo/app",
                "sub": "project_path:solo/app:ref_type:branch:ref:main",
            },
            "solo/app",
        ),
    ],
)
def test_another_issuer_is_admitted_by_its_own_entries(server, other, claims, repository):
    token = server.access_token(other.token(**claims))
    assert server.get("/v1/identity", token)["repository"] == repository


@pytest.mark.parametrize(
    "claims",
    [
        {"repository": "acme/service"},
        {"repository": "Group/Project"},
        {"repository": "stranger/x", "sub": "org/1/project=2"},
        {**NO_REPOSITORY, "sub": "org/1/project=22"},
        {**NO_REPOSITORY, "sub": "team/any"},
        {**NO_REPOSITORY, "project_path": "team/sub/app"},
    ],
    ids=str,
)
def test_another_issuer_gets_nothing_more(server, other, claims):
    assert refusal(server.exchange(other.token(**claims))) == "repository_not_allowed"


def test_another_issuer_must_name_a_subject(server, other):
    token = other.token(repository="group/project", sub=None)
    assert refusal(server.exchange(token)) == "token_invalid"


def test_a_gitlab_namespace_is_pinned_too(server, other):
    gitlab = {**NO_REPOSITORY, "project_path": "team/app"}
    assert server.exchange(other.token(**gitlab, namespace_id="65")).ok
    assert refusal(server.exchange(other.token(**gitlab, namespace_id="66"))) == "owner_changed"


def test_a_subject_may_hold_spaces_and_has_no_owner_to_pin(server, other):
    for owner_id in ("1", "2"):
        token = other.token(
            **NO_REPOSITORY, sub="sc://acme/Fund Advisor/deploy", namespace_id=owner_id
        )
        assert server.exchange(token).ok


def test_an_unknown_workspace_does_not_spend_the_token(server, issuer):
    token = issuer.token()
    reply = server.exchange(token, headers={"Gate-Workspace": "nowhere"})
    assert (reply.status_code, reply.json()["code"]) == (404, "workspace_not_found")
    assert server.exchange(token).ok


def test_every_attempt_is_logged_as_one_line_without_its_token(server, issuer):
    good = issuer.token(run_id="9001")
    bad = issuer.token(repository="stranger/x\nforged line", run_id="9002", ref="r" * 5000)
    access = server.access_token(good)
    server.exchange(bad)
    accepted, refused = server.log.splitlines()[-2:]
    for fact in ("accepted", "acme/service", COMMIT, "refs/heads/main", "9001", issuer.url):
        assert fact in accepted
    for fact in ("refused (repository_not_allowed)", "stranger/x", COMMIT, "rrr", "9002"):
        assert fact in refused
    assert len(refused) < 2000
    assert not any(token[-20:] in server.log for token in (good, bad, access))


def test_both_ci_systems_claims_are_read(server, issuer, other):
    gitlab = {"project_path": "group/project", "ref": "v1", "ref_path": "refs/tags/v1"}
    gitlab |= {**NO_REPOSITORY, "namespace_id": 65, "run_id": None}
    for token, expected in [
        (issuer.token(), ["refs/heads/main", "push", "4711"]),
        (other.token(**gitlab, pipeline_source="web", pipeline_id=8), ["refs/tags/v1", "web", "8"]),
    ]:
        server.access_token(token)
        logged = json.loads(server.log.rpartition("accepted: ")[2].splitlines()[0])
        assert [logged[name] for name in ("ref", "event", "workflow_run_id")] == expected


@pytest.mark.parametrize("allowed", ["", "*, */*, acme, acme/serv*, https://issuer.example=acme/*"])
def test_with_no_usable_entry_nobody_gets_in(tmp_path, issuer, allowed):
    with running(tmp_path, **trusting(issuer, allowed)) as server:
        reply = server.exchange(issuer.token())
    assert refusal(reply) == "repository_not_allowed"
    assert "`acme/service` to GATE_CI_OIDC_ALLOWED_REPOSITORIES" in reply.json()["fix"]
    assert server.log.count("admits nobody") == len(allowed.split())


@pytest.mark.parametrize(
    ("audience", "allowed", "warnings"),
    [
        ("", "", []),
        ("gate", "acme/*", []),
        (" ", "acme/*", ["OIDC is off: GATE_GITHUB_OIDC_AUDIENCE is not set"]),
        (
            "gate",
            ",",
            ["every OIDC token will be refused: GATE_CI_OIDC_ALLOWED_REPOSITORIES is empty"],
        ),
    ],
)
def test_half_made_settings_are_pointed_out(monkeypatch, caplog, audience, allowed, warnings):
    monkeypatch.setenv("GATE_GITHUB_OIDC_AUDIENCE", audience)
    monkeypatch.setenv("GATE_CI_OIDC_ALLOWED_REPOSITORIES", allowed)
    assert Trust.from_environment().issuers == {"https://token.actions.githubusercontent.com"}
    assert caplog.messages == warnings


def test_closing_slashes_do_not_matter(tmp_path, issuer):
    env = trusting(issuer) | {"GATE_GITHUB_OIDC_AUDIENCE": "https://gate.example/"}
    with running(tmp_path, **env | {"GATE_GITHUB_OIDC_ISSUER": f"{issuer.url}/"}) as server:
        assert server.exchange(issuer.token(aud="https://gate.example")).ok
        assert server.exchange(issuer.token(aud="https://gate.example/", iss=f"{issuer.url}/")).ok


@pytest.mark.parametrize("name", ["GATE_GITHUB_OIDC_ISSUER", "GATE_CI_OIDC_ISSUERS"])
def test_an_issuer_without_https_stops_the_server_from_starting(project, name):
    started = project.gate("serve", "--port", "0", env={name: "http://issuer.example"})
    assert started.code == 10
    assert "`http://issuer.example` does not use HTTPS" in started.stderr
