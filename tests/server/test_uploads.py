"""The upload protocol, step by step."""

import json
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from gate_action.evidence.keys import PublicKey
from gate_action.evidence.verify import verify
from gate_action.model.ci import CiContext
from gate_action.model.decision import Counts
from gate_action.model.errors import ServiceError
from gate_action.remote import releases
from gate_action.remote.protocol import MAX_BATCH_LINES, join_lines
from gate_action.remote.upload import upload_run
from tests.support.issuer import COMMIT, PULL_REQUEST
from tests.support.server import opening, result


class Steps:
    def __init__(self, server, run, token=None):
        self.run, self.lines = run, list(run.lines())
        self.call = lambda method, step="", **options: server.call(
            method, f"/v1/uploads/{run.record.run_id}{step}", token, **options
        )

    def open(self, **changes):
        return self.call("PUT", json=opening(self.run) | changes)

    def send(self, start, stop=None, lines=None):
        body = join_lines(self.lines[start:stop] if lines is None else lines)
        return self.call("PUT", "/results", params={"offset": start}, data=body)

    def complete(self):
        return self.call("POST", "/complete")


@pytest.fixture
def upload(server, make_run):
    steps = Steps(server, make_run([result(n) for n in range(6)]))
    assert steps.open().json() == {"results": 0, "reruns": 0}
    return steps


def code(reply):
    return reply.status_code, reply.json()["code"]


def test_a_run_comes_back_byte_for_byte(server, make_run):
    odd = "nul \0, line ends \r\n\u2028, 日本語 🎉, %_'\""
    results = [result(n, id=f"{odd}{n}", prompt=odd) for n in range(MAX_BATCH_LINES + 3)]
    run = make_run(results, [result(0, trial=2)], agent_version=odd)
    run_id = server.upload(run)
    assert server.lines(run_id) == list(run.lines())
    assert server.lines(run_id, "reruns") == list(run.lines("reruns.jsonl"))
    assert server.get(f"/v1/runs/{run_id}")["record"].encode() == run.record_bytes
    assert server.get(f"/v1/runs/{run_id}/case", id=f"{odd}7")["case"]["line"] == 8


def test_a_run_of_no_cases_is_kept(server, make_run):
    assert server.lines(server.upload(make_run([]))) == []


def test_an_upload_is_invisible_until_it_is_complete(server, upload, agent):
    run_id = upload.run.record.run_id
    assert upload.send(0, 4).ok
    assert code(upload.complete()) == (409, "lines_missing")
    assert upload.send(4).ok
    assert server.run_ids(agent_id=agent) == []
    for path in ("", "/results.jsonl", "/cases", "/releases"):
        assert server.call("GET", f"/v1/runs/{run_id}{path}").status_code == 404
    assert server.call("PUT", f"/v1/runs/{run_id}/release").status_code == 404
    assert upload.complete().ok
    assert server.run_ids(agent_id=agent) == [run_id]


def test_every_step_can_be_repeated_and_batches_may_overlap(server, upload):
    for start, stop in [(0, 2), (0, 2), (1, 4), (0, 1), (4, 4)]:
        assert upload.send(start, stop).ok
    assert code(upload.send(5)) == (409, "lines_missing")
    assert upload.open().json()["results"] == 4
    assert upload.send(2).ok
    receipt = upload.complete().json()
    assert upload.send(0).ok
    assert upload.complete().json() == receipt
    assert server.lines(upload.run.record.run_id) == upload.lines


def test_racing_uploads_of_one_run_store_it_once(server, make_run, agent):
    run, server.token = make_run([result(n) for n in range(300)]), server.token
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(server.upload, [run] * 8))
    assert server.run_ids(agent_id=agent) == [run.record.run_id]
    assert server.lines(run.record.run_id) == list(run.lines())


@pytest.mark.parametrize(
    "alter",
    [
        lambda lines: [lines[0].replace(b"Question", b"Edited"), *lines[1:]],
        lambda lines: lines[::-1],
        lambda lines: [lines[1], *lines[1:]],
    ],
    ids=["edited", "reordered", "repeated"],
)
def test_lines_that_were_not_sealed_are_discarded(server, upload, agent, alter):
    assert upload.send(0, lines=alter(upload.lines)).ok
    assert code(upload.complete()) == (422, "run_altered")
    assert server.run_ids(agent_id=agent) == []
    assert server.lines(server.upload(upload.run)) == upload.lines


def test_reruns_are_checked_too(server, make_run):
    run = make_run(reruns=[result(0, "FAIL", trial=2)])
    (run.path / "reruns.jsonl").unlink()
    with pytest.raises(ServiceError, match="re-runs are not those that were sealed"):
        server.upload(run)


def test_counts_must_be_those_of_the_lines(server, make_run):
    with pytest.raises(ServiceError, match="are not those of the results"):
        server.upload(make_run([result(0, "FAIL")], counts=Counts(1, 1)))


def test_a_finished_run_cannot_be_changed(server, upload, make_run):
    assert code(upload.send(0, lines=upload.lines * 2)) == (422, "invalid_request")
    run_id = server.upload(upload.run)
    assert upload.send(0, lines=upload.lines[::-1]).ok
    extra = upload.call("PUT", "/reruns", params={"offset": 0}, data=upload.lines[0])
    assert extra.status_code == 422
    assert code(Steps(server, make_run(run_id=run_id)).open()) == (409, "run_id_taken")
    assert server.lines(run_id) == upload.lines


