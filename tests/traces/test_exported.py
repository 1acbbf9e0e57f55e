"""`agent.traces`: grading spans that an earlier step exported."""

import pytest

from tests.support.spans import agent, answered, asks, chat, export, said, span, tool

ROW = {"id": "fee", "prompt": "Fee?", "expected": "1%"}


def run(project, *exports, rows=(ROW,)):
    project.setup(list(rows), agent={"traces": "traces/*.json"})
    for number, document in enumerate(exports):
        project.write(f"traces/{number}.json", document)
    return project.run(env={"GATE_RUN_ID": "build-7"})


def stamped(prompt="Fee?", reply="1%", **stamps):
    return answered(prompt, reply, resource={f"gate.{k}": v for k, v in stamps.items()})


@pytest.mark.parametrize(
    ("stamps", "pairing", "verdict"),
    [
        ({"run_id": "build-7"}, "run", "pass"),
        ({"run_id": "build-7", "case_id": "fee"}, "run", "pass"),
        ({"case_id": "fee"}, "explicit-unscoped", "warn"),
        ({}, "digest-fallback", "warn"),
    ],
)
def test_only_this_runs_trace_gives_a_plain_pass(project, stamps, pairing, verdict):
    done = run(project, stamped(**stamps), stamped("Unrelated", "x"))
    assert (done.code, done.json["gate_verdict"]) == (0, verdict)
    [result] = done.results
    assert (result["execution"]["pairing"], result["usage"]["total_tokens"]) == (pairing, 15)


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (stamped(run_id="build-6"), "another run"),
        (stamped("Other?", run_id="build-7", case_id="fee"), "another input"),
    ],
)
def test_a_trace_that_is_not_this_cases_makes_it_incomplete(project, document, reason):
    done = run(project, document)
    assert (done.code, done.json["release_gate"]["status"]) == (3, "INCOMPLETE")
    assert reason in done.results[0]["reason"]


def test_this_runs_trace_beats_a_later_one_and_otherwise_the_latest_wins(project):
    assert run(project, stamped(reply="2%", run_id="build-7"), stamped()).code == 1
    assert run(project, stamped(), stamped(reply="2%")).code == 1


@pytest.mark.parametrize("exports", [(), (stamped("Unrelated"),)])
def test_without_a_trace_for_any_case_there_is_no_coverage(project, exports):
    done = run(project, *exports)
    assert (done.code, done.json["release_gate"]["status"]) == (3, "NO_COVERAGE")


def test_one_lost_trace_blocks(project):
    lost = {"prompt": "Risk?", "expected": "low"}
    done = run(project, stamped(run_id="build-7"), rows=[ROW, lost])
    assert (done.code, [r["verdict"] for r in done.results]) == (3, ["PASS", "SKIP"])


CLEAN = {"id": "fee", "prompt": "Fee?", "evaluators": ["NoErrorEvaluator"]}
STAMPS = {"gate.run_id": "build-7", "gate.case_id": "fee"}


def test_a_run_without_a_top_span_is_graded_on_all_its_traces(project):
    parts = (tool("fees", error="boom"), chat([said("user", "Fee?")], said("assistant", "1%")))
    exports = [export(part, resource=STAMPS) for part in (*parts, span("GET /metrics"))]
    done = run(project, *exports, rows=[CLEAN])
    assert (done.code, done.results[0]["error"]) == (1, "fees: boom")


def test_this_runs_model_calls_with_one_input_are_graded_together(project):
    asked = [said("user", "Fee?")]
    calls = (chat(asked, asks("refund", {})), chat(asked, said("assistant", "1%")))
    exports = [export(call, resource={"gate.run_id": "build-7"}) for call in calls]
    row = ROW | {"evaluators": [{"name": "ToolsEvaluator", "args": {"forbidden": ["refund"]}}]}
    done = run(project, *exports, rows=[row])
    assert done.code == 3 and "the model asked for refund" in done.json["failure_reason"]


def test_the_trace_of_a_killed_run_is_incomplete(project):
    whole = export(agent(chat([said("user", "Fee?")], asks("fees", {})), tool("fees")))
    del whole["resourceSpans"][0]["scopeSpans"][0]["spans"][-1]
    done = run(project, whole, rows=[CLEAN])
    assert done.code == 3 and "lacks its top span" in done.results[0]["reason"]


def test_the_servers_traces_need_a_server(project):
    done = project.setup([ROW], agent={"traces": "server"}).run()
    assert done.code == 10 and "GATE_API_URL" in done.stderr


def test_an_unnamed_service_and_a_tools_own_still_count_as_the_agents(project):
    def by(service, **stamps):
        return {"service.name": service, "gate.run_id": "build-7", **stamps}

    fee = {"gate.case_id": "fee"}
    done = run(
        project,
        export(
            chat([said("user", "Fee?")], said("assistant", "1%")), resource=by("advisor", **fee)
        ),
        export(tool("look_up"), resource=by("tools", **fee)),
        answered("Tax?", "2%", resource=by("unknown_service:python")),
        rows=(ROW, {"prompt": "Tax?", "expected": "2%"}),
    )
    assert done.code == 0 and "look_up" in str(done.results[0])
