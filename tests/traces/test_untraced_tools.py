"""A tool without a span may have run all the same."""

import pytest

from gate_action.agents.traced import with_trace
from gate_action.model.attempt import Attempt
from tests.support.spans import agent, asks, chat, export, said, span, tool
from tests.traces.test_reading import read

ASKS = chat([said("user", "Cancel")], asks("cancel", {}))
ANSWERS = chat([said("user", "Cancel")], said("assistant", "Done."))


def hidden(reason=None, **more):
    """A model call whose content is not captured."""
    own = {"gen_ai.response.finish_reasons": [reason]} if reason else {}
    return span("chat", {"gen_ai.operation.name": "chat", **own, **more})


def replying(*children):
    return agent(*children, **{"output.value": "Done."})


@pytest.mark.parametrize(
    ("root", "forbidden", "expected"),
    [
        (span("request", {}, ASKS, ANSWERS), "UNAVAILABLE", "FAIL"),
        (agent(ASKS, ANSWERS), "UNAVAILABLE", "FAIL"),
        (agent(ASKS, tool("track"), ANSWERS), "UNAVAILABLE", "FAIL"),
        (agent(ASKS, tool("cancel"), ANSWERS), "FAIL", "PASS"),
        (agent(ANSWERS), "PASS", "FAIL"),
        (replying(hidden("tool_calls"), hidden("stop")), "UNAVAILABLE", "UNAVAILABLE"),
        (replying(*[hidden(**{"output.value": "__REDACTED__"})] * 2), "UNAVAILABLE", "UNAVAILABLE"),
        (replying(hidden("tool_calls"), tool("track"), hidden("stop")), "PASS", "FAIL"),
        (replying(hidden("stop"), hidden("stop")), "PASS", "FAIL"),
        (replying(hidden()), "PASS", "FAIL"),
    ],
)
def test_a_tool_is_cleared_only_if_the_model_did_not_ask_for_it(project, root, forbidden, expected):
    checks = [
        {"name": "ToolsEvaluator", "id": key, "args": {key: ["cancel"]}}
        for key in ("forbidden", "tools")
    ]
    project.write("trace.json", export(root, resource={"gate.case_id": "a"}))
    done = project.setup([{"id": "a", "prompt": "Cancel"}], checks, {"traces": "trace.json"}).run()

    first, second = done.results[0]["checks"]
    assert (first["status"], second["status"]) == (forbidden, expected)
    assert ("instrument the tools" in second["reason"]) == (forbidden == "UNAVAILABLE")


@pytest.mark.parametrize(
    ("watched", "untraced"), [((), ()), (["cancel"], ()), (["track"], ("cancel",))]
)
def test_the_reply_or_a_named_tool_settles_it(watched, untraced):
    trace = read(export(agent(ASKS, ANSWERS)))

    assert with_trace(Attempt("No.", tools=()), trace, watched).tools_untraced == untraced
