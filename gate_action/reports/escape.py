"""Keeps users' and agents' text inert in terminals, CI logs, JSON and XML."""

import json
import re

from msgspec import to_builtins

from gate_action.privacy.colour import uncoloured

# Controls other than tab and LF, marks that reorder a line, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# One character of each marker that a runner obeys: GitHub's `::command::` at the start of a
# line and `##[command]` anywhere, and Azure's `##vso[command]` anywhere.
_RUNNER_MARKER = re.compile(r"(?im)(^[^\S\n]*|#)((?<!#):(?=:)|(?<=#)#(?=(?:vso)?\[))")


def printable(text: str) -> str:
    """Drops colour codes, and spells out other characters that would act and not show."""
    text = uncoloured(text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def log_text(text: str) -> str:
    """Text that neither a terminal nor GitHub's or Azure's runner acts on."""
    return _RUNNER_MARKER.sub(r"\1\2 ", printable(text))


def json_text(value: object) -> str:
    """Indented JSON that is as safe to print as `log_text`, and still decodes to `value`."""
    text = json.dumps(to_builtins(value, enc_hook=str), indent=2, ensure_ascii=False)
    text = _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return _RUNNER_MARKER.sub(r"\1\\u0023", text)


def entities(text: str) -> str:
    """The three characters that XML, HTML and Slack all reserve."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def xml_text(text: str) -> str:
    """Character data that XML 1.0 allows, with runners' markers as character references."""
    text = entities(printable(text))
    return _RUNNER_MARKER.sub(lambda found: f"{found[1]}&#{ord(found[2])};", text)


def xml_attribute(text: str) -> str:
    """Without its quotes."""
    return xml_text(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def one_line(text: str, limit: int) -> str:
    """The start of a text as one printable line of at most `limit` characters."""
    line = printable(" ".join(text.split(maxsplit=limit)[:limit])[: limit * 8])
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
