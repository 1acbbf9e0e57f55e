"""Listing runs and cases, finding baselines, and the release record."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import convert

from gate_action.evidence.keys import PublicKey
from gate_action.evidence.releases import Release, chain_faults
from gate_action.model.ci import CiContext
from gate_action.model.errors import Exit, Problem, ServiceError
from gate_action.remote.client import NotFound
from gate_action.remote.releases import promote, release_chain
from gate_action.remote.runs import last_green_run, locked_run
from tests.support.issuer import PULL_REQUEST
from tests.support.server import result

MAIN = CiContext(repository="acme/service", branch="main", ref="refs/heads/main", event="push")
GITLAB = {
    "repository": None,
    "event_name": None,
    "project_path": "group/project",
    "namespace_id": "65",
    "ref": "main",
    "ref_path": "refs/heads/main",
    "pipeline_source": "push",
}


def test_runs_are_listed_newest_first_in_pages(server, make_run, agent):
    ids = [server.upload(make_run()) for _ in range(5)]
    late = server.upload(make_run(finished_at=datetime.now(UTC) - timedelta(days=1)))
    seen, offset = [], 0
    while offset is not None:
        page = server.get("/v1/runs", agent_id=agent, limit=2, offset=offset)
        seen.append([run["run_id"] for run in page["runs"]])
        offset = page["next_offset"]
    assert seen == [[ids[4], ids[3]], [ids[2], ids[1]], [ids[0], late]]


def test_each_filter_narrows_the_list(server, make_run, agent):
    server.upload(make_run(ci=MAIN))
    ci = CiContext(repository="acme/x", branch="topic", pull_request=3, commit="abc")
    wanted = server.upload(
        make_run([result(0, "FAIL")], ci=ci, suite="nightly", environment="prod")
    )
    filters = {
        "status": "FAIL",
        "gate_verdict": "fail",
        "suite": "nightly",
        "environment": "prod",
        "repository": "acme/x",
        "branch": "topic",
        "pull_request": 3,
        "commit": "abc",
    }
    for name, value in filters.items():
        assert server.run_ids(agent_id=agent, **{name: value}) == [wanted], name
    assert server.run_ids(agent_id="' OR 1=1 --\0") == []
    assert server.call("GET", "/v1/runs", params={"pull_request": 10**30}).status_code == 422


def test_cases_come_failures_first_filtered_and_paged(server, make_run):
    results = [
        result(0),
        result(1, "INCOMPLETE"),
        result(2, prompt="Is 100% of the FEE due?"),
        result(3, "FAIL", kind="scenario"),
        result(4, "FAIL"),
    ]
    path = f"/v1/runs/{server.upload(make_run(results))}/cases"

    def numbers(**query):
        return [case["line"] - 1 for case in server.get(path, **query)["cases"]]

    assert numbers() == [3, 4, 1, 0, 2]
    assert numbers(offset=1, limit=2) == [4, 1]
    assert numbers(verdict="PASS") == [0, 2]
    assert numbers(kind="scenario") == [3]
    assert numbers(check="ExactMatchEvaluator") == [3, 4, 1]
    assert numbers(check="ExactMatch") == []
    assert numbers(search="fee") == numbers(search="%") == [2]


def test_a_cases_history_is_its_own_agents(server, make_run):
    first = server.upload(make_run([result(0), result(1)]))
    server.upload(make_run([result(1, "FAIL")], agent_id="another"))
    server.upload(make_run([result(0)]))
    last = server.upload(make_run([result(1, "FAIL")]))
    detail = server.get(f"/v1/runs/{first}/case", id="case-1")
    assert detail["case"]["verdict"] == "PASS"
    history = [(past["run"]["run_id"], past["verdict"]) for past in detail["history"]]
    assert history == [(last, "FAIL"), (first, "PASS")]
    assert server.call("GET", f"/v1/runs/{last}/case?id=case-0").status_code == 404


def test_the_baseline_is_the_branchs_last_whole_green_run(server, issuer, make_run, agent):
    token = server.access_token(issuer.token())
    client = server.client(token)
    assert last_green_run(client, agent, "release") is None
    server.upload(make_run(finished_at=datetime.now(UTC) + timedelta(days=9)), token)
    green = make_run([result(n) for n in range(6000)], [result(0, trial=2)])
    server.upload(green, token)
    for unfit in (
        make_run([result(0, "FAIL")]),
        make_run(partial="selection"),
        make_run(problem=Problem(Exit.AGENT_DOWN, "agent_unavailable", "down")),
        make_run(suite="nightly"),
        make_run(agent_id="another"),
        make_run(ci=CiContext(pull_request=7)),
    ):
        server.upload(unfit, token)
    topic = server.upload(make_run(ci=MAIN), server.access_token(issuer.token(ref="refs/heads/x")))
    server.upload(make_run(ci=MAIN), server.access_token(issuer.token(repository="acme/other")))

    found = last_green_run(client, agent, "release", repository="acme/other")
    assert found.record == green.record
    assert list(found.results()) == list(green.results())
    assert list(found.reruns()) == list(green.reruns())
    assert last_green_run(client, agent, "release", "x").record.run_id == topic
    assert last_green_run(client, agent, "") is None
    assert (
        last_green_run(server.client(), agent, "release", "main", "ACME/service").record
        == green.record
    )


@pytest.mark.parametrize(
    "claims",
    [
        PULL_REQUEST,
        {**PULL_REQUEST, "head_ref": "main"},
        {"event_name": "pull_request_target"},
        {"event_name": "workflow_run"},
        {"event_name": "issue_comment"},
        {"event_name": "merge_group", "ref": "refs/heads/gh-readonly-queue/main/pr-7-abc"},
        {"ref": "refs/heads/gh-readonly-queue/main/pr-7-abc"},
        {"ref": "refs/pull/7/merge"},
        {"ref": None},
        {**GITLAB, "pipeline_source": "merge_request_event"},
    ],
    ids=str,
)
def test_unmerged_code_is_no_baseline_or_release_whatever_it_says(
    server, issuer, other, make_run, agent, claims
):
    token = server.access_token((other if "project_path" in claims else issuer).token(**claims))
    run_id = server.upload(make_run(ci=MAIN), token)
    for client in (server.client(token), server.client()):
        assert last_green_run(client, agent, "release", "main") is None
        with pytest.raises(NotFound, match="pull request's or merge queue's"):
            locked_run(client, run_id, agent)
        with pytest.raises(ServiceError, match="cannot be a release"):
            promote(client, run_id)


@pytest.mark.parametrize(
    ("claims", "branch"),
    [
        ({"event_name": "schedule"}, "main"),
        ({"event_name": "release", "ref": "refs/tags/v1"}, ""),
        ({**GITLAB, "pipeline_id": "4711"}, "main"),
        ({**GITLAB, "pipeline_source": None}, "main"),
    ],
)
def test_merged_code_can_be_both(server, issuer, other, make_run, agent, claims, branch):
    token = server.access_token((other if "project_path" in claims else issuer).token(**claims))
    run_id = server.upload(make_run(), token)
    assert server.get("/v1/runs", agent_id=agent)["runs"][0]["branch"] == branch
    assert locked_run(server.client(token), run_id, agent).record.run_id == run_id
    assert promote(server.client(token), run_id)["sequence"] == 1


def test_a_locked_baseline_says_why_it_cannot_serve(server, make_run, agent):
    for run_id, why in {
        "no/such run": "there is no run `no/such run`",
        server.upload(make_run([result(0, "FAIL")])): "did not pass",
        server.upload(make_run(partial="replay")): "partial",
        server.upload(make_run(agent_id="another")): "of agent `another`",
    }.items():
        with pytest.raises(NotFound, match=why):
            locked_run(server.client(), run_id, agent)


def test_a_pull_requests_job_cannot_promote_an_older_run(server, issuer, make_run):
    run_id = server.upload(make_run(), server.access_token(issuer.token()))
    with pytest.raises(ServiceError, match="job may not promote"):
        promote(server.client(server.access_token(issuer.token(**PULL_REQUEST))), run_id)


def test_a_failed_or_partial_run_is_no_release(server, make_run):
    for run in (make_run([result(0, "FAIL")]), make_run(partial="shard 1/2")):
        with pytest.raises(ServiceError, match="cannot be a release"):
            promote(server.client(), server.upload(run))


def test_concurrent_promotions_never_fork_the_chain(server, make_run):
    ids = [server.upload(make_run()) for _ in range(12)]
    with ThreadPoolExecutor(24) as pool:
        entries = list(pool.map(lambda run_id: promote(server.client(), run_id), ids * 2))
    assert entries[:12] == entries[12:]
    chain = convert(release_chain(server.client(), ids[0]), list[Release])
    assert sorted(release.run_id for release in chain) == sorted(ids)
    assert chain_faults(chain) == []
    key = PublicKey.from_pem(server.public_key)
    assert all(release.signed_by(key) for release in chain)


def test_a_repository_cannot_add_to_anothers_chain(server, issuer, make_run):
    for repository in ("acme/service", "acme/other"):
        token = server.access_token(issuer.token(repository=repository))
        assert promote(server.client(token), server.upload(make_run(), token))["sequence"] == 1
