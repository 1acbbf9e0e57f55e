"""Hostile requests get a 4xx, and never cost the server more than its limits."""

import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json

from gate_action.model.attempt import ToolCall
from gate_action.model.errors import ServiceError
from gate_action.remote import protocol
from gate_action.server.app import MAX_BODY_BYTES
from gate_action.server.decoding import MAX_NESTING
from tests.support.project import BIN, clean_environment
from tests.support.server import opening, result, running, trusting

EXCHANGE, UPLOAD = "/v1/auth/oidc/exchange", "/v1/uploads/x"
JSON = {"Content-Type": "application/json"}


def status_without_the_body(server, method, path, headers, start=b""):
    """The server has to answer before the rest of the body, which never comes."""
    with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=60)) as connection:
        connection.putrequest(method, path)
        for name, value in headers.items():
            connection.putheader(name, value)
        connection.endheaders(start)
        return connection.getresponse().status


def test_an_oversized_body_is_refused_unread(server):
    def status(method, path, size, token=""):
        headers = {**JSON, "Content-Length": size, "Authorization": f"Bearer {token}"}
        return status_without_the_body(server, method, path, headers)

    assert status("POST", EXCHANGE, MAX_BODY_BYTES + 1) == 413
    assert status("PUT", UPLOAD, protocol.MAX_UPLOAD_BYTES + 1, server.token) == 413
    assert status("PUT", UPLOAD, protocol.MAX_UPLOAD_BYTES) == 401


def test_no_route_takes_a_large_body_from_a_stranger(server):
    headers = {**JSON, "Content-Length": MAX_BODY_BYTES + 1}
    for path, methods in server.get("/openapi.json")["paths"].items():
        for method in (name for name in methods if "requestBody" in methods[name]):
            filled = re.sub("{.*?}", "results", path)
            assert status_without_the_body(server, method.upper(), filled, headers) in (401, 413)


def test_an_endless_chunked_body_is_cut_off(server):
    chunk = b"%x\r\n%s\r\n" % (MAX_BODY_BYTES + 1, b" " * (MAX_BODY_BYTES + 1))
    headers = {**JSON, "Transfer-Encoding": "chunked"}
    assert status_without_the_body(server, "POST", EXCHANGE, headers, chunk) == 413


def test_too_many_lines_are_refused(server):
    reply = server.call("PUT", f"{UPLOAD}/results?offset=0", data=b"\n" * 5_000_000)
    assert (reply.status_code, reply.json()["code"]) == (413, "too_large")


@pytest.mark.parametrize("depth", [300, 900, 30_000])
def test_a_deeply_nested_body_is_refused(server, make_run, depth):
    nested = b"[" * depth + b"]" * depth
    for method, path in [("POST", EXCHANGE), ("PUT", UPLOAD)]:
        for body in (nested, b'{"token": %b, "record": "", "envelope": ""}' % nested):
            assert server.call(method, path, headers=JSON, data=body).status_code in (400, 422)
    run = make_run()
    path = f"/v1/uploads/{run.record.run_id}"
    assert server.call("PUT", path, json=opening(run)).ok
    line = next(run.lines())[:-1] + b',"tools":[{"name":"t","args":%b}]}' % nested
    assert "nested" in server.call("PUT", f"{path}/results?offset=0", data=line).json()["detail"]


def test_the_deepest_line_that_is_taken_can_be_read_again(server, make_run):
    depth = MAX_NESTING - 3
    args = json.decode(b"[" * depth + b"]" * depth)
    deep = result(0, tools=(ToolCall("t", args),), prompt='\\"' + "[" * 500)
    run_id = server.upload(make_run([deep]))
    assert server.get(f"/v1/runs/{run_id}/cases")["cases"][0]["tools"][0]["args"] == args
    with pytest.raises(ServiceError, match="nested"):
        server.upload(make_run([result(0, tools=(ToolCall("t", [args]),))]))


def test_a_very_long_line_goes_up_and_comes_down(server, make_run):
    run = make_run([result(0), result(1, output="x" * 3_000_000), result(2)])
    assert server.lines(server.upload(run)) == list(run.lines())


def test_a_malformed_exchange_does_not_repeat_the_token(server):
    reply = server.call("POST", EXCHANGE, json={"token": ["the-secret"]})
    assert reply.status_code == 422 and "the-secret" not in reply.text


@given(st.lists(st.tuples(st.integers(1, 4000), st.sampled_from([1, 300, 400_000])), max_size=4))
def test_batches_are_bounded_and_lose_nothing(runs):
    lines = [b"\r" * size for count, size in runs for _ in range(min(count, 2_000_000 // size))]
    bodies = [protocol.join_lines(batch) for batch in protocol.batches(lines)]
    split = [protocol.split_lines(body) for body in bodies]
    assert [line for batch in split for line in batch] == lines
    assert all(len(body) <= protocol.BATCH_BYTES for body in bodies)
    assert all(len(batch) <= protocol.MAX_BATCH_LINES for batch in split)


def test_schemathesis_finds_no_server_error(new_database, issuer, tmp_path, make_run):
    """Half of its requests name a run that exists, so that they get past the first 404."""
    with running(tmp_path, **new_database(), **trusting(issuer)) as server:
        server.upload(make_run([result(0), result(1, "FAIL")], run_id="known"))
        server.project.write(
            "schemathesis.toml",
            """
            [dictionaries.runs]
            values = ["known"]
            [parameters]
            "path.run_id" = { dictionary = "runs", probability = 0.5 }
            """,
        )
        checks = "not_a_server_error,response_schema_conformance"
        done = subprocess.run(
            [
                *(BIN / "schemathesis", "run", f"{server.url}/openapi.json", f"--checks={checks}"),
                *(f"--header=Authorization: Bearer {server.token}", "--phases=coverage,fuzzing"),
                *("--max-examples=25", "--seed=1"),
            ],
            cwd=tmp_path,
            env=clean_environment(),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
