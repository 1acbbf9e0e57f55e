"""`gate traces`: what the gate reads from a trace file."""

from itertools import chain
from pathlib import Path
from typing import Any

import click
from msgspec import json

from gate_action.cli.common import json_option, say
from gate_action.privacy import Masker, environment_masker
from gate_action.reports.escape import json_text, one_line
from gate_action.traces.files import read_spans
from gate_action.traces.trace import Trace, collect

_WIDTH = 200
_BATCH = 200  # Traces printed at once, so that a large export's listing is never held whole.
_LABELS = {
    "input": "Input",
    "output": "Output",
    "tools": "Tools run",
    "tools_requested": "Requested",
    "error": "Error",
    "total_tokens": "Tokens",
}


@click.command(short_help="Show what the gate reads from trace files.")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@json_option
def traces(files: tuple[Path, ...], as_json: bool) -> None:
    """Show what the gate reads from trace files: OTLP, Tempo or Jaeger exports."""
    masker = environment_masker()
    found = collect(chain.from_iterable(map(read_spans, files)))
    if not found:
        say("[]" if as_json else "No spans.")
    for start in range(0, len(found), _BATCH):
        summaries = [_summary(trace, masker) for trace in found[start : start + _BATCH]]
        is_last = start + _BATCH >= len(found)
        if as_json:
            items = _json_items(summaries)
            click.echo(("" if start else "[\n") + items + ("\n]" if is_last else ","))
        else:
            say("\n\n".join(map(_described, summaries)) + ("" if is_last else "\n"))


def _json_items(summaries: list[dict[str, Any]]) -> str:
    """A list's indented JSON without its brackets. Escaping is slow, and seldom needed."""
    text = json.format(json.encode(summaries)).decode()
    harmless = "##" not in text and text.replace("\n", "").isprintable()
    return (text if harmless else json_text(summaries))[2:-2]


def _summary(trace: Trace, masker: Masker) -> dict[str, Any]:
    def shown(text: str | None) -> str | None:
        return text and masker.mask(text)

    usage = trace.usage
    return {
        "trace_id": trace.id,
        "input": shown(trace.input),
        "output": shown(trace.output),
        "tools": [shown(call.name) for call in trace.tools],
        "tools_requested": [shown(name) for name in trace.tools_requested],
        "error": shown(trace.error),
        "total_tokens": usage and usage.total_tokens,
    }


def _described(summary: dict[str, Any]) -> str:
    lines = [f"Trace {summary['trace_id']}"]
    for key, label in _LABELS.items():
        value = summary[key]
        text = ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
        lines.append(f"  {label:<10} {one_line(text, _WIDTH) or '–'}")
    return "\n".join(lines)
