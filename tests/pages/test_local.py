"""`gate serve` in a project."""

import shutil

from tests.support.pages import Reader
from tests.support.project import rows
from tests.support.server import running, sealed_run, trusting


def follow_link(server):
    reader, link = Reader(server), server.process.stdout.readline().split()[-1]
    assert reader.call("GET", link.removeprefix(server.url)).headers["Location"] == "/"
    return reader, link


def local_run(project, run_id, *args, **changes):
    runs = project.path / ".gate/runs"
    runs.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(runs / run_id, ignore_errors=True)
    return sealed_run(project.path, *args, run_id=run_id, **changes).path.rename(runs / run_id)


def test_the_link_shows_the_projects_runs_as_they_come_and_go(project, new_database, issuer):
    first = project.setup(rows(1, 1)).run("--ci-branch", "main").json["candidate"]["run_id"]
    with running(project.path, **new_database(), **trusting(issuer)) as server:
        reader, link = follow_link(server)
        assert reader.run_ids() == [first]
        assert "Unsigned." in reader.open(f"/runs/{first}").text
        second = project.setup(rows(2)).run("--ci-branch", "main").json["candidate"]["run_id"]
        assert "Passed in 1 of its last 2" in reader.open(f"/runs/{second}/case", id="case-1").text

        # Nobody uploaded them, so they are not the API's, nor another repository's.
        assert server.run_ids() == []
        asked = {"agent": "advisor", "suite": "release"}
        assert server.call("GET", "/v1/baseline", params=asked).status_code == 404
        assert server.sql("SELECT id FROM alerts") == []
        assert Reader(server).sign_in(server.access_token(issuer.token())).run_ids() == []
        assert Reader(server).sign_in().run_ids() == [second, first]

        assert project.gate("resume", second, env=server.client_env).code == 0
        assert (server.run_ids(), reader.run_ids()) == ([second], [second, first])
        assert server.get("/v1/baseline", **asked)
        shutil.rmtree(project.path / ".gate/runs")
        assert reader.run_ids() == [second]

        assert link.partition("=")[2] not in server.log
        server.kill()
        server.start()
        assert reader.run_ids() == [second]
        assert Reader(server).call("GET", link.removeprefix(server.url)).status_code == 401


def test_a_run_that_cannot_be_trusted_is_named_and_not_shown(project):
    local_run(project, "whole")
    results = local_run(project, "edited") / "results.jsonl"
    results.write_text(results.read_text().replace("Question", "Answer"))
    (local_run(project, "cut") / "run.json").write_text("{")
    (local_run(project, "unsealed") / "envelope.json").unlink()
    (local_run(project, "unfinished") / "run.json").unlink()
    project.write(".gate/runs/.DS_Store", "")
    with running(project.path) as server:
        reader, _ = follow_link(server)
        assert reader.run_ids() == ["whole"]
        text = reader.open("/").text
        assert "3 local runs cannot be shown" in text
        assert "edited: its results are not those that were sealed" in text

        local_run(project, "edited")
        local_run(project, "whole", agent_version="9.9")
        assert reader.run_ids() == ["whole", "edited"]
        text = reader.open("/").text
        assert "2 local runs cannot be shown" in text and "advisor 9.9" in text
