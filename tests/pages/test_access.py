"""Who may open a page or send a form."""

import pytest

from tests.support.pages import Document, Reader

BROWSER = {"Accept": "text/html"}


def test_no_page_shows_a_run_to_a_stranger(server, make_run, agent):
    run_id, stranger = server.upload(make_run()), Reader(server)
    stranger.session.cookies.set("gate_session", server.token)  # A token is not a session.
    for path in ("/", "/runs", f"/runs/{run_id}", f"/runs/{run_id}/case?id=case-0", "/runs/none"):
        for reply in (stranger.call("GET", path), server.call("GET", path, "gate_guess", BROWSER)):
            assert reply.status_code == 401 and agent not in reply.text
        assert stranger.call("GET", path, headers=BROWSER).next.path_url.startswith("/sign-in")
    for path in ("/run-gate", f"/runs/{run_id}/replay?id=case-0", "/sign-out"):
        assert stranger.call("POST", path, data={"agent_id": agent}).status_code == 401


def test_a_token_sees_on_pages_what_it_sees_in_the_api(server, issuer, make_run, agent):
    mine, theirs = (server.access_token(issuer.token(repository=f"acme/{n}")) for n in "ab")
    own = server.upload(make_run(), mine)
    other = server.upload(make_run(environment="their-stage"), theirs)
    secret = server.upload(make_run(agent_id="their-agent"), theirs)
    reader = Reader(server).sign_in(mine)
    assert reader.run_ids(agent_id=agent) == [own]
    assert "their-" not in reader.open("/").text
    assert reader.open(f"/runs/{own}/case", id="case-0").links(other) == []
    assert "an OIDC token of acme/a uploaded it" in reader.open(f"/runs/{own}").text
    for path in (f"/runs/{other}", f"/runs/{secret}/case?id=case-0"):
        assert reader.call("GET", path).status_code == 404
        assert server.call("GET", path, mine).status_code == 404
        assert server.call("GET", path, theirs).status_code == 200


def test_a_session_ends_by_signing_out_by_age_or_with_its_token(server):
    made = server.gate("tokens", "create", "--json").json
    leaves, ages, stays = (Reader(server).sign_in(f" {made['token']}\n") for _ in range(3))
    secret = leaves.session.cookies["gate_session"]
    assert made["token"] not in secret and secret not in str(server.sql("SELECT * FROM sessions"))

    leaves.call("POST", "/sign-out", data={"csrf": leaves.open("/").field("csrf")})
    assert not leaves.session.cookies
    assert leaves.call("GET", "/", cookies={"gate_session": secret}).status_code == 401

    first = "SELECT min(expires_at) FROM sessions WHERE token LIKE :id"
    server.sql(
        f"UPDATE sessions SET expires_at = 1 WHERE expires_at = ({first})", id=made["id"] + "%"
    )
    assert [each.call("GET", "/").status_code for each in (ages, stays)] == [401, 200]
    server.gate("tokens", "revoke", made["id"])
    assert stays.call("GET", "/").status_code == 401


@pytest.mark.parametrize(
    ("headers", "secure"),
    [
        ({}, False),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"Host": "gate.example"}, True),
        ({"Origin": "https://gate.example", "Sec-Fetch-Site": "same-origin"}, True),
    ],
)
def test_the_cookie_needs_tls_everywhere_but_on_loopback(site, headers, secure):
    reply = Reader(site).call("POST", "/sign-in", data={"token": site.token}, headers=headers)
    flags = reply.headers["Set-Cookie"].lower().split("; ")
    assert {"httponly", "samesite=lax"} <= set(flags) and ("secure" in flags) == secure


@pytest.mark.parametrize(
    ("form", "headers", "said"),
    [
        ({"token": "gate_guess"}, {}, "unknown, revoked or expired"),
        ({"token": ""}, {}, "unknown, revoked or expired"),
        ({}, {"Origin": "https://elsewhere.example"}, "Another site"),
        ({}, {"Origin": "null"}, "Another site"),
        ({}, {"Sec-Fetch-Site": "same-site"}, "Another site"),
        ({}, {"Origin": "http://gate.example", "Host": "gate.example"}, "behind HTTPS"),
    ],
)
def test_a_refused_sign_in_says_why_and_sets_no_cookie(site, form, headers, said):
    form = {"token": site.token, **form}
    reply = Reader(site).call("POST", "/sign-in", data=form, headers=headers)
    assert reply.status_code in (401, 403) and "Set-Cookie" not in reply.headers
    assert said in Document(reply.text).text and "gate_" not in reply.text


@pytest.mark.parametrize(
    "wanted", ["//a.example", "/\\a.example", "/\t/a.example", "https://a.example"]
)
def test_signing_in_never_leads_to_another_site(site, wanted):
    reply = Reader(site).call("POST", "/sign-in", data={"token": site.token, "next": wanted})
    assert reply.headers["Location"] == "/"


def test_a_form_must_come_from_the_sessions_own_page(site):
    reader, other = Reader(site).sign_in(), Reader(site).sign_in()
    own, foreign = (each.open("/").field("csrf") for each in (reader, other))
    forged = [("", {}), ("é", {}), (foreign, {}), (own, {"Sec-Fetch-Site": "cross-site"})]
    for path in ("/run-gate", "/runs/any/replay?id=any", "/sign-out"):
        for csrf, headers in forged:
            form = {"csrf": csrf, "agent_id": "unknown"}
            assert reader.call("POST", path, data=form, headers=headers).status_code == 403
    honest = reader.call("POST", "/run-gate", data={"csrf": own, "agent_id": "unknown"})
    scripted = site.call("POST", "/run-gate", data={"agent_id": "unknown"})
    for reply in (honest, scripted):
        assert reply.status_code == 404 and "gate agents register" in reply.text


def test_every_page_is_confined_and_never_cached(site, make_run):
    run = f"/runs/{site.upload(make_run())}"
    for path in ("/", "/sign-in", run, f"{run}/case?id=case-0", "/runs/none", "/?page=0"):
        headers = site.call("GET", path).headers
        policy = dict(
            rule.split(maxsplit=1) for rule in headers["Content-Security-Policy"].split(";")
        )
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert set(policy.values()) == {"'none'", "'self'"}
        assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == (
            "no-store",
            "nosniff",
        )


def test_outside_a_project_no_link_signs_anyone_in(site):
    assert "sign-in" not in site.process.stdout.readline()
    assert Reader(site).call("GET", "/sign-in?code=None").status_code == 401
