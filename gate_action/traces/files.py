"""Trace files: one JSON document, one document a line, or OTLP protobuf."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BufferedReader
from pathlib import Path

from msgspec import DecodeError, Raw, json

from gate_action.model.errors import InputError
from gate_action.traces.documents import SpanKey, json_logs, json_spans
from gate_action.traces.otlp import protobuf_spans
from gate_action.traces.span import Event, NotSpans, Span
from gate_action.traces.values import mended

MAX_DOCUMENT_BYTES = 256 * 2**20  # One document or line; a JSON Lines file may be of any size.

_FORMATS = "Export it as OTLP (JSON, JSON Lines or protobuf), or as Tempo's or Jaeger's JSON."
_CUT_SHORT = "Stop the exporter or collector before the file is read, so that it writes it all."
# Protobuf starts with a line feed and a length, which may be the code of `{` or `[`.
_is_json = re.compile(rb"\s*[\[{][^\x00-\x08\x0e-\x1f]*").fullmatch
_SNIFFED_BYTES = 256
_GZIP = b"\x1f\x8b"


def read_spans(path: Path, shown: str = "") -> Iterator[Span]:
    """Streams a file's spans. One that holds something else is an error; an empty one is not."""
    shown = shown or str(path)
    try:
        with path.open("rb") as file:
            yield from _spans(file, shown)
    except OSError as error:
        raise InputError(
            f"this trace file cannot be read: {error.strerror}.", fix="Check the path.", file=shown
        ) from None


def _spans(file: BufferedReader, shown: str) -> Iterator[Span]:
    if file.peek().startswith(BOM_UTF8):
        file.read(len(BOM_UTF8))
    head = file.peek()[:_SNIFFED_BYTES]
    if head.startswith(_GZIP):
        raise InputError("this trace file is compressed.", fix="Unpack it with gunzip.", file=shown)
    if head.strip() and not _is_json(head):
        yield from _protobuf_spans(file, shown)
        return
    logged = _logged_events(file, shown) if file.seekable() else {}
    for span in _json_spans(file, shown):
        if logged and (events := logged.get((span.trace_id, span.id))):
            span.events += events
        yield span


def _protobuf_spans(file: BufferedReader, shown: str) -> Iterator[Span]:
    """One message, or the collector's file exporter's run of them, each after its length."""
    try:
        if file.peek().startswith(b"\n"):
            yield from protobuf_spans(_bounded(file.read(MAX_DOCUMENT_BYTES + 1), shown))
        while prefix := file.read(4):
            size = int.from_bytes(prefix)
            message = file.read(size) if size <= MAX_DOCUMENT_BYTES else b""
            if len(message) != size or not message.startswith(b"\n"):
                raise NotSpans
            yield from protobuf_spans(message)
    except NotSpans:
        raise _not_a_trace("it is neither UTF-8 JSON nor OTLP protobuf", shown) from None


def _logged_events(file: BufferedReader, shown: str) -> dict[SpanKey, tuple[Event, ...]]:
    """A pass of its own, since a span's log records may come before or after it."""
    start, logged = file.tell(), defaultdict[SpanKey, list[Event]](list)
    for _, document in _documents(file, shown):
        batch = defaultdict[SpanKey, list[Event]](list)
        with suppress(NotSpans):  # The spans can do without.
            for key, event in json_logs(document):
                batch[key].append(event)
        for key, events in batch.items():
            if logged[key][-len(events) :] != events:  # Else it was sent again.
                logged[key] += events
    file.seek(start)
    return {key: tuple(events) for key, events in logged.items()}


def _json_spans(file: BufferedReader, shown: str) -> Iterator[Span]:
    found = foreign = False
    for line, document in _documents(file, shown):
        try:
            spans = json_spans(document)
        except NotSpans as error:
            if "truncated" in str(error):
                cause, fix = "this trace file ends in the middle of a document.", _CUT_SHORT
                raise InputError(cause, fix=fix, file=shown, line=line) from None
            raise _not_a_trace(str(error), shown, line + _lines_before(error, document)) from None
        found = found or bool(spans)
        foreign = foreign or not (found or _is_empty_export(document))
        yield from spans
    if foreign and not found:
        raise _not_a_trace("it has no `resourceSpans`, `batches` or `data` with spans", shown)


def _documents(file: BufferedReader, shown: str) -> Iterator[tuple[int, bytes]]:
    """Each document with its first line. The file is JSON Lines if that line is whole."""
    lines = enumerate(iter(partial(file.readline, MAX_DOCUMENT_BYTES + 1), b""), 1)
    filled = ((number, _bounded(line, shown)) for number, line in lines if not line.isspace())
    for number, first in filled:
        if _is_whole(first):
            yield number, first
            yield from filled
        else:
            yield number, _bounded(first + file.read(MAX_DOCUMENT_BYTES), shown)


def _is_whole(line: bytes) -> bool:
    for form in (bytes, mended):
        with suppress(DecodeError, ValueError, RecursionError):
            json.decode(form(line), type=Raw)
            return True
    return False


def _is_empty_export(document: bytes) -> bool:
    """What an exporter or a search writes when there were no spans."""
    named = re.search(rb'"(resourceSpans|resource_spans|batches|data)"', document)
    return named is not None or document.strip() in (b"{}", b"[]")


def _lines_before(error: NotSpans, document: bytes) -> int:
    offset = re.search(r"\(byte (\d+)\)", str(error))
    return document.count(b"\n", 0, int(offset[1])) if offset else 0


def _bounded(data: bytes, shown: str) -> bytes:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"one document in this trace file is over {MAX_DOCUMENT_BYTES // 2**20} MiB.",
            fix="Export JSON Lines, with one batch of spans a line, or export fewer traces.",
            file=shown,
        )
    return data


def _not_a_trace(why: str, shown: str, line: int = 0) -> InputError:
    return InputError(f"this is not a trace export: {why}.", fix=_FORMATS, file=shown, line=line)
