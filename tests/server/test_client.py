"""`gate run` and its kin against the real server."""

import threading

import pytest

from tests.support.http import Reply, serve
from tests.support.issuer import AUDIENCE, COMMIT, PULL_REQUEST, REQUEST_TOKEN
from tests.support.postgres import free_port
from tests.support.project import rows
from tests.support.server import SOON, proxy_to, running

EXCHANGE = "/v1/auth/oidc/exchange"


@pytest.fixture
def repo(project, agent):
    return project.setup(rows(3), agent={"agent_id": agent})


@pytest.fixture
def job(server, issuer):
    return {"GATE_API_URL": f"{server.url}/", "GATE_OIDC_AUDIENCE": AUDIENCE, **issuer.job_env}


def stored(server, agent):
    return server.get("/v1/runs", agent_id=agent)["runs"]


def assert_whole_and_authentic(server, project, run_dir):
    assert server.lines(run_dir.name) == (run_dir / "results.jsonl").read_bytes().splitlines()
    key = project.write("server.pub", server.public_key)
    assert project.gate("verify", run_dir, "--public-key", key, "--json").json["authentic"]


def test_oidc_comes_first_and_its_tokens_are_masked(server, issuer, repo, job, agent):
    done = repo.run(env=job | {"GATE_API_TOKEN": server.token, "GITHUB_ACTIONS": "true"})
    assert done.code == 0, done.output
    [run] = stored(server, agent)
    assert (run["verified"], run["repository"]) == (True, "acme/service")
    assert f"{server.url}/runs/{run['run_id']}" in done.stdout
    assert_whole_and_authentic(server, repo, done.run_dir)
    told = repo.gate("verify", done.run_dir, "--public-key", "server.pub").stdout
    assert "repository 'acme/service', ref 'refs/heads/main', event 'push'" in told

    masked = [line[12:] for line in done.stderr.splitlines() if line.startswith("::add-mask::")]
    identity, access = masked
    assert identity == issuer.issued[-1]
    assert server.call("GET", "/v1/runs", access).ok
    files = "".join(f.read_text(errors="replace") for f in repo.path.rglob("*") if f.is_file())
    for token in masked:
        assert (done.output + files).count(token) == 1


def test_a_401_is_final_and_says_what_to_change(server, issuer, repo, job, agent):
    issuer.job = {"repository": "stranger/service"}
    done = repo.run(env=job | {"GATE_API_TOKEN": server.token})
    assert (done.code, done.json["gate_verdict"]) == (20, "error")
    assert "stranger/service" in done.stderr
    assert "GATE_CI_OIDC_ALLOWED_REPOSITORIES" in done.stderr
    assert issuer.issued[-1] not in done.output
    assert len(done.results) == 3
    assert stored(server, agent) == []


def test_a_refusal_met_twice_is_reported_once(server, issuer, repo, job):
    issuer.job = {"repository": "stranger/service"}
    repo.run("--artifact-dir", "out", env=job)
    assert (repo.path / "out/report.html").read_text().count("<b>Fix:</b>") == 1


def test_the_audience_is_the_servers_address_by_default(server, issuer, repo, job):
    done = repo.run(env=job | {"GATE_OIDC_AUDIENCE": ""})
    assert issuer.requests[-1].query == {"api-version": "2.0", "audience": server.url}
    assert done.code == 20 and "`oidc-audience`" in done.stderr


def test_on_503_the_stored_token_serves(tmp_path, issuer, repo, agent):
    with running(tmp_path / "server") as server:
        done = repo.run(env=issuer.job_env | {"GATE_API_URL": server.url})
        assert done.code == 20 and "GATE_GITHUB_OIDC_AUDIENCE" in done.stderr
        assert repo.run(env=issuer.job_env | server.client_env).code == 0
        assert [run["verified"] for run in stored(server, agent)] == [False]


