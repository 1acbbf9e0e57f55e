"""Renders the templates. Whatever they print is escaped, and made printable first."""

import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gate_action.decision.words import counted
from gate_action.reports.escape import one_line, printable
from gate_action.reports.figures import amount
from gate_action.reports.findings import short_name
from gate_action.reports.html.statuses import look
from gate_action.reports.standing import percent

MAX_PROSE = 2_000

_HERE = Path(__file__).parent
_QUOTED = re.compile(r"`([^`\n]+)`")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def asset(name: str) -> str:
    return (_HERE / "static" / name).read_text(encoding="utf-8")


def compile_templates() -> None:
    """So that no reader waits for it. An image does it once, as it is built."""
    for name in _environment().list_templates():
        _environment().get_template(name)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        bytecode_cache=FileSystemBytecodeCache(),  # In a temporary folder of this user's alone.
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clip": clip,
        "counted": counted,
        "duration": lambda value: amount("latency", value),
        "look": look,
        "moment": moment,
        "number": "{:,}".format,
        "one_line": one_line,
        "percent": percent,
        "prose": _prose,
        "short_name": short_name,
    }
    return environment


def clip(text: str, limit: int) -> str:
    rest = len(text) - limit
    return f"{text[:limit]}… ({counted(rest, 'more character')})" if rest > 0 else text


def moment(when: datetime | float) -> str:
    if not isinstance(when, datetime):
        when = datetime.fromtimestamp(when, UTC)
    return f"{when.day} {when:%b %Y, %H:%M %Z}"


def _shown(value: object) -> object:
    """Marks that reorder a line could make a failure read as something else."""
    return printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """A sentence of the gate's, which quotes foreign text in backticks."""
    parts = _QUOTED.split(printable(clip(text, MAX_PROSE)))
    code = Markup("<code>{}</code>").format
    return Markup().join(code(part) if n % 2 else part for n, part in enumerate(parts))
