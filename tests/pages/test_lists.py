"""Filtering and paging runs and cases, on both databases."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec import structs

from gate_action.model.ci import CiContext
from gate_action.model.decision import Note
from gate_action.model.errors import Exit, Problem
from tests.support import outcomes
from tests.support.issuer import COMMIT, PULL_REQUEST
from tests.support.pages import Document
from tests.support.server import result


def case_ids(document):
    return [link.partition("?id=")[2] for link in document.links("/case?")]


def test_runs_are_filtered_as_the_form_sends_it(server, reader, make_run, agent):
    pull = CiContext(repository="acme/app", branch="topic", pull_request=7, commit="abcdef123")
    failing = server.upload(make_run([result(0, "FAIL"), result(1, "SKIP")], ci=pull))
    staged = server.upload(make_run(environment="staging"))
    blank = dict.fromkeys(("status", "environment", "branch", "pull_request"), "")

    def found(**query):
        return reader.run_ids(**{**blank, "agent_id": agent, **query})

    assert found() == [staged, failing]
    assert found(status="FAIL") == found(branch=" topic ") == found(pull_request="#7") == [failing]
    assert (found(commit="ABCDEF1"), found(commit="%"), found(commit="\0")) == ([failing], [], [])
    assert found(environment="staging") == [staged]
    assert found(status="UNGRADED") == found(branch="%") == found(branch="\0") == []
    text = reader.open("/", agent_id=agent).text
    assert "env ci #7 topicacme/app abcdef1 0 passed 1 failed 1 skipped" in text


def test_paging_keeps_the_filter_and_plots_leave_partial_runs_out(server, reader, make_run, agent):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    ids = [
        server.upload(
            make_run(finished_at=start + timedelta(hours=n), partial="replay" if n else None)
        )
        for n in range(51)
    ]
    first = reader.open("/", agent_id=agent)
    [following] = first.links(rel="next")
    second = reader.open(following)
    assert first.links("/runs/") + second.links("/runs/") == [f"/runs/{n}" for n in ids[::-1]]
    assert (second.links(rel="next"), first.links(rel="prev")) == ([], [])
    assert "1 whole run since 1 Jan 2026" in first.text


def test_the_list_and_the_run_agree_about_a_pass_that_blocks(server, reader, make_run, tmp_path):
    results = outcomes.passing(2)
    warned = outcomes.outcome(
        tmp_path,
        results,
        outcomes.baseline(results),
        [Note("slow", "It is slower.")],
        fail_on="warning",
    ).run.record.decision
    late = Problem(Exit.TIMED_OUT, "timed_out", "the run timed out.", "Allow it longer.")
    for label, changes in {"BLOCKED": {"decision": warned}, "ERROR": {"problem": late}}.items():
        run_id = server.upload(make_run(environment=label.lower(), **changes))
        listed = reader.open("/", environment=label.lower()).text
        assert label in listed and ("It is slower." in listed) == (label == "BLOCKED")
        assert reader.open(f"/runs/{run_id}").text.startswith(label)
        assert run_id in reader.run_ids(status=label)
        assert run_id not in reader.run_ids(status="PASS")


def test_cases_come_failures_first_filtered_and_paged(server, reader, make_run):
    results = [result(n) for n in range(60)]
    results[55] = result(55, "FAIL", expected="0.90%", output="1.10%", kind="regression")
    results[30] = result(30, "INCOMPLETE")
    path = f"/runs/{server.upload(make_run(results))}"
    first = reader.open(path)
    shown = case_ids(first) + case_ids(reader.open(first.links(rel="next")[0]))
    assert shown[:3] == ["case-55", "case-30", "case-0"] and len(set(shown)) == len(shown) == 60
    assert "ExactMatchcompared 0.90% 1.10%" in first.text
    assert "Countersigned by the server" in first.text

    def found(**query):
        return case_ids(reader.open(path, **query))

    assert found(verdict="FAIL", search="") == found(kind="regression") == ["case-55"]
    assert found(check="ExactMatchEvaluator") == ["case-55", "case-30"]
    assert found(search="QUESTION 41?") == ["case-41"]
    assert found(search="%") == found(page=9) == []


def test_what_broke_is_not_buried_under_old_failures(server, reader, tmp_path, agent):
    results = [outcomes.result(f"c{n}", "wrong") for n in range(61)]
    against = outcomes.baseline(results, {f"c{n}": (1,) for n in range(60)})
    run = outcomes.outcome(tmp_path, results, against, agent=agent).run
    path = f"/runs/{server.upload(run)}"
    page = reader.open(path)
    assert case_ids(page)[:2] == ["c60", "c0"]
    assert "c60 newly failing" in page.text and "c0 also fails on main" in page.text
    assert "1 broke, 0 fixed" in page.text
    assert case_ids(reader.open(page.links("newly-failing")[0])) == ["c60"]


def test_a_case_of_any_name_has_a_page_and_a_history(server, reader, make_run):
    named = [structs.replace(result(0), id=name) for name in ("..", "a/b?c#d&e=%20 +", "é\n\0")]
    earlier = server.upload(make_run([structs.replace(each, verdict="FAIL") for each in named]))
    links = reader.open(f"/runs/{server.upload(make_run(named))}").links("/case?")
    assert len(links) == 3
    for link in links:
        page = reader.open(link)
        assert "Passed in 1 of its last 2 runs" in page.text and "Replay" not in page.text
        assert reader.open(page.links(earlier)[0]).text.startswith("FAIL")


@pytest.mark.parametrize(
    "path", ["/?page=0", "/?page=1e99", "/?status=GREEN", "/?pull_request=x", "/runs/x/case"]
)
def test_a_bad_address_gets_a_page_that_names_the_part_at_fault(site, path):
    reply = site.call("GET", path)
    part = path.partition("?")[2].partition("=")[0] or "id"
    assert reply.status_code == 422 and f"{part}: " in Document(reply.text).text


def test_a_runs_page_gives_its_verified_origin_not_its_own_account(
    server, reader, issuer, make_run
):
    told = CiContext(
        repository="acme/other",
        branch="trunk",
        ref="refs/heads/trunk",
        commit="d" * 40,
        pull_request=7,
    )
    token = server.access_token(issuer.token(**PULL_REQUEST))
    text = reader.open(f"/runs/{server.upload(make_run(ci=told), token)}").text
    assert all(fact in text for fact in ("pull request #7", "refs/pull/7/merge", COMMIT))
    assert not any(claim in text for claim in ("acme/other", "trunk", "ddddddd"))
