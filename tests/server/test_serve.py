"""Starting the server, and managing its tokens and workspaces."""

import re
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.command import upgrade
from alembic.config import Config
from alembic.migration import MigrationContext

from gate_action.evidence.keys import SigningKey
from gate_action.server.store.tables import metadata
from tests.support.postgres import free_port, postgres
from tests.support.server import Server, opening, result, running, trusting


def test_it_starts_with_no_set_up_private_and_closed(tmp_path, issuer):
    with running(tmp_path) as server:
        assert server.url.startswith("http://127.0.0.1:")
        assert server.call("GET", "/healthz", "").json()["status"] == "ok"
        assert server.exchange(issuer.token()).status_code == 503
        assert "refused (oidc_not_configured)" in server.log
        assert server.gate("tokens", "list", "--json").json == {"tokens": []}
        assert server.gate("workspaces", "list").stdout == "default\n"
        assert f"{tmp_path}/.gate/server.db" in server.gate("tokens", "create").stderr
        files = list((tmp_path / ".gate").glob("server.db*"))
        assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
        server.process.terminate()
        server.process.wait(30)


def test_ctrl_c_is_no_error(tmp_path):
    with running(tmp_path) as server:
        assert server.call("GET", "/healthz", "").ok
        server.process.send_signal(signal.SIGINT)
        assert (server.process.wait(60), server.log) == (0, "")


def test_everything_but_health_and_the_exchange_needs_a_token(server):
    paths = server.get("/openapi.json")["paths"] | {"/openapi.json": ["get"]}
    for token in ("", "gate_guess", "é"):
        unguarded = {
            path
            for path, methods in paths.items()
            for method in methods
            if server.call(method, re.sub("{.*?}", "results", path), token).status_code != 401
        }
        assert unguarded == {"/healthz", "/v1/auth/oidc/exchange"}


def test_the_migrations_make_the_schema_that_the_code_expects(server):
    with server.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_token_is_stored_hashed_and_ends_when_revoked(server):
    made = server.gate("tokens", "create", "deploy", "--json").json
    assert server.call("GET", "/v1/runs", made["token"]).ok
    listed = server.gate("tokens", "list").stdout
    assert made["id"] in listed and "deploy" in listed
    assert made["token"][5:] not in listed + server.log + str(server.sql("SELECT * FROM tokens"))
    assert server.call("GET", "/v1/runs", made["id"]).status_code == 401
    assert server.gate("tokens", "revoke", made["id"]).code == 0
    assert server.call("GET", "/v1/runs", made["token"]).status_code == 401
    again = server.gate("tokens", "revoke", made["token"])
    assert again.code == 10 and made["token"] not in again.output
    assert server.call("GET", "/v1/runs").ok


def test_workspaces_keep_their_runs_apart(server, issuer, make_run):
    assert server.gate("tokens", "create", "--workspace", "risk").code == 10
    assert server.gate("workspaces", "create", "risk", "--json").json["created"]
    token = server.gate("tokens", "create", "--workspace", "risk").stdout.strip()
    header = {"Gate-Workspace": "risk"}
    access = server.exchange(issuer.token(), headers=header).json()["access_token"]
    run_id = server.upload(make_run(), access)
    assert server.run_ids(token) == [run_id]
    assert run_id not in server.run_ids() + server.run_ids(server.access_token(issuer.token()))
    assert server.call("GET", f"/v1/runs/{run_id}").status_code == 404
    assert server.call("GET", "/v1/runs", headers=header).status_code == 403
    assert server.upload(make_run(run_id=run_id)) == run_id


def test_processes_share_only_the_database(new_database, issuer, tmp_path, make_run, agent):
    """They start together on an empty one, and take 100 uploads at once."""
    env = (new_database() or {"GATE_DATABASE_URL": f"sqlite:///{tmp_path}/shared.db"}) | trusting(
        issuer
    )
    with ExitStack() as stack:
        servers = [Server(tmp_path / name, **env).launch() for name in "abc"]
        for server in servers:
            stack.callback(server.kill)
        first, second, third = (server.wait() for server in servers)

        identity = issuer.token()
        token = first.access_token(identity)
        assert second.exchange(identity).json()["code"] == "token_spent"
        assert len({server.public_key for server in servers}) == 1

        runs = [make_run([result(n, prompt=f"{k}") for n in range(50)]) for k in range(100)]
        with ThreadPoolExecutor(100) as pool:
            ids = list(pool.map(lambda k: servers[k % 3].upload(runs[k], token), range(100)))
            release = lambda k: servers[k % 3].call("PUT", f"/v1/runs/{ids[k]}/release", token)  # noqa: E731
            places = [reply.json()["sequence"] for reply in pool.map(release, range(30))]
        assert sorted(third.run_ids(token, limit=500)) == sorted(ids)
        assert sorted(places) == list(range(1, 31))
        stored = third.sql("SELECT run_id, line FROM lines JOIN runs ON run = id")
        assert sorted(stored) == sorted((r.record.run_id, n) for r in runs for n in r.lines())
        assert not any("ERROR" in server.log for server in servers)