def test_a_record_must_be_the_one_that_was_sealed(upload, make_run):
    edited = upload.run.record_bytes.decode().replace('"release"', '"another"')
    assert "was edited" in upload.open(record=edited).json()["detail"]
    assert "is not that of run" in upload.open(**opening(make_run())).json()["detail"]
    deep = {"payloadType": "x", "payload": b64encode(b"[" * 100_000).decode()}
    assert "nested" in upload.open(envelope=json.dumps(deep)).json()["detail"]


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"format": 2}, "format 2"),
        ({"agent_id": "a" * 257}, "agent_id"),
        ({"counts": Counts(2**70)}, "total"),
        ({"ci": CiContext(pull_request=2**70)}, "pull_request"),
        ({"dataset": "no digest"}, "dataset"),
        ({"finished_at": datetime(2027, 1, 1, tzinfo=UTC).replace(tzinfo=None)}, "time zone"),
    ],
)
def test_a_record_that_cannot_be_stored_is_refused(server, make_run, changes, why):
    reply = Steps(server, make_run(**changes)).open()
    assert reply.status_code == 422
    assert why in reply.json()["detail"]


def test_the_longest_names_fit(server, make_run):
    name = "".join(chr(0x20000 + n * 97) for n in range(256))
    run = make_run(agent_id=name, ci=CiContext(repository=name[::-1]))
    assert releases.promote(server.client(), server.upload(run))["agent_id"] == name


@pytest.mark.parametrize("line", [b"", b"{}", b"not json", b'"\xff"'])
def test_a_bad_line_is_named_and_its_batch_is_not_stored(upload, line):
    reply = upload.send(0, lines=[upload.lines[0], line, upload.lines[2]])
    assert reply.status_code == 422
    assert "line 2 of results.jsonl" in reply.json()["detail"]
    assert upload.open().json()["results"] == 0


@pytest.mark.parametrize(("hours", "held"), [(25, 3), (8 * 24, 0)])
def test_an_unfinished_upload_is_kept_for_days_but_not_for_ever(server, upload, hours, held):
    assert upload.send(0, 3).ok
    server.sql("UPDATE runs SET received_at = :then", then=time.time() - hours * 3600)
    finished = server.run_ids()
    assert upload.open().json()["results"] == held
    assert server.lines(server.upload(upload.run)) == upload.lines
    assert set(finished[:10]) <= set(server.run_ids())


def test_the_countersignature_holds_the_verified_claims(server, issuer, make_run, agent):
    run = make_run(
        ci=CiContext(repository="acme/other", branch="main", ref="refs/heads/main", event="push")
    )
    client = server.client(server.access_token(issuer.token(**PULL_REQUEST, head_ref="fees")))
    run.add_countersignature(upload_run(client, run).countersignature)
    found = verify(run, PublicKey.from_pem(server.public_key))
    assert found.authentic
    truth = {
        "repository": "acme/service",
        "ref": "refs/pull/7/merge",
        "event": "pull_request",
        "commit": COMMIT,
    }
    assert found.statement["claims"].items() >= truth.items()
    [listed] = server.get("/v1/runs", agent_id=agent)["runs"]
    origin = {"verified": True, "pull_request": 7, "branch": "fees"}
    assert listed.items() >= (truth | origin).items()


def test_an_api_tokens_run_is_countersigned_without_claims(server, make_run, agent):
    run = make_run(ci=CiContext(repository="acme/service"))
    run.add_countersignature(upload_run(server.client(), run).countersignature)
    found = verify(run, PublicKey.from_pem(server.public_key))
    assert found.authentic
    assert "claims" not in found.statement
    assert server.get("/v1/runs", agent_id=agent)["runs"][0]["verified"] is False


def test_a_repository_can_neither_read_nor_write_anothers_runs(server, issuer, other, make_run):
    mine = server.access_token(issuer.token())
    run_id = server.upload(run := make_run(), mine)
    unfinished = make_run()
    assert Steps(server, unfinished, mine).open().ok
    for identity in (issuer.token(repository="acme/other"), other.token(repository="team/service")):
        token = server.access_token(identity)
        assert run_id not in server.run_ids(token)
        assert server.run_ids(token, repository="acme/service") == []
        for path in ("", "/results.jsonl", "/cases", "/case?id=case-0", "/releases"):
            assert server.call("GET", f"/v1/runs/{run_id}{path}", token).status_code == 404
        assert server.call("PUT", f"/v1/runs/{run_id}/release", token).status_code == 404
        for theirs in (Steps(server, run, token), Steps(server, unfinished, token)):
            assert theirs.open().status_code == 409
            assert theirs.send(0).status_code == 404
            assert theirs.complete().status_code == 404
    assert run_id in server.run_ids(server.access_token(issuer.token(repository="ACME/Service")))


def test_a_dataset_is_registered_once(server, issuer, make_run):
    digest = "d" * 64
    mine, theirs = (server.access_token(issuer.token(repository=f"acme/data-{n}")) for n in "12")
    first = server.upload(make_run(dataset=digest), mine)
    registered = server.get("/v1/datasets", mine)["datasets"]
    assert [dataset["sha256"] for dataset in registered] == [digest]
    second = server.upload(make_run(dataset=digest), mine)
    assert server.get("/v1/datasets", mine)["datasets"] == registered
    assert server.run_ids(dataset=digest) == [second, first]
    assert server.get("/v1/datasets", theirs)["datasets"] == []
