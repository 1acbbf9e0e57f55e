"""`gate report`, at home and for a fork's run."""

import pytest

from tests.support.github import HEAD, PULL
from tests.support.http import Reply, serve
from tests.support.project import rows

FORK = "visitor/advisor"


@pytest.fixture
def fork_run(project, github, job):
    """The folder of a failing run whose job could post nothing."""
    environment = job(fork=True, GITHUB_TOKEN="")
    folder = project.setup(rows(1, 1)).run(env=environment).run_dir
    (project.path / "gate.yaml").unlink()
    return folder.rename(project.path / "downloaded")


@pytest.fixture
def second_workflow(github, job):
    def environment(commit=HEAD, pull_source=FORK, **variables):
        head = {"sha": HEAD, "ref": "topic", "repo": {"full_name": pull_source}}
        github.fail(f"GET .*/pulls/{PULL}$", Reply({"number": PULL, "head": head}))
        run = {"id": 100, "head_sha": commit, "head_branch": "topic", "pull_requests": []}
        event = {"workflow_run": run | {"head_repository": {"full_name": FORK}}}
        return job("workflow_run", event, GITHUB_SHA="d" * 40, **variables)

    return environment


def test_a_run_is_rendered_again_as_it_was(project):
    first = project.setup(rows(3, 1)).run()
    again = project.gate("report", first.json["candidate"]["run_id"], "--json")
    assert (again.code, again.json) == (1, first.json)
    assert project.gate("report", first.run_dir, "--output", "junit").stdout.count("<testcase") == 4


def test_a_forks_run_is_posted_and_never_uploaded(project, github, fork_run, second_workflow):
    with serve(lambda request: {}) as server:
        environment = second_workflow(GATE_API_URL=server.url, GATE_API_TOKEN="stored-token")
        assert project.gate("report", fork_run, env=environment).code == 1
    assert server.requests == []
    assert [(each["sha"], each["state"]) for each in github.statuses] == [(HEAD, "failure")]
    assert "Do not merge" in github.comments[0]["body"]


@pytest.mark.parametrize("event", [{"commit": "c" * 40}, {"pull_source": "other/advisor"}])
def test_a_folder_cannot_choose_its_change(project, github, fork_run, second_workflow, event):
    finished = project.gate("report", fork_run, env=second_workflow(**event))
    assert finished.code == 10
    assert "not what started this workflow" in finished.output
    assert github.comments == github.statuses == []


@pytest.mark.parametrize("name", ["run.json", "results.jsonl"])
def test_an_edited_folder_is_refused(project, github, fork_run, second_workflow, name):
    (fork_run / name).write_text((fork_run / name).read_text().replace("FAIL", "PASS"))
    finished = project.gate("report", fork_run, env=second_workflow())
    assert finished.code == 10
    assert "edited" in finished.output
    assert github.comments == github.statuses == []


def test_another_commits_run_is_not_posted_on_this_one(project, github, job, fork_run):
    environment = job(head="c" * 40)
    finished = project.gate("report", fork_run, "--json", env=environment)
    assert "other_commit" in [notice["code"] for notice in finished.json["notices"]]
    assert github.comments == github.statuses == []
