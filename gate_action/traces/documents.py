"""The JSON documents that hold spans: OTLP, Tempo and Jaeger. Unknown keys are ignored."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, MsgspecError, Struct, ValidationError, field, json

from gate_action.traces.span import Event, NotSpans, Span
from gate_action.traces.values import listed, mended

SpanKey = tuple[str, str]  # The ids of its trace and its own.

_is_hex = re.compile("[0-9a-fA-F]+").fullmatch
_SNAKE_KEY = re.compile(rb'"[a-z]+(?:_[a-z]+)+"(?=\s*:)')
_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "ERROR")
_LAST_NANOSECOND = 2**64 - 1


class _Part(Struct, rename="camel", gc=False):
    pass


class _Value(_Part):
    string_value: Any = None
    int_value: int | None = None
    double_value: Any = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: _Array | None = None
    kvlist_value: _Pairs | None = None


class _Pair(_Part):
    key: str = ""
    value: _Value | None = None


class _Array(_Part):
    values: list[_Value] | None = None


class _Pairs(_Part):
    values: list[_Pair] | None = None


class _Attributed(_Part):
    name: str = ""
    attributes: list[_Pair] | None = None


class _Status(_Part):
    code: int | str | None = None
    message: str | None = None


class _OtlpSpan(_Attributed, kw_only=True):
    trace_id: str
    span_id: str
    parent_span_id: str | None = None
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0
    status: _Status | None = None
    events: list[_Attributed] | None = None


class _Scope(_Part):
    spans: list[_OtlpSpan] | None = None


class _Batch(_Part):
    resource: _Attributed | None = None
    scope_spans: list[_Scope] | None = None
    instrumentation_library_spans: list[_Scope] | None = None


class _LogRecord(_Attributed):
    trace_id: str = ""
    span_id: str = ""
    event_name: str = ""
    body: _Value | None = None


class _LogScope(_Part):
    log_records: list[_LogRecord] | None = None


class _LogBatch(_Part):
    scope_logs: list[_LogScope] | None = None


class _Logs(_Part):
    resource_logs: list[_LogBatch] | None = None


class _Tag(_Part):
    key: str
    value: Any = None


class _Tagged(_Part):
    tags: list[_Tag] | None = None


class _Log(_Part):
    fields: list[_Tag] | None = None


class _Reference(_Part):
    span_id: str = field(name="spanID")
    ref_type: str = "CHILD_OF"


class _JaegerSpan(_Tagged, kw_only=True):
    trace_id: str = field(name="traceID")
    span_id: str = field(name="spanID")
    process_id: str = field(name="processID", default="")
    operation_name: str = ""
    start_time: int = 0  # This and `duration` are in microseconds.
    duration: int = 0
    references: list[_Reference] | None = None
    logs: list[_Log] | None = None


class _Document(_Part):
    """Any of the containers. A Jaeger trace is `spans` and `processes`, alone or under `data`."""

    resource_spans: list[_Batch] | None = None
    batches: list[_Batch] | None = None
    data: list[_Document] | None = None
    spans: list[_JaegerSpan] | None = None
    processes: dict[str, _Tagged] | None = None
    trace: _Document | None = None  # Tempo's /api/v2/traces.
    result: _Document | None = None  # Jaeger's /api/v3/traces.


_SPANS = json.Decoder(_Document | list[_Document], strict=False)
_LOGS = json.Decoder(_Logs | list[_Logs], strict=False)


def json_spans(text: bytes) -> list[Span]:
    """The spans of one document, or of an array of them."""
    return _read(_in_camel_case(text, b'"resource_spans"'), _SPANS, _spans)


def json_logs(text: bytes) -> list[tuple[SpanKey, Event]]:
    """The GenAI events that a document holds as log records, each with the span that it is of."""
    text = _in_camel_case(text, b'"resource_logs"')
    return _read(text, _LOGS, _events) if b'"resourceLogs"' in text else []


def _in_camel_case(text: bytes, sign: bytes) -> bytes:
    """Protobuf's own JSON may keep its field names. In OTLP, only those are ever keys."""

    def renamed(key: re.Match[bytes]) -> bytes:
        head, _, rest = key[0].partition(b"_")
        camel = head + rest.title().replace(b"_", b"")
        return camel.ljust(len(key[0]))  # Errors keep their place.

    return _SNAKE_KEY.sub(renamed, text) if sign in text else text


