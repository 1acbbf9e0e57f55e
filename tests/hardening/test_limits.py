"""Each stated limit, just past it and far past it, with little memory and CPU time to spend."""

import os
import resource
import time
import zlib
from contextlib import closing
from http.client import HTTPConnection
from itertools import repeat
from math import isqrt

import pytest

from gate_action.agents.replay.recording import MAX_RECORDING_BYTES
from gate_action.agents.reply import MAX_REPLY_BYTES
from gate_action.agents.streams import MAX_STREAM_LINES
from gate_action.cases.json_rows import MAX_JSON_BYTES
from gate_action.cases.records import MAX_ROW_CHARACTERS, MAX_ROW_DEPTH, MAX_ROW_KEYS
from gate_action.evaluators.judge import MAX_JUDGED_CHARACTERS
from gate_action.evaluators.patterns import MAX_REPEATS
from gate_action.evaluators.safety import MAX_DIGITS
from gate_action.evaluators.structured import MAX_SCHEMA_BYTES
from gate_action.evaluators.text import MAX_FUZZY_CELLS
from gate_action.evaluators.workers import MAX_VERDICT_BYTES
from gate_action.manifest.yaml_file import MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_VALUES
from gate_action.pipeline.baseline_file import MAX_BASELINE_BYTES
from gate_action.pipeline.conceal import MAX_TEXT_BYTES
from gate_action.remote.protocol import MAX_UPLOAD_BYTES
from gate_action.traces.files import MAX_DOCUMENT_BYTES
from gate_action.traces.otlp import MAX_REQUEST_BYTES
from gate_action.traces.values import MAX_NESTING
from tests.hardening.ways import JUDGED
from tests.support.agents import echoes
from tests.support.http import Reply, serve
from tests.support.models import fake_models, verdict
from tests.support.project import rows
from tests.support.server import running

MIB = 2**20
MEMORY, CPU_SECONDS = 768 * MIB, 30
HUGE = 4096 * MIB  # Several times the memory.
ROW = '{"prompt": "fine", "response": "a", "expected": "a"}\n'


def cap(process):
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def capped_run(project, *args, env=None):
    cap(process := project.start("run", "--json", *args, env=env))
    return project.finish(process)


def assert_refused(done, place, cause):
    assert done.code == 10, done.output[:2000]
    (error,) = done.json["errors"]
    assert f"{error['file']}:{error['line']}".removesuffix(":0") == place
    assert cause in error["cause"]
    assert error["fix"]


def assert_unchecked(done, cause):
    """The first case hit the limit, and did not take the second with it."""
    assert done.code == 3, done.output[:2000]
    assert [result["verdict"] for result in done.results] == ["INCOMPLETE", "PASS"]
    assert cause in done.json["failure_reason"]


def sparse(project, name, start, size):
    """A file of any size that takes no room: `start`, then zeros."""
    os.truncate(project.write(name, start.encode()), size)