def test_a_forks_job_has_no_oidc(server, repo, agent):
    empty = {"GATE_API_URL": "", "GATE_API_TOKEN": "", "GITHUB_ACTIONS": "true"}
    assert repo.run(env=empty).code == 0
    done = repo.run(env=empty | {"GATE_API_URL": server.url})
    assert done.code == 20
    assert "fork" in done.stderr and "id-token: write" in done.stderr
    assert repo.run(env=empty | server.client_env).code == 0
    assert len(stored(server, agent)) == 1


def test_when_the_ci_system_gives_no_token(server, issuer, repo, job):
    issuer.replies["/token"] = Reply(status=403)
    done = repo.run(env=job)
    assert done.code == 20 and "answered 403" in done.stderr
    assert REQUEST_TOKEN not in done.output
    assert repo.run(env=job | server.client_env).code == 0


@pytest.mark.parametrize("token", ["gate_revoked", "\u201cgate_quoted\u201d", "gate_two\nlines"])
def test_a_wrong_token_is_an_error(server, repo, token):
    done = repo.run(env={"GATE_API_URL": server.url, "GATE_API_TOKEN": token})
    assert done.code == 20 and "gate tokens create" in done.stderr


@pytest.mark.parametrize("shape", [str, lambda token: {"token": token}], ids=["bare", "json"])
def test_another_ci_system_can_serve_its_token(server, other, repo, agent, shape):
    with serve(lambda _: shape(other.token(repository="group/project"))) as source:
        done = repo.run(env={"GATE_API_URL": server.url, "GATE_CI_OIDC_TOKEN_URL": source.url})
    assert done.code == 0, done.output
    assert stored(server, agent)[0]["repository"] == "group/project"


def test_one_handed_token_serves_baseline_upload_and_release(server, other, project, agent):
    def run(*args):
        token = other.token(repository="group/project")
        return project.run(*args, env={"GATE_API_URL": server.url, "GATE_CI_OIDC_TOKEN": token})

    settings = {"agent": {"agent_id": agent}, "baseline": {"branch": "main"}}
    project.setup(rows(40), **settings)
    first = run("--promote")
    assert (first.code, first.json["reports"]["release"]["sequence"]) == (0, 1)
    checked = project.gate("verify", first.run_dir, env=server.client_env)
    assert checked.code == 0 and "This is release 1" in checked.stdout

    project.setup(rows(39, 1), **settings)
    second = run().json
    assert second["baseline_resolution"]["run_id"] == first.json["candidate"]["run_id"]
    assert second["comparison"]["newly_failing"] == 1


def test_a_pull_requests_token_cannot_promote(server, issuer, repo, job):
    issuer.job = PULL_REQUEST
    done = repo.run("--promote", env=job)
    assert done.code == 20 and "cannot be a release" in done.stderr


def test_validate_remote_lists_its_checks(server, repo, job):
    def checks(**env):
        done = repo.gate("validate", "--remote", "--json", env=job | env)
        return {check["resource"]: check["code"] for check in done.json["remote"]["checks"]}

    assert checks().items() >= {"server": "ok", "workspace": "ok"}.items()
    assert checks(GATE_WORKSPACE="nowhere")["workspace"] == "workspace_not_found"


def test_an_access_token_that_expires_in_an_upload_is_exchanged_again(server, project, job, agent):
    def expire(request, _forward):
        if request.query.get("offset", "0") != "0" and len(exchanges()) == 1:
            server.sql("UPDATE tokens SET expires_at = 1 WHERE claims IS NOT NULL")

    def exchanges():
        return [request for request in proxy.requests if request.path == EXCHANGE]

    with proxy_to(server, expire) as proxy:
        done = project.setup(rows(6000), agent={"agent_id": agent}).run(
            env=job | {"GATE_API_URL": proxy.url}
        )
    assert done.code == 0, done.output
    assert len(exchanges()) == 2
    assert_whole_and_authentic(server, project, done.run_dir)


def test_lost_answers_store_nothing_twice(server, repo):
    answered = set()

    def lose_the_first_answer(request, forward):
        if request.path in answered:
            return None
        answered.add(request.path)
        forward()
        return Reply(status=504, headers=SOON)

    with proxy_to(server, lose_the_first_answer) as proxy:
        done = repo.run(env=server.client_env | {"GATE_API_URL": proxy.url})
    assert done.code == 0, done.output
    assert_whole_and_authentic(server, repo, done.run_dir)


