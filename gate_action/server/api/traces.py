"""Receiving traces over OTLP/HTTP, and handing the newest to a run that grades them."""

from collections import defaultdict
from contextlib import closing
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from msgspec import Raw, json
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from gate_action.model.digest import bytes_digest
from gate_action.remote.protocol import BATCH_BYTES, MAX_UPLOAD_BYTES
from gate_action.remote.traces import TracePart
from gate_action.server.api.dependencies import Authenticated, RawBody, Server, takes
from gate_action.server.origin import Caller
from gate_action.server.store import traces
from gate_action.server.store.traces import NewPart
from gate_action.server.summary import MAX_NAME
from gate_action.traces.otlp import JSON, accepted, request_spans
from gate_action.traces.span import AGENT_ID, SERVICE, NotSpans, Span, TooLarge
from gate_action.traces.trace import Trace, collect

PAGE_BYTES = 4 * BATCH_BYTES

_ENVIRONMENT = ("gate.env", "deployment.environment.name", "deployment.environment")

router = APIRouter(prefix="/v1/traces", tags=["traces"])

Text = Annotated[str, Header()]


@router.post("", response_class=Response, openapi_extra=takes(JSON, {"type": "object"}))
def receive_traces(
    server: Server,
    caller: Authenticated,
    body: RawBody,
    env: str = "",
    gate_environment: Text = "",
    content_type: Text = "",
    content_encoding: Text = "",
) -> Response:
    """An OTLP `ExportTraceServiceRequest`, as JSON or protobuf, gzipped or not."""
    empty, media_type = accepted(content_type)
    try:
        spans = request_spans(body, content_type, content_encoding)
        parts = _parts(spans, caller, env or gate_environment)
    except NotSpans as error:
        return _refusal(error, media_type)
    with server.database.writing() as connection:
        traces.add(connection, caller, parts)
    return Response(empty, media_type=media_type)


@router.get("", response_class=Response)
def newest_traces(
    server: Server,
    caller: Authenticated,
    agent: str = "",
    env: str = "ci",
    after: Annotated[int, Query(ge=0, le=2**62)] = 0,
) -> Response:
    """A page of `parts`, masked, and the `after` that asks for the next. The last is empty."""
    parts, size = [], 0
    with (
        server.database.reading() as connection,
        closing(traces.newest(connection, caller, agent, env, after)) as rows,
    ):
        for row in rows:
            parts.append(Raw(row.part))
            after, size = row.id, size + len(row.part)
            if size >= PAGE_BYTES:
                break
    return Response(json.encode({"parts": parts, "after": after}), media_type=JSON)


def _parts(spans: list[Span], caller: Caller, environment: str) -> list[NewPart]:
    by_trace = defaultdict[str, list[Span]](list)
    for span in spans:
        by_trace[span.trace_id].append(span)
    return [_part(trace, by_trace[trace.id], caller, environment) for trace in collect(spans)]


def _part(trace: Trace, spans: list[Span], caller: Caller, environment: str) -> NewPart:
    def stamp(*names: str) -> str:
        return next((found for name in names for s in spans if (found := s.stamp(name))), "")

    # Production traffic must never pass for a candidate, so `ci` is no default for all.
    environment = environment or stamp(*_ENVIRONMENT) or ("ci" if trace.run_id else "production")
    scope = caller.scope(stamp("gate.repository"))
    agent_id, service = stamp(AGENT_ID), stamp(SERVICE)[:MAX_NAME]
    if max(map(len, (environment, agent_id, scope))) > MAX_NAME:
        raise NotSpans(f"its environment, agent or repository has over {MAX_NAME} characters")
    part = json.encode(TracePart.hiding(trace))
    if len(part) > MAX_UPLOAD_BYTES:
        raise TooLarge(f"it holds over {MAX_UPLOAD_BYTES // 2**20} MiB of one trace's text")
    key = bytes_digest(trace.id.encode())[:32]
    return NewPart(scope, environment, key, agent_id, service, part)


def _refusal(error: NotSpans, media_type: str) -> Response:
    """OTLP asks for a `google.rpc.Status`. A span's `Status` has its `message` at the same tag."""
    message = f"the export is refused: {error}."
    as_protobuf = Status(message=message).SerializeToString()
    as_json = json.encode({"message": message, "detail": message})  # `detail`, as on every route.
    body = as_json if media_type == JSON else as_protobuf
    too_large = isinstance(error, TooLarge)
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if too_large else HTTPStatus.BAD_REQUEST
    return Response(body, status, media_type=media_type)
