"""The Action's container, a fake issuer and the real server, end to end; and the server's image."""

import os
import signal
import subprocess

import pytest
import requests

from tests.support.container import ContainerRunner, action_container, built_store
from tests.support.github import fake_github
from tests.support.issuer import AUDIENCE, PULL_REQUEST
from tests.support.project import clean_environment, rows
from tests.support.server import running, trusting


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    with action_container(tmp_path_factory) as container:
        yield container


@pytest.fixture(scope="module")
def server(issuers, tmp_path_factory):
    with running(tmp_path_factory.mktemp("server"), **trusting(issuers[0])) as server:
        assert server.exchange(issuers[0].token()).ok  # Pins the owner.
        yield server


@pytest.fixture
def step(project, container, server, issuer, agent):
    def run(**inputs):
        inputs = {"api_url": server.url, "oidc_audience": AUDIENCE, **inputs}
        return ContainerRunner(project, github, container).run(env=issuer.job_env, **inputs)

    project.setup(rows(3), agent={"agent_id": agent})
    with fake_github() as github:
        yield run


def test_a_job_uploads_with_no_stored_secret(step, server, issuer, agent):
    issuer.job = PULL_REQUEST
    done = step()
    assert done.code == 0, done.log
    [run] = server.get("/v1/runs", agent_id=agent)["runs"]
    assert (run["verified"], run["pull_request"], run["mainline"]) == (True, 7, False)
    assert done.outputs["report_url"] == f"{server.url}/runs/{done.outputs['run-id']}"
    token = issuer.issued[-1]
    assert [line for line in done.log.splitlines() if token in line] == [f"::add-mask::{token}"]


@pytest.mark.parametrize(
    ("claims", "advice"),
    [
        ({"repository": "stranger/service"}, "GATE_CI_OIDC_ALLOWED_REPOSITORIES"),
        ({"repository_owner_id": "66"}, "gate tokens unpin acme"),
        ({"aud": "another"}, "GATE_GITHUB_OIDC_AUDIENCE"),
        ({"iss": "http://127.0.0.1:1"}, "GATE_CI_OIDC_ISSUERS"),
        ({"exp": 1}, "expired"),
        ({"nbf": 2**40}, "not valid yet"),
        ({"key_id": "unpublished"}, "its key"),
        ({"jti": "spent"}, "exchanged before"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_refusal_fails_the_step_despite_a_stored_token(
    step, server, issuer, agent, claims, advice
):
    server.exchange(issuer.token(jti="spent"))
    issuer.job = claims
    done = step(token=server.token)
    assert (done.code, done.outputs["passed"]) == (20, "false")
    assert claims.get("repository", "acme/service") in done.log and advice in done.log
    assert server.run_ids(agent_id=agent) == []


def test_the_servers_image_serves_as_an_ordinary_user(tmp_path_factory):
    store = built_store(tmp_path_factory)
    store.build("localhost/gate-server", "Dockerfile.server")
    config = store.inspect("localhost/gate-server")["OCIv1"]["config"]
    name = store.call("from", "--pull-never", "localhost/gate-server")
    gate = [*store.command(name), *config["Entrypoint"]]
    options = {"env": clean_environment(), "stdout": subprocess.PIPE, "text": True}
    token = subprocess.run([*gate, "tokens", "create"], check=True, **options).stdout.strip()
    serve = [*gate, *config["Cmd"], "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(serve, start_new_session=True, **options) as process:
        try:
            url = process.stdout.readline().split()[2]
            reply = requests.get(
                f"{url}/v1/runs", headers={"Authorization": f"Bearer {token}"}, timeout=60
            )
            assert reply.json()["runs"] == []
        finally:
            os.killpg(process.pid, signal.SIGTERM)
    assert store.call("run", "--isolation=chroot", name, "--", "id", "-u") == "10001"
    store.call("rm", name)