def test_a_configured_signing_key_stays_out_of_the_database(tmp_path):
    key = SigningKey.generate()
    with running(tmp_path, GATE_SIGNING_KEY=key.pem.decode()) as server:
        assert server.public_key == key.public.pem
        assert server.sql("SELECT name FROM secrets WHERE name = 'signing_key'") == []


def test_it_outlives_a_restart_of_postgresql(tmp_path):
    with (
        postgres() as cluster,
        running(tmp_path, GATE_DATABASE_URL=cluster.new_database()) as server,
    ):
        cluster.stop()
        assert server.call("GET", "/healthz", "").status_code == 503
        cluster.start()
        assert server.call("GET", "/healthz", "").status_code == 200


def test_a_connection_lost_while_lines_are_stored_is_a_503(cluster, tmp_path, make_run):
    with running(tmp_path, GATE_DATABASE_URL=cluster.new_database()) as server:
        server.sql(
            "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS"
            " 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END';"
            "CREATE TRIGGER hang_up BEFORE INSERT ON lines FOR EACH ROW EXECUTE FUNCTION hang_up()"
        )
        run = make_run()
        path = f"/v1/uploads/{run.record.run_id}"
        assert server.call("PUT", path, json=opening(run)).ok
        reply = server.call("PUT", f"{path}/results?offset=0", data=next(run.lines()))
        assert (reply.status_code, reply.json()["code"]) == (503, "database_unavailable")
        server.sql("DROP TRIGGER hang_up ON lines")
        assert server.lines(server.upload(run)) == list(run.lines())


def test_an_older_database_is_migrated_and_a_current_one_needs_no_alembic(tmp_path):
    server = Server(tmp_path, PYTHONPROFILEIMPORTTIME="1")
    (tmp_path / ".gate").mkdir()
    config = Config()
    config.set_main_option("script_location", "gate_action.server:migrations")
    with server.engine.begin() as config.attributes["connection"]:
        upgrade(config, "0001")
    assert "alembic" in server.gate("workspaces", "list").stderr
    assert "alembic" not in server.gate("workspaces", "list").stderr
    with server.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_of_a_newer_version_is_left_alone(tmp_path):
    server = Server(tmp_path)
    assert server.gate("workspaces", "create", "no good").code == 10
    server.sql("UPDATE alembic_version SET version_num = '9999'")
    started = server.gate("serve", "--port", "0")
    assert started.code == 20 and "Upgrade gate-action" in started.stderr


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("mysql://gate:hunter2secret@127.0.0.1/gate", 10),
        ("sqlite://", 10),
        ("sqlite:///gate.db?timeout=long", 20),
        ("postgres://gate:hunter2secret@127.0.0.1:{port}/gate", 20),
    ],
)
def test_a_bad_database_url_is_explained_without_its_password(project, url, code):
    started = project.gate("serve", env={"GATE_DATABASE_URL": url.format(port=free_port())})
    assert started.code == code
    assert "GATE_DATABASE_URL" in started.stderr and "hunter2" not in started.output


def test_a_port_in_use_is_explained(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        started = project.gate("serve", "--port", taken.getsockname()[1])
    assert started.code == 20 and "Choose another `--host` or `--port`" in started.stderr


@pytest.mark.parametrize("command", [["serve"], ["tokens", "list"], ["workspaces", "list"]])
def test_without_the_extra_it_says_how_to_install_it(command):
    program = "import sys; sys.modules['fastapi'] = None; from gate_action.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, *command], capture_output=True, text=True)
    assert done.returncode == 10 and "pip install '.[server]'" in done.stderr


@pytest.mark.parametrize("command", ["tokens revoke ci", "agents remove advisor"])
def test_a_command_in_the_wrong_folder_says_where_it_looked(project, command):
    done = project.gate(*command.split())
    assert (done.code, f"{project.path}/.gate/server.db" in done.stderr) == (10, True)


@pytest.mark.parametrize("command", ["tokens create", "tokens unpin", "agents remove"])
def test_a_name_that_is_not_utf8_is_refused(project, command):
    done = project.gate(*command.split(), "caf\udce9")
    assert (done.code, "not UTF-8" in done.stderr) == (10, True)
