"""The real `gate serve`, as a process of its own, and runs to send to it."""

import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from uuid import uuid4

import requests
from msgspec import structs
from sqlalchemy import NullPool, create_engine, text

from gate_action.evidence.folder import RERUNS
from gate_action.evidence.writer import RunWriter
from gate_action.model.decision import Counts, Decision
from gate_action.model.errors import Exit
from gate_action.model.result import Check, Result
from gate_action.model.run import Digests, Run
from gate_action.remote.client import Client
from gate_action.remote.protocol import WORKSPACE_HEADER
from gate_action.remote.settings import Settings
from gate_action.remote.upload import upload_run
from tests.support.http import Reply, serve
from tests.support.issuer import AUDIENCE
from tests.support.project import GATE, Project, clean_environment

SOON = {"Retry-After": "0.01"}  # Spares a test the client's seconds of backoff.


class Server:
    """Works in `folder`, on SQLite unless `env` has GATE_DATABASE_URL."""

    def __init__(self, folder, **env):
        self.project, self.env, self.url, self.process = Project(folder), env, None, None
        self._log = self.project.path / f"server-{uuid4().hex}.log"

    def launch(self):
        """A restart takes the same port again."""
        port = self.url.rpartition(":")[2] if self.url else "0"
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [GATE, "serve", "--port", port],
                cwd=self.project.path,
                env=clean_environment(**self.env),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        return self

    def wait(self):
        line = self.process.stdout.readline()
        assert line.startswith("Serving on "), self.log
        self.url = line.split()[2]
        return self

    def start(self):
        return self.launch().wait()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    @property
    def log(self):
        return self._log.read_text()

    def gate(self, *args):
        """A command run beside the server."""
        return self.project.gate(*args, env=self.env)

    @cached_property
    def token(self):
        return self.gate("tokens", "create", "--json").json["token"]

    @property
    def client_env(self):
        return {"GATE_API_URL": self.url, "GATE_API_TOKEN": self.token}

    def call(self, method, path, token=None, headers=(), **options):
        """With the default workspace's API token, unless `token` is another, or "" for none."""
        token = self.token if token is None else token
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        return requests.request(method, self.url + path, headers=headers, timeout=120, **options)

    def get(self, path, token=None, **query):
        reply = self.call("GET", path, token, params=query)
        assert reply.ok, reply.text
        return reply.json()

    @property
    def public_key(self):
        return self.call("GET", "/v1/public-key").content

    def run_ids(self, token=None, **query):
        return [run["run_id"] for run in self.get("/v1/runs", token, **query)["runs"]]

    def exchange(self, identity, **options):
        return self.call("POST", "/v1/auth/oidc/exchange", "", json={"token": identity}, **options)

    def access_token(self, identity):
        reply = self.exchange(identity)
        assert reply.ok, reply.text
        return reply.json()["access_token"]

    def client(self, token=None):
        return Client(Settings(self.url, AUDIENCE, token=token or self.token))

    def upload(self, run, token=None):
        upload_run(self.client(token), run)
        return run.record.run_id

    def lines(self, run_id, part="results"):
        """Every stored line, through the API."""
        lines, path = [], f"/v1/runs/{run_id}/{part}.jsonl"
        while True:
            reply = self.call("GET", path, params={"offset": len(lines)})
            assert reply.ok, reply.text
            if not reply.content:
                return lines
            lines += reply.content.split(b"\n")[:-1]

    @property
    def engine(self):
        own = f"sqlite:///{self.project.path}/.gate/server.db"
        url = self.env.get("GATE_DATABASE_URL", own).replace("postgresql:", "postgresql+psycopg:")
        return create_engine(url, poolclass=NullPool)

    def sql(self, statement, **values):
        """For what the API cannot do: let time pass, or look at what is stored."""
        with self.engine.begin() as connection:
            result = connection.execute(text(statement), values)
            return result.all() if result.returns_rows else None


@contextmanager
def running(folder, **env):
    server = Server(folder, **env).launch()
    try:
        yield server.wait()
    finally:
        server.kill()
    assert "Traceback" not in server.log, server.log


def trusting(issuer, allowed="acme/*"):
    """The server's settings for a fake GitHub issuer."""
    return {
        "GATE_GITHUB_OIDC_ISSUER": issuer.url,
        "GATE_GITHUB_OIDC_AUDIENCE": AUDIENCE,
        "GATE_CI_OIDC_ALLOWED_REPOSITORIES": allowed,
    }


def result(number, verdict="PASS", **changes):
    status = verdict if verdict in ("PASS", "FAIL") else "UNAVAILABLE"
    check = Check("ExactMatchEvaluator", True, status, None, "compared")
    made = Result(
        f"case-{number}",
        verdict,
        [check],
        "0" * 16,
        "1" * 16,
        "golden.jsonl",
        number + 1,
        f"Question {number}?",
    )
    return structs.replace(made, **changes)


def sealed_run(parent, results=None, reruns=(), dataset=None, counts=None, **changes):
    """A run folder as the gate writes it, without the cost of a process for each."""
    results = [result(0), result(1)] if results is None else results
    verdicts = [each.verdict for each in results]
    tally = map(verdicts.count, ("PASS", "FAIL", "INCOMPLETE", "SKIP", "UNGRADED"))
    failed = "FAIL" in verdicts
    decision = Decision(
        status="FAIL" if failed else "PASS",
        gate_verdict="fail" if failed else "pass",
        exit_code=Exit.FAILED if failed else Exit.PASSED,
        reason_code="pass_rate_below_floor" if failed else "passed",
        reason="",
        counts=counts or Counts(len(results), *tally),
    )
    now = datetime.now(UTC)
    run = Run(
        gate_version="0",
        run_id=uuid4().hex,
        started_at=now,
        finished_at=now,
        agent_id="advisor",
        agent_kind="recorded",
        suite="release",
        manifest_path="gate.yaml",
        digests=Digests("a" * 64, "b" * 64, dataset),
        decision=decision,
    )
    folder = parent / uuid4().hex
    folder.mkdir()
    writer = RunWriter(folder)
    writer.write(results)
    if reruns:
        writer.write(reruns, RERUNS)
    return writer.seal(structs.replace(run, **changes), None)


def opening(run):
    """The body that opens an upload."""
    return {
        "record": run.record_bytes.decode(),
        "envelope": (run.path / "envelope.json").read_text(),
    }


@contextmanager
def proxy_to(server, meddle):
    """Passes requests on, except where `meddle(request, forward)` gives an answer of its own."""

    def respond(request):
        def forward():
            names = ("Authorization", "Content-Type", WORKSPACE_HEADER)
            headers = {name: request.headers[name] for name in names if name in request.headers}
            try:
                reply = server.call(
                    request.method,
                    request.path,
                    "",
                    headers,
                    params=request.query,
                    data=request.body,
                )
            except requests.RequestException:
                return Reply(status=502, headers=SOON)
            return Reply(reply.content, reply.status_code)

        return meddle(request, forward) or forward()

    with serve(respond) as proxy:
        yield proxy