def test_an_upload_survives_the_servers_death(new_database, tmp_path, project):
    def kill_in_the_second_batch(request, _forward):
        if request.query.get("offset", "0") != "0" and not killer.ident:
            killer.start()

    with running(tmp_path / "server", **new_database()) as server:
        killer = threading.Timer(0.02, server.process.kill)
        with proxy_to(server, kill_in_the_second_batch) as proxy:
            done = project.setup(rows(15_000)).run(
                env=server.client_env | {"GATE_API_URL": proxy.url}
            )
        assert done.code == 21 and f"gate resume {done.run_dir.name}" in done.stderr
        server.kill()
        server.start()
        assert server.run_ids() == []
        assert 0 < server.sql("SELECT count(*) FROM lines")[0][0] < 15_000

        assert project.gate("resume", done.run_dir.name, env=server.client_env).code == 0
        assert server.sql("SELECT count(*) FROM lines") == [(15_000,)]
        assert_whole_and_authentic(server, project, done.run_dir)


def test_an_upload_survives_the_clients_death(server, project, agent):
    def kill_in_the_second_batch(request, _forward):
        if request.query.get("offset", "0") != "0":
            client.kill()

    project.setup(rows(12_000), agent={"agent_id": agent})
    with proxy_to(server, kill_in_the_second_batch) as proxy:
        client = project.start("run", env=server.client_env | {"GATE_API_URL": proxy.url})
        assert project.finish(client).code == -9
    assert stored(server, agent) == []

    [run_dir] = (project.path / ".gate/runs").iterdir()
    with proxy_to(server, lambda *_: None) as proxy:
        env = server.client_env | {"GATE_API_URL": proxy.url}
        assert project.gate("resume", run_dir.name, env=env).code == 0
    assert "0" not in [request.query.get("offset") for request in proxy.requests]
    assert [run["total"] for run in stored(server, agent)] == [12_000]
    assert_whole_and_authentic(server, project, run_dir)


def test_an_unreachable_server_neither_loses_the_run_nor_hides_a_failure(project):
    env = {"GATE_API_URL": f"http://127.0.0.1:{free_port()}", "GATE_API_TOKEN": "gate_token"}
    done = project.setup(rows(1, 2)).run(env=env)
    assert (done.code, done.json["gate_verdict"]) == (1, "fail")
    assert "gate resume" in done.stderr
    assert project.gate("verify", done.run_dir).code == 0


def test_a_passing_run_waits_for_a_server_that_is_away(server, repo):
    with serve(lambda _: Reply(status=502, headers=SOON)) as proxy:
        done = repo.run(env=server.client_env | {"GATE_API_URL": proxy.url})
    assert (done.code, done.json["gate_verdict"]) == (21, "error")
    assert repo.gate("resume", done.run_dir.name, env=server.client_env).code == 0
    assert_whole_and_authentic(server, repo, done.run_dir)


def test_an_outage_does_not_spare_a_run_its_comparison(server, project, agent):
    settings = {"agent": {"agent_id": agent}, "gate": {"min_pass_rate": 0}}
    project.setup(rows(3), **settings)
    assert project.run("--ci-branch", "main", env=server.client_env).code == 0
    with serve(lambda _: Reply(status=502, headers=SOON)) as proxy:
        away = server.client_env | {"GATE_API_URL": proxy.url}
        done = project.setup(rows(1, 2), **settings).run("--ci-branch", "main", env=away)
    assert done.code == 21 and "run the gate again" in done.stderr
    run_id = done.run_dir.name
    for command, env in [("resume", server.client_env), ("resume", {}), ("report", {})]:
        again = project.gate(command, run_id, "--json", env=env)
        ending = again.code, again.json["gate_verdict"], again.json["release_gate"]["status"]
        assert ending == (3, "insufficient_evidence", "INCOMPLETE")
    assert_whole_and_authentic(server, project, done.run_dir)
    assert server.get("/v1/baseline", agent=agent, suite="release")["record"].count(run_id) == 0
    assert project.run(env=server.client_env).code == 1


