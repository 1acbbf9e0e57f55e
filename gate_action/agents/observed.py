"""Listens for a live agent's spans, so that its tools, tokens and errors can be graded."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

from gate_action.agents.contract import Agent, Call, Opener
from gate_action.agents.inbox import Inbox
from gate_action.agents.loopback import Incoming, Outgoing, proxy_exemption, serving
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt
from gate_action.model.case import EvaluatorSpec
lazy from gate_action.agents.relay import Relay
lazy from gate_action.agents.traced import with_trace
lazy from gate_action.traces.otlp import accepted, request_spans
lazy from gate_action.traces.span import NotSpans, TooLarge

_PATH = "/v1/traces"
_GRPC_PORT = ":4317"
_OTLP = "OTEL_EXPORTER_OTLP_"
_READ_SPANS = ("ToolsEvaluator", "NoErrorEvaluator", "BudgetEvaluator")
_CONFUSED = (
    "its spans cannot be told from those of another call with the same text; have the agent "
    "continue the call's `traceparent`, or pass `--concurrency 1`"
)


def observed(opener: Opener, project: Project) -> Opener:
    service = bool(project.manifest.agent.start)  # It exports after it has answered.
    # A command's spans are stamped, and a service that the gate did not start sends it none.
    ids_may_be_lost = service or not (project.manifest.agent.url or project.manifest.agent.command)

    @contextmanager
    def start(environment: Mapping[str, str], concurrency: int) -> Iterator[Agent]:
        with ExitStack() as stack:
            inbox, relay = Inbox(service, ids_may_be_lost), None
            collector = _own_collector()
            if _speaks_grpc(collector):
                exporting = {}  # Its spans could neither be read nor passed on.
            else:
                if collector:
                    relay = stack.enter_context(closing(Relay(collector)))
                url = stack.enter_context(serving(lambda post: _receive(post, inbox, relay)))
                exporting = _exporter_settings(url, collector)
            agent = stack.enter_context(opener({**exporting, **environment}, concurrency))
            yield _Observed(agent, inbox, project)

    return start


class _Observed:
    def __init__(self, agent: Agent, inbox: Inbox, project: Project) -> None:
        self._agent, self._inbox = agent, inbox
        self._suite_reads_spans = _reads_spans(project.evaluators)
        self._watched = project.manifest.agent.tools

    def send(self, call: Call) -> Attempt:
        case = call.case
        needed = self._suite_reads_spans or case.kind != "row" or _reads_spans(case.evaluators)
        with self._inbox.expecting(call.prompt, needed=needed) as expected:
            attempt = self._agent.send(replace(call, traceparent=expected.traceparent))
            trace = self._inbox.collect(expected)
        if expected.confused and needed and attempt.state == "completed":
            attempt.state, attempt.reason = "incomplete", _CONFUSED
        if trace is None:
            return attempt
        return with_trace(attempt, trace, self._watched)


def _reads_spans(specs: Iterable[EvaluatorSpec] | None) -> bool:
    """One of the user's own, written `module:name`, may read anything."""
    return any(spec.name in _READ_SPANS or ":" in spec.name for spec in specs or ())


def _receive(request: Incoming, inbox: Inbox, relay: Relay | None) -> Outgoing:
    content_type = request.headers.get("content-type", "")
    if not request.path.endswith(("/metrics", "/logs")):
        if relay:
            relay.pass_on(request)
        encoding = request.headers.get("content-encoding", "")
        try:
            inbox.add(request_spans(request.body, content_type, encoding))
        except NotSpans as error:
            status = 413 if isinstance(error, TooLarge) else 400
            return Outgoing(str(error).encode(), "text/plain", status)
    return Outgoing(*accepted(content_type))


def _own_collector() -> str:
    """Where the user's own settings send spans."""
    base = os.environ.get(f"{_OTLP}ENDPOINT", "").rstrip("/")
    return os.environ.get(f"{_OTLP}TRACES_ENDPOINT") or (base and base + _PATH)


def _speaks_grpc(collector: str) -> bool:
    protocol = os.environ.get(f"{_OTLP}TRACES_PROTOCOL") or os.environ.get(f"{_OTLP}PROTOCOL")
    if collector and not protocol:
        return urlsplit(collector).netloc.endswith(_GRPC_PORT) or "://" not in collector
    return bool(collector) and protocol == "grpc"


def _exporter_settings(url: str, collector: str) -> dict[str, str]:
    defaults = {
        f"{_OTLP}ENDPOINT": url,
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_BSP_SCHEDULE_DELAY": "20",  # Milliseconds; the usual 5 s would hold up every case.
    }
    settings = {name: value for name, value in defaults.items() if not os.environ.get(name)}
    if not collector:
        for name in ("PROTOCOL", "TRACES_PROTOCOL"):
            given = os.environ.get(_OTLP + name) or os.environ.get(f"{_OTLP}PROTOCOL")
            settings[_OTLP + name] = given if given == "http/json" else "http/protobuf"
    return {**settings, f"{_OTLP}TRACES_ENDPOINT": url + _PATH, **proxy_exemption()}
