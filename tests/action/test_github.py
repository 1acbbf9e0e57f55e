"""The client against GitHub's paging, limits and faults."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.github.changes import compared_files, pull_request_files, read_file
from gate_action.github.client import GitHub, GitHubError
from gate_action.github.comment import post_comment
from gate_action.github.runner import set_outputs
from gate_action.github.status import post_skip_status, post_status
from gate_action.model.ci import CiContext
from tests.support.action import read_outputs
from tests.support.github import (
    BASE,
    BOT,
    FORBIDDEN,
    HEAD,
    NOT_FOUND,
    PULL,
    REPOSITORY,
    TOKEN,
    refusal,
)
from tests.support.http import Reply

NEWER = "c" * 40


@pytest.fixture
def client(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", github.url)

    def make(commit=HEAD, run="100", token=TOKEN):
        ci = CiContext("github_actions", REPOSITORY, PULL, commit=commit, workflow_run_id=run)
        return GitHub(token, ci)

    return make


def bodies(github):
    return [comment["body"].splitlines()[-1] for comment in github.comments]


def test_the_comment_is_found_on_a_later_page(client, github):
    for _ in range(230):
        github.add_comment("talk", "reviewer")
    post_comment(client(), "key", "first")
    post_comment(client(), "key", "second")
    assert bodies(github)[230:] == ["second"]


def test_a_pasted_marker_is_not_ours(client, github):
    post_comment(client(), "key", "theirs")
    github.comments[0]["user"] = {"login": "visitor"}
    post_comment(client(), "key", "first")
    post_comment(client(), "key", "second")
    assert bodies(github) == ["theirs", "second"]


@pytest.mark.parametrize(
    ("login", "graphql"), [("release-app[bot]", True), ("maintainer", True), ("maintainer", False)]
)
def test_another_token_edits_its_own_comment(client, github, login, graphql):
    github.logins["own"] = login
    if not graphql:
        github.fail("/graphql", NOT_FOUND)
    post_comment(client(token="own"), "key", "first")
    post_comment(client(token="own"), "key", "second")
    assert bodies(github) == ["second"]


@pytest.mark.parametrize("pull_readable", [True, False])
def test_an_older_commit_leaves_a_newer_ones_comment(client, github, pull_readable):
    if not pull_readable:
        github.fail(f"/pulls/{PULL}$", NOT_FOUND)
    post_comment(client(), "key", "old")
    github.head = NEWER
    post_comment(client(NEWER, run="101"), "key", "new")
    assert post_comment(client(), "key", "old again") is None
    assert bodies(github) == ["new"]


def test_a_post_that_failed_but_was_stored_is_not_repeated(client, github):
    github.fail("POST .*/comments", refusal(502, "Bad Gateway"), times=1, stored=True)
    assert post_comment(client(), "key", "once")
    assert bodies(github) == ["once"] and github.comments[0]["user"]["login"] == BOT


@pytest.mark.parametrize("status", [403, 429])
def test_a_short_rate_limit_is_waited_out(client, github, status):
    github.fail("/statuses/", refusal(status, "Slow down", retry_after=0), times=2)
    post_status(client(), "gate", "success", "fine")
    assert github.states == ["success"]


SPENT = {"x_ratelimit_remaining": 0, "x_ratelimit_reset": int(time.time()) + 36_000}


@pytest.mark.parametrize(
    ("reply", "requests", "advice"),
    [
        (refusal(429, "Slow down", retry_after=3600), 1, "again later"),
        (refusal(403, "API rate limit exceeded for installation", **SPENT), 1, "again later"),
        (refusal(503, "Unavailable"), 3, "again later"),
        (refusal(401, "Bad credentials"), 1, "valid token"),
        (FORBIDDEN, 1, "`statuses: write`"),
        (Reply("<html>Forbidden</html>", 403), 1, "`statuses: write`"),
        (Reply("{cut off", 201), 1, "GITHUB_API_URL"),
    ],
)
def test_faults_end_soon_with_advice(client, github, reply, requests, advice):
    github.fail("/statuses/", reply)
    with pytest.raises(GitHubError, match=advice):
        post_status(client(), "gate", "success", "fine")
    assert len(github.requests) == requests


def test_any_text_makes_a_status_that_github_accepts(client, github):
    connection = client()

    @given(st.text(min_size=1), st.text(), st.integers(0, 200))
    def check(context, description, padding):
        post_status(connection, context, "failure", "🚀" * padding + description)

    check()
    assert len(github.statuses) == len(github.requests) > 1


@pytest.mark.parametrize("state", ["pending", "failure", "success"])
def test_a_skip_replaces_no_status_however_deep(client, github, state):
    post_status(client(), "Gate/Advisor", state, "earlier")
    github.statuses += [{"sha": HEAD, "context": "other", "state": "success"}] * 150
    assert not post_skip_status(client(), "gate/advisor", "skipped")
    assert post_skip_status(client(NEWER), "gate/advisor", "skipped")


def test_changed_files_are_paged_and_a_full_list_is_unknown(client, github):
    github.changed = [f"file-{n}" for n in range(298)] + [("old", "new")]
    expected = {*github.changed[:-1], "old", "new"}
    assert set(pull_request_files(client())) == expected
    assert set(compared_files(client(), BASE, HEAD, pushed=True)) == expected
    github.changed = [f"file-{n}" for n in range(3001)]
    with pytest.raises(GitHubError, match="3,000"):
        pull_request_files(client())
    with pytest.raises(GitHubError, match="300"):
        compared_files(client(), BASE, HEAD, pushed=True)


@pytest.mark.parametrize("size", [0, 10, 2**20])
def test_base_files_arrive_byte_for_byte(client, github, size):
    path = "data/menú #1?.csv"
    github.base_files[path] = data = b"\xff\xfe\r\n" * size
    assert read_file(client(), BASE, path) == data
    assert read_file(client(), BASE, "absent") is None


def test_an_output_cannot_set_another(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    outputs = {"passed": "false", "result-file": "a\npassed=true\nEOF"}
    set_outputs(outputs)
    assert read_outputs(tmp_path / "output") == outputs