def test_the_fix_for_an_outage_still_promotes(server, repo):
    with serve(lambda _: Reply(status=502, headers=SOON)) as proxy:
        away = server.client_env | {"GATE_API_URL": proxy.url}
        assert "run the gate again with `--promote`" in repo.run("--promote", env=away).stderr
        assert repo.gate("baseline", "update").code == 0
        done = repo.run("--promote", env=away)
    fix = ("resume", done.run_dir.name, "--promote")
    assert f"`gate {' '.join(fix)}`" in done.stderr
    assert "Promoted as release 1" in repo.gate(*fix, env=server.client_env).stdout


def test_a_job_does_not_vouch_for_a_run_of_another_commit(server, issuer, repo, job, agent):
    folder = repo.run("--ci-commit", "f" * 40, "--ci-branch", "topic").run_dir
    done = repo.gate("resume", folder.name, "--promote", env=job)
    assert done.code == 20 and "another commit" in done.stdout
    [run] = stored(server, agent)
    assert (run["commit"], run["branch"]) == ("f" * 40, "topic")
    assert not (run["verified"] or run["mainline"])
    assert COMMIT not in server.call("GET", f"/runs/{folder.name}").text
    key = repo.write("server.pub", server.public_key)
    assert f"graded commit '{'f' * 40}'" in repo.gate("verify", folder, "--public-key", key).stdout

    assert repo.run("--ci-commit", COMMIT, "--promote", env=job).code == 0
    issuer.job = PULL_REQUEST
    assert repo.run("--ci-commit", "f" * 40, "--ci-pull-request", 7, env=job).code == 0
    assert [run["verified"] for run in stored(server, agent)] == [True, True, False]


def test_a_run_that_missed_its_baseline_is_kept_but_not_released(server, repo):
    def lose_the_baseline(request, _forward):
        return Reply(status=502, headers=SOON) if request.path == "/v1/baseline" else None

    with proxy_to(server, lose_the_baseline) as proxy:
        done = repo.run("--promote", env=server.client_env | {"GATE_API_URL": proxy.url})
    assert done.code == 20 and "release" not in done.json["reports"]
    refused = server.call("PUT", f"/v1/runs/{done.run_dir.name}/release")
    assert refused.json()["code"] == "not_releasable"


@pytest.mark.parametrize(
    "reply", [Reply("<html>"), Reply("<html>", 404), Reply(status=302)], ids=str
)
def test_what_is_not_our_server_is_an_error(repo, reply):
    with serve(lambda _: reply) as stranger:
        done = repo.run(env={"GATE_API_URL": stranger.url, "GATE_API_TOKEN": "gate_token"})
    assert done.code == 20 and "Check GATE_API_URL" in done.stderr


def test_an_address_with_a_password_is_neither_used_nor_shown(repo):
    with serve(lambda _: {}) as stranger:
        url = stranger.url.replace("//", "//user:hunter2@")
        done = repo.run(env={"GATE_API_URL": url, "GATE_API_TOKEN": "gate_token"})
    assert done.code == 20 and "https://" in done.stderr
    assert stranger.requests == [] and "hunter2" not in done.output


def test_the_servers_key_does_not_vouch_for_a_release_that_it_never_made(server, repo):
    repo.gate("keygen")
    own = {"GATE_SIGNING_KEY": (repo.path / "gate.key").read_text()}
    folder = repo.run("--promote", env=own).run_dir
    assert repo.gate("resume", folder.name, env=server.client_env).code == 0
    assert_whole_and_authentic(server, repo, folder)
    assert "This is release 1" in repo.gate("verify", folder, "--public-key", "gate.pub").stdout
    told = repo.gate("verify", folder, "--public-key", "server.pub").stdout
    assert "It claims to be release 1; this key did not sign that entry." in told