def _read[T](text: bytes, decoder: Any, items: Callable[[Any], Iterator[T]]) -> list[T]:
    try:
        try:
            found = decoder.decode(text)
        except DecodeError as error:
            found = decoder.decode(_mended(text, error))
        return [item for document in listed(found) for item in items(document)]
    except RecursionError:
        raise NotSpans("it is nested too deeply") from None
    except (MsgspecError, ValueError) as error:
        raise NotSpans(str(error)) from error


def _mended(text: bytes, error: DecodeError) -> bytes:
    """The first error is the one to show, since it has its place."""
    if not isinstance(error, ValidationError):
        with suppress(ValueError):
            return mended(text)
    raise error


def _events(document: _Logs) -> Iterator[tuple[SpanKey, Event]]:
    scopes = (scope for batch in document.resource_logs or () for scope in batch.scope_logs or ())
    for record in (record for scope in scopes for record in scope.log_records or ()):
        said = _attributes(record.attributes)
        name = record.event_name or str(said.get("event.name"))
        if name.startswith("gen_ai.") and record.trace_id and record.span_id:
            body = record.body and _value(record.body)
            event = Event(name, said | body if isinstance(body, dict) else said)
            yield (_id(record.trace_id, 32), _id(record.span_id, 16)), event


def _spans(document: _Document) -> Iterator[Span]:
    for batch in document.resource_spans or document.batches or ():
        resource = _attributes(batch.resource.attributes) if batch.resource else {}
        for scope in batch.scope_spans or batch.instrumentation_library_spans or ():
            for span in scope.spans or ():
                yield _from_otlp(span, resource)
    processes = {key: _tags(process.tags) for key, process in (document.processes or {}).items()}
    for jaeger in document.spans or ():
        yield _from_jaeger(jaeger, processes.get(jaeger.process_id, {}))
    for inner in (*(document.data or ()), document.trace, document.result):
        if inner:
            yield from _spans(inner)


def _from_otlp(span: _OtlpSpan, resource: dict[str, Any]) -> Span:
    status = span.status or _Status()
    return Span(
        _id(span.trace_id, 32),
        _id(span.span_id, 16),
        span.name,
        _time(span.start_time_unix_nano),
        _time(span.end_time_unix_nano),
        _id(span.parent_span_id, 16)
        if span.parent_span_id and span.parent_span_id.strip("0")
        else None,
        status.code in _ERROR_CODES,
        status.message or "",
        _attributes(span.attributes),
        resource,
        tuple(Event(e.name, _attributes(e.attributes)) for e in span.events) if span.events else (),
    )


def _from_jaeger(span: _JaegerSpan, resource: dict[str, Any]) -> Span:
    tags = _tags(span.tags)
    parents = [ref.span_id for ref in span.references or () if ref.ref_type == "CHILD_OF"]
    logs = [_tags(log.fields) for log in span.logs or ()]
    return Span(
        _id(span.trace_id, 32),
        _id(span.span_id, 16),
        span.operation_name,
        _time(span.start_time * 1000),
        _time((span.start_time + span.duration) * 1000),
        _id(parents[0], 16) if parents else None,
        tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR",
        str(tags.get("otel.status_description", "")),
        tags,
        resource,
        tuple(Event(str(log.pop("event", "")), log) for log in logs),
    )


def _id(text: str, digits: int) -> str:
    """Hex, which Jaeger and Tempo write without leading zeros, else protobuf's base64."""
    if _is_hex(text):
        return text.lower().zfill(digits)
    with suppress(ValueError):
        standard = text.replace("-", "+").replace("_", "/")
        if raw := b64decode(standard + "=" * (-len(text) % 4), validate=True):
            return raw.hex()
    raise ValueError(f"the id {text[:40]!r} is neither hex nor base64")


def _time(nanoseconds: int) -> int:
    if not 0 <= nanoseconds <= _LAST_NANOSECOND:
        raise ValueError("a span's time is out of range")
    return nanoseconds


def _tags(tags: list[_Tag] | None) -> dict[str, Any]:
    return {tag.key: tag.value for tag in tags or ()}


def _attributes(pairs: list[_Pair] | None) -> dict[str, Any]:
    return {
        pair.key: value.string_value or _value(value)
        for pair in pairs or ()
        if (value := pair.value)
    }


def _value(value: _Value) -> Any:
    if value.string_value is not None:
        return value.string_value
    if value.array_value:
        return [_value(item) for item in value.array_value.values or ()]
    if value.kvlist_value:
        return _attributes(value.kvlist_value.values)
    for scalar in (value.int_value, value.double_value, value.bool_value):
        if scalar is not None:
            return scalar
    return value.bytes_value