def gzipped_zeros(size):
    """Each flushed block stands alone, so one can be repeated without packing them all."""
    packer = zlib.compressobj(wbits=31)
    first, later = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "ab")
    return first + later * (size // MIB)


def just_and_far(name, limit, far=HUGE):
    return pytest.mark.parametrize(name, [limit + 1, far], ids=["just", "far"])


@just_and_far("size", MAX_ROW_CHARACTERS)
@pytest.mark.parametrize(
    ("name", "above"), [("a.jsonl", ROW), ("a.csv", "prompt,expected\n")], ids=["jsonl", "csv"]
)
def test_a_rows_length(project, name, above, size):
    sparse(project.setup(), name, above, len(above) + size)
    assert_refused(capped_run(project, "--dataset-path", name), f"{name}:2", "16,777,216")


def test_a_row_at_the_limit_is_graded(project):
    padding = "a" * (MAX_ROW_CHARACTERS - len(ROW))
    project.setup(ROW.replace("fine", "fine" + padding).encode())
    assert capped_run(project).code == 0


@just_and_far("cells", 1, 10)
def test_a_spreadsheets_row_over_many_lines(project, cells):
    cell = '"' + ("a" * (MIB - 1) + "\n") * 8 + '",'
    project.setup().write("a.csv", b"prompt,expected\n" + cell.encode() * cells)
    assert_refused(capped_run(project, "--dataset-path", "a.csv"), "a.csv:2", "16,777,216")


def test_a_huge_line_that_is_not_utf8(project):
    os.truncate(project.setup().write("a.jsonl", b"\xff"), HUGE)
    assert_refused(capped_run(project, "--dataset-path", "a.jsonl"), "a.jsonl:1", "not UTF-8")


@just_and_far("count", MAX_ROW_KEYS, 500_000)
def test_a_rows_keys(project, count):
    project.setup([dict.fromkeys(["prompt", *map(str, range(count - 1))], "a")])
    assert_refused(capped_run(project), "golden.jsonl:1", "20,000")


@just_and_far("count", MAX_ROW_KEYS, 3_000_000)
def test_a_spreadsheets_columns(project, count):
    project.setup().write("a.csv", (b"prompt" + b",ab" * (count - 1) + b"\n") * 8)
    assert_refused(capped_run(project, "--dataset-path", "a.csv"), "a.csv:1", "20,000")


@just_and_far("depth", MAX_ROW_DEPTH, 1_000_000)
@pytest.mark.parametrize("layout", ["{}", "[{}]"], ids=["lines", "list"])
def test_a_rows_nesting(project, layout, depth):
    metadata = '{"a":' * depth + "1" + "}" * depth
    project.setup(layout.format(ROW.replace("}", f', "metadata": {metadata}}}')).encode())
    has_a_line = layout == "{}" or depth < 1000  # Else the list cannot be split into its rows.
    assert_refused(capped_run(project), "golden.jsonl" + ":1" * has_a_line, "nested over 64")


FILES = {
    "rows.json": (MAX_JSON_BYTES, {"suite": {"dataset": "rows.json"}}),
    "gate.yaml": (MAX_YAML_BYTES, {}),
    "controls.yaml": (MAX_YAML_BYTES, {"suite": {"controlbook": "controls.yaml"}}),
    "policy.yaml": (MAX_YAML_BYTES, {"gate": {"policy_file": "policy.yaml"}}),
    "case.yaml": (MAX_YAML_BYTES, {"suite": {"regression_suites": ["case.yaml"]}}),
    "talk.yaml": (MAX_YAML_BYTES, {"suite": {"scenarios": ["talk.yaml"]}}),
    "spec.json": (MAX_YAML_BYTES, {"agent": {"spec_file": "spec.json"}}),
    "gate-baseline.jsonl": (MAX_BASELINE_BYTES, {}),
    "spans.json": (MAX_DOCUMENT_BYTES, {"agent": {"traces": "spans.json"}}),
    "recording.json": (
        MAX_RECORDING_BYTES,
        {"agent": {"command": "cat"}, "suite": {"regression_suites": ["replayed.yaml"]}},
    ),
}


@pytest.mark.parametrize("far", [False, True], ids=["just", "far"])
@pytest.mark.parametrize("name", FILES)
def test_a_files_size(project, name, far):
    limit, settings = FILES[name]
    project.setup(rows(1), **settings)
    project.write("replayed.yaml", {"input": "a", "expected": "a", "recording": "recording.json"})
    sparse(project, name, "[" + " " * 1024, HUGE if far else limit + 1)
    assert_refused(capped_run(project), name, f"{limit // MIB} MiB")


@just_and_far("size", MAX_SCHEMA_BYTES)
def test_a_schemas_size(project, size):
    project.setup(rows(1), [{"name": "JSONSchemaEvaluator", "args": {"schema": "schema.json"}}])
    sparse(project, "schema.json", "{", size)
    assert_refused(capped_run(project), "gate.yaml:6", "4 MiB")


@just_and_far("depth", MAX_YAML_DEPTH, 1_000_000)
def test_yaml_nesting(project, depth):
    project.write("gate.yaml", f"version: 1\nagent: {'[' * depth}{']' * depth}\n")
    assert_refused(capped_run(project), "gate.yaml:2", "nest")


@pytest.mark.parametrize(("levels", "width"), [(1, MAX_YAML_VALUES // 1000), (40, 1000)])
def test_yaml_aliases(project, levels, width):
    lines = [f"a0: &a0 [{'x,' * 1000}]"]
    lines += [f"a{n + 1}: &a{n + 1} [{f'*a{n},' * width}]" for n in range(levels)]
    project.write("gate.yaml", "\n".join(lines))
    assert_refused(capped_run(project), "gate.yaml:2", "aliases expanded")


@just_and_far("count", MAX_REPEATS, 10**9)
def test_a_patterns_repeats(project, count):
    project.setup(rows(1), [{"name": "RegexEvaluator", "args": {"pattern": f"a{{{count}}}"}}])
    assert_refused(capped_run(project), "gate.yaml:6", "100,000")


@pytest.mark.parametrize("length", [60, 100_000], ids=["short", "long"])
def test_a_patterns_time(project, length):
    replies = [{"prompt": "?", "response": text} for text in ("a" * length + "!", "aa")]
    project.setup(replies, [{"name": "RegexEvaluator", "args": {"pattern": "^(a|aa)+$"}}])
    assert_unchecked(capped_run(project), "timed out after 2 s")


@just_and_far("pairs", 9, 60)
def test_a_globs_braces(project, pairs):
    project.setup(rows(1), trigger={"paths": ["{a,b}" * pairs]})
    cap(process := project.start("should-run", "--json", "--changed-file", "a"))
    assert_refused(project.finish(process), "gate.yaml:9", "1,000")


@just_and_far("length", isqrt(MAX_FUZZY_CELLS), 4 * MIB)
def test_the_texts_of_a_fuzzy_match(project, length):
    long = {"prompt": "long", "response": "a" * length, "expected": "b" * length}
    project.setup([long, *rows(1)], ["FuzzyMatchEvaluator"])
    assert_unchecked(capped_run(project), "too long")


@just_and_far("digits", MAX_DIGITS, 8 * MIB)
def test_a_reply_dense_with_figures(project, digits):
    dense = {"prompt": "dense", "response": "102-104-1154 " * (digits // 10 + 1)}
    project.setup([dense, *rows(1)], ["PIIEvaluator"])
    done = capped_run(project)
    assert_unchecked(done, "1,000,000 digits")
    assert "1154" not in done.results[0]["output"]


@just_and_far("length", MAX_JUDGED_CHARACTERS, 8 * MIB)
def test_the_text_for_a_judge(project, length):
    project.setup([{"prompt": "long", "response": "a" * length}, *rows(1)], **JUDGED)
    with fake_models(lambda _: verdict(True)) as models:
        assert_unchecked(capped_run(project, env=models.env), "1,000,000")


@just_and_far("length", MAX_VERDICT_BYTES, 64 * MIB)
def test_an_own_evaluators_result(project, length):
    reason = f"'a' * ({length} if sample.case.id == 'case-0' else 1)"
    project.write(
        "own.py", f"def check(sample):\n    return {{'passed': True, 'reason': {reason}}}"
    )
    project.setup(rows(2), ["own:check"])
    assert_unchecked(capped_run(project), "1 MiB")


@just_and_far("depth", MAX_NESTING, 1_000_000)
def test_a_reply_nested_too_deeply_is_text(project, depth):
    project.write("reply", f'{{"output": {"[" * depth}{"]" * depth}}}')
    project.setup(echoes('{"output"'), ["ContainsEvaluator"], {"command": "cat reply"})
    assert capped_run(project).code == 0


def test_a_long_reply_is_graded_whole_and_stored_short(project):
    project.write("reply", "word " * (MAX_REPLY_BYTES // 5 - 1) + "end")
    project.setup(echoes("end"), ["ContainsEvaluator"], {"command": "cat reply"})
    done = capped_run(project)
    assert (done.code, len(done.results[0]["output"].encode())) == (0, MAX_TEXT_BYTES)


@just_and_far("lines", MAX_STREAM_LINES, MAX_REPLY_BYTES // 5)
def test_a_stream_of_tiny_events(project, lines):
    big = b"data:{}\n\n" * ((lines + 1) // 2)
    with serve(lambda request: big if b"big" in request.body else b"data: small\n\n") as agent:
        project.setup(echoes("big", "small"), agent={"url": agent.url, "stream": "sse"})
        assert_unchecked(capped_run(project), "1,000,000 lines")


def test_a_stream_that_never_ends_and_never_fills(project):
    def trickle():
        while True:
            yield b": still here\n\n"
            time.sleep(0.05)

    with serve(lambda _: trickle()) as agent:
        project.setup(echoes("a"), agent={"url": agent.url, "stream": "sse", "timeout": "1s"})
        done = capped_run(project)
    assert (done.code, "1 s" in done.json["failure_reason"]) == (31, True), done.output


@just_and_far("size", MAX_REPLY_BYTES)
def test_a_commands_reply(project, size):
    command = f'read said; [ "$said" = big ] && head -c {size} /dev/zero || echo "$said"'
    project.setup(echoes("big", "small"), agent={"command": f"sh -c '{command}; true'"})
    assert_unchecked(capped_run(project), "32 MiB")


@just_and_far("size", MAX_REPLY_BYTES, 4 * MAX_REPLY_BYTES)  # The agent shares the cap.
def test_an_entrypoints_reply(project, size):
    project.write("big.py", f"def run(said):\n    return 'a' * {size} if said == 'big' else said")
    project.setup(echoes("big", "small"), agent={"entrypoint": "big:run"})
    assert_unchecked(capped_run(project), "32 MiB")


@pytest.mark.parametrize(
    ("reply", "stream"),
    [
        (lambda: b"a" * (MAX_REPLY_BYTES + 1), None),
        (lambda: repeat(b"a" * MIB), None),
        (lambda: repeat(b"data: " + b"a" * MIB + b"\n\n"), "sse"),
        (lambda: Reply(gzipped_zeros(HUGE), headers={"Content-Encoding": "gzip"}), None),
    ],
    ids=["just", "endless", "endless-stream", "gzipped"],
)
def test_an_endpoints_reply(project, reply, stream):
    small = b"data: small\n\n" if stream else b"small"
    with serve(lambda request: reply() if b"big" in request.body else small) as agent:
        project.setup(echoes("big", "small"), agent={"url": agent.url, "stream": stream})
        assert_unchecked(capped_run(project), "32 MiB")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server")) as server:
        cap(server.process)
        yield server


@just_and_far("size", MAX_UPLOAD_BYTES)
@pytest.mark.parametrize("chunked", [False, True], ids=["declared", "chunked"])
def test_an_upload(server, size, chunked):
    """The answer comes before the rest of the body, which is never sent."""
    with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=120)) as connection:
        connection.putrequest("PUT", "/v1/uploads/run/results?offset=0")
        connection.putheader("Authorization", f"Bearer {server.token}")
        if chunked:
            connection.putheader("Transfer-Encoding", "chunked")
            connection.endheaders(b"%x\r\n" % size + bytes(MAX_UPLOAD_BYTES + 1))
        else:
            connection.putheader("Content-Length", size)
            connection.endheaders()
        assert connection.getresponse().status == 413
    assert server.run_ids() == []


@just_and_far("size", MAX_REQUEST_BYTES)
def test_an_export_of_traces_once_inflated(server, size):
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    reply = server.call("POST", "/v1/traces", headers=headers, data=gzipped_zeros(size))
    assert (reply.status_code, "64 MiB" in reply.text) == (413, True)
    assert server.run_ids() == []
