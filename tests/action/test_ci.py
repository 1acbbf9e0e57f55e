import pytest

from gate_action.pipeline.ci import checked_out, ci_context
from tests.support.action import github_environment
from tests.support.github import BASE, HEAD, PULL, pull_request_event


def test_a_pull_request_is_its_head_and_not_the_test_merge(tmp_path, github):
    event = pull_request_event(labels=["bug"], fork=True)
    ci = ci_context(github_environment(tmp_path, github, event=event))
    assert (ci.pull_request, ci.commit, ci.base_commit, ci.branch) == (PULL, HEAD, BASE, "topic")
    assert (ci.labels, ci.fork, ci.on_default_branch) == (("bug",), True, False)
    assert ci.workflow_run_url == "https://github.com/acme/advisor/actions/runs/100"


@pytest.mark.parametrize(("ref", "default"), [("refs/heads/main", True), ("refs/tags/main", False)])
def test_only_the_branch_is_the_default_branch(tmp_path, github, ref, default):
    ci = ci_context(github_environment(tmp_path, github, "push", GITHUB_REF=ref))
    assert ci.on_default_branch is default


def test_a_pull_request_without_its_payload_is_still_one(tmp_path, github):
    ci = ci_context(github_environment(tmp_path, github, GITHUB_EVENT_PATH=str(tmp_path / "none")))
    assert (ci.pull_request, ci.base_branch, ci.is_proposal) == (PULL, "main", True)


def test_gitlab():
    request = {"IID": "12", "SOURCE_BRANCH_NAME": "main", "LABELS": "a,b", "DIFF_BASE_SHA": BASE}
    variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}
    ci = ci_context(
        {"GITLAB_CI": "true", "CI_COMMIT_SHA": HEAD, "CI_DEFAULT_BRANCH": "main", **variables}
    )
    assert (ci.provider, ci.pull_request, ci.commit, ci.base_commit) == ("gitlab", 12, HEAD, BASE)
    assert (ci.labels, ci.on_default_branch) == (("a", "b"), False)


def test_azure():
    request = {"PULLREQUESTID": "3", "SOURCECOMMITID": HEAD, "TARGETBRANCH": "refs/heads/main"}
    variables = {f"SYSTEM_PULLREQUEST_{name}": value for name, value in request.items()}
    ci = ci_context({"TF_BUILD": "True", "BUILD_SOURCEVERSION": BASE, **variables})
    assert (ci.pull_request, ci.commit, ci.base_branch) == (3, HEAD, "main")


def test_the_local_commit_agrees_with_git(project, tmp_path):
    assert checked_out(project.path) == ("", "")
    commit = project.commit()
    assert checked_out(project.path / "deep") == ("refs/heads/main", commit)
    project.git("worktree", "add", "-q", "-b", "topic", str(tmp_path / "tree"))
    project.git("pack-refs", "--all")
    assert checked_out(tmp_path / "tree") == ("refs/heads/topic", commit)
    project.git("switch", "-q", "--detach")
    assert checked_out(project.path) == ("", commit)
