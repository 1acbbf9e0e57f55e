"""Spans as an instrumentation would export them, in OTLP/JSON."""

import json
from itertools import count

_ids = count(1)


def encoded(value):
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}


def pairs(attributes):
    return [{"key": key, "value": encoded(value)} for key, value in attributes.items()]


def span(name, attributes=None, *children, error=None, events=()):
    made = {"name": name, "attributes": pairs(attributes or {}), "children": children}
    made["events"] = [{"name": name, "attributes": pairs(said)} for name, said in events]
    return made | ({"status": {"code": 2, "message": error}} if error else {})


def export(*roots, trace_id=None, resource=None):
    """One trace. Spans start in the order written, and each ends after its children."""
    trace_id, spans = trace_id or f"{next(_ids):032x}", []

    def add(node, parent):
        tick = next(_ids)
        made = {**node, "traceId": trace_id, "spanId": f"{tick:016x}", "parentSpanId": parent}
        for child in made.pop("children"):
            add(child, made["spanId"])
        times = {"startTimeUnixNano": str(tick * 10**6), "endTimeUnixNano": next(_ids) * 10**6}
        spans.append(made | times)

    for root in roots:
        add(root, "")
    batch = {"resource": {"attributes": pairs(resource or {})}, "scopeSpans": [{"spans": spans}]}
    return {"resourceSpans": [batch]}


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def asks(name, args):
    return {"role": "assistant", "parts": [{"type": "tool_call", "name": name, "arguments": args}]}


def returned(result):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "response": result}]}


def tokens(sent, received=0):
    return {"gen_ai.usage.input_tokens": sent, "gen_ai.usage.output_tokens": received}


def agent(*children, error=None, **attributes):
    return span(
        "agent", {"gen_ai.operation.name": "invoke_agent", **attributes}, *children, error=error
    )


def chat(messages, answer, *children, **attributes):
    own = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "test-model",
        "gen_ai.input.messages": messages,
        "gen_ai.output.messages": [answer],
    }
    return span("chat", own | attributes, *children)


def tool(name, *children, args=None, result=None, error=None):
    own = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    own |= {"gen_ai.tool.call.arguments": args} if args else {}
    own |= {"gen_ai.tool.call.result": result} if result else {}
    return span(f"execute_tool {name}", own, *children, error=error)


def answered(prompt, reply, *tools, **options):
    """A whole trace of one model call, after `tools` ran."""
    call = chat([said("user", prompt)], said("assistant", reply), **tokens(10, 5))
    return export(agent(*tools, call), **options)
