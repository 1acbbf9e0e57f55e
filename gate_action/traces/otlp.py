"""OTLP/HTTP export requests, as the loopback listener and the server receive them."""

import zlib
from base64 import b64encode
from typing import Any

lazy from google.protobuf.message import DecodeError
lazy from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from gate_action.traces.documents import json_spans
from gate_action.traces.span import Event, NotSpans, Span, TooLarge

MAX_REQUEST_BYTES = 64 * 2**20  # After inflating.

JSON = "application/json"
PROTOBUF = "application/x-protobuf"

_STATUS_ERROR = 2
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def request_spans(body: bytes, content_type: str, content_encoding: str = "") -> list[Span]:
    """Raises `TooLarge` (answer 413) or another `NotSpans` (answer 400)."""
    if content_encoding.lower() not in ("", "identity"):
        body = _inflate(body)
    if len(body) > MAX_REQUEST_BYTES:
        raise TooLarge(f"an export may hold at most {MAX_REQUEST_BYTES // 2**20} MiB")
    return json_spans(body) if _is_json(content_type) else protobuf_spans(body)


def accepted(content_type: str) -> tuple[bytes, str]:
    """The body and type of the 200 answer: an empty response, in the request's own type."""
    return (b"{}", JSON) if _is_json(content_type) else (b"", PROTOBUF)


def protobuf_spans(data: bytes) -> list[Span]:
    """An `ExportTraceServiceRequest`, which has the same bytes as `TracesData`."""
    try:
        batches = TracesData.FromString(data).resource_spans
    except DecodeError:
        raise NotSpans("it is not an OTLP protobuf message") from None
    spans: list[Span] = []
    for batch in batches:
        resource = _attributes(batch.resource.attributes)
        spans += (_span(span, resource) for scope in batch.scope_spans for span in scope.spans)
    return spans


def _is_json(content_type: str) -> bool:
    return "json" in content_type.lower()


def _inflate(body: bytes) -> bytes:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        inflated = inflater.decompress(body, MAX_REQUEST_BYTES + 1)
    except zlib.error:
        raise NotSpans("its Content-Encoding is neither gzip nor deflate") from None
    if not inflater.eof and len(inflated) <= MAX_REQUEST_BYTES:
        raise NotSpans("its compressed body is cut short")
    return inflated


def _span(span: Any, resource: dict[str, Any]) -> Span:
    return Span(
        span.trace_id.hex(),
        span.span_id.hex(),
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.parent_span_id.hex() or None,
        span.status.code == _STATUS_ERROR,
        span.status.message,
        _attributes(span.attributes),
        resource,
        tuple(Event(event.name, _attributes(event.attributes)) for event in span.events),
    )


def _attributes(pairs: Any) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: Any) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return b64encode(value.bytes_value).decode()
        case scalar:
            return getattr(value, scalar)
