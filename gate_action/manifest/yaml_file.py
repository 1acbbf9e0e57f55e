"""Strict YAML with line numbers, for every YAML file that users write.

Values are built from the parser's events. PyYAML's own loaders would guess types (`no`, `1.10`),
keep the last of a repeated key, and recurse in C without a limit.
"""

import re
from collections.abc import Sequence
from typing import Any

import yaml
from msgspec import json
from pydantic import ValidationError

from gate_action.manifest.section import Section
from gate_action.manifest.values import Plain
from gate_action.model.errors import InputError
lazy from gate_action.manifest.explain import explain

MAX_YAML_BYTES = 4 * 2**20
MAX_YAML_DEPTH = 64
MAX_YAML_VALUES = 200_000

Keys = tuple[str | int, ...]

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_TEXT_TAG = "tag:yaml.org,2002:str"
_QUOTE = "Put quotes around a value that starts with `*`, `!`, `{`, `[` or `@`, or holds `: `."
is_in_curly_quotes = re.compile("[“„‘][^“”]*[”“’]").fullmatch
_STRAYS = {
    "\t": "Indent with spaces and no tabs.",
    "\xa0": "Replace the no-break space here, which comes with pasted text, with a space.",
    "```": "Remove the Markdown code fence.",
    "\\": "In double quotes a backslash starts an escape: use single quotes for a pattern or path.",
}


class YamlFile:
    """`value` holds dicts, lists, None and text, which is `Plain` where it had no quotes."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._lines: dict[Keys, int] = {}
        self._anchors: dict[str, Any] = {}
        self._values = self._characters = 0
        if len(data) > MAX_YAML_BYTES:
            raise self._refuse(0, f"this file is over {MAX_YAML_BYTES >> 20} MiB.", "Split it.")
        self._number_signs = _number_signs(data)
        self._events = yaml.parse(_from_json(data), _Parser)
        try:
            self.value = self._document()
        except yaml.MarkedYAMLError as error:
            raise self._bad_syntax(error, data) from None
        except yaml.reader.ReaderError as error:
            line = data.count(b"\n", 0, error.position) + 1
            cause = f"this is not UTF-8 text ({error.reason})."
            raise self._refuse(line, cause, "Save the file as UTF-8.") from None

    def line(self, keys: Sequence[str | int]) -> int:
        """The line of a key, or of the nearest one above it that the file has."""
        paths = (tuple(keys[:length]) for length in range(len(keys), 0, -1))
        return next((self._lines[path] for path in paths if path in self._lines), 1)

    def error(self, keys: Sequence[str | int], cause: str, fix: str) -> InputError:
        return self._refuse(self.line(keys), cause, fix)

    def read_as[M: Section](self, model: type[M]) -> M:
        try:
            return model.read({} if self.value is None else self.value)
        except ValidationError as error:
            raise self.error(*explain(error, model)) from None

    def _refuse(self, line: int, cause: str, fix: str) -> InputError:
        return InputError(cause, fix=fix, file=self.name, line=line)

    def _bad_syntax(self, error: yaml.MarkedYAMLError, data: bytes) -> InputError:
        cause = f"this is not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            cause += f" ({error.context} from line {error.context_mark.line + 1})"
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        near = b"".join(data.splitlines()[max(line - 2, 0) : line])
        fixes = (fix for mark, fix in _STRAYS.items() if mark.encode() in near)
        return self._refuse(line, f"{cause}.", next(fixes, f"Indent evenly. {_QUOTE}"))

    def _document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), ())
                if found is not None and value is not None:
                    fix = "Move what follows `---` into a file of its own."
                    raise self._refuse(_line(event), "a second YAML document starts here.", fix)
                found = value if found is None else found
        return found

    def _value(self, event: Any, keys: Keys) -> Any:
        line = _line(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refuse(line, f"`*{event.anchor}` names no anchor above it.", _QUOTE)
            self._count_copy(self._anchors[event.anchor], len(keys), line)
            return self._anchors[event.anchor]
        if event.tag not in (None, _TEXT_TAG):
            raise self._refuse(line, f"`{event.tag}` reads as a YAML tag.", _QUOTE)
        self._count(getattr(event, "value", ""), len(keys), line)
        if isinstance(event, yaml.MappingStartEvent):
            value: Any = self._mapping(keys)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(keys)
        elif event.style or event.tag:
            value = event.value
        else:
            value = None if event.value in _NULLS else self._plain(event)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _plain(self, event: Any) -> Plain:
        """Refuses what YAML would silently read otherwise than it was meant."""
        if (event.end_mark.line, event.end_mark.column) in self._number_signs:
            cause = "` #` starts a comment here, so the number after it would be lost."
            fix = "Put quotes around the whole value or, for a comment, a space after `#`."
            raise self._refuse(event.end_mark.line + 1, cause, fix)
        if is_in_curly_quotes(event.value):
            cause = "these curly quotes would be part of the value."
            raise self._refuse(
                _line(event), cause, 'Use straight quotes ("), or add them around it.'
            )
        return Plain(event.value)

    def _sequence(self, keys: Keys) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            place = (*keys, len(items))
            self._lines[place] = _line(event)
            items.append(self._value(event, place))
        return items

    def _mapping(self, keys: Keys) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merges = False
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line = _line(event)
            if not isinstance(event, yaml.ScalarEvent):
                fix = 'Put quotes around a placeholder, as in `"{{prompt}}"`.'
                raise self._refuse(line, "this reads as a key that is not text.", fix)
            place = (*keys, event.value)
            if event.value in own:
                cause = f"`{event.value}` is repeated; it is also on line {self._lines[place]}."
                raise self._refuse(line, cause, "Keep one of the two, or join them.")
            self._lines[place] = line
            merges |= event.value == "<<" and not event.style
            own[event.value] = self._value(next(self._events), place)
        return self._merged(own, keys) if merges else own

    def _merged(self, own: dict[str, Any], keys: Keys) -> dict[str, Any]:
        """`<<` brings in other mappings' keys; own keys win, then those of earlier mappings."""
        sources = own.pop("<<")
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise self.error((*keys, "<<"), "`<<` needs a mapping.", "Write `<<: *anchor`.")
            for key, item in source.items():
                own.setdefault(key, item)
        return own

    def _count_copy(self, value: Any, depth: int, line: int) -> None:
        """An alias counts as all that it stands for, since its readers will expand it."""
        self._count(value if isinstance(value, str) else "", depth, line)
        if isinstance(value, dict | list):
            for item in [*value, *value.values()] if isinstance(value, dict) else value:
                self._count_copy(item, depth + 1, line)

    def _count(self, text: str, depth: int, line: int) -> None:
        self._values += 1
        self._characters += len(text)
        if depth > MAX_YAML_DEPTH:
            raise self._refuse(line, f"this is nested over {MAX_YAML_DEPTH} deep.", "Flatten it.")
        if self._values > MAX_YAML_VALUES or self._characters > MAX_YAML_BYTES:
            cause = (
                f"with its aliases expanded, this file has over {MAX_YAML_VALUES:,} values "
                f"or {MAX_YAML_BYTES >> 20} MiB."
            )
            raise self._refuse(line, cause, "Use fewer aliases, or split the file.")


def _from_json(data: bytes) -> bytes:
    """JSON is YAML, except that it may escape an emoji as two halves."""
    if not data.lstrip().startswith(b"{"):
        return data
    escape = rb"(\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))|\\."
    return re.sub(escape, lambda e: json.decode(b'"%s"' % e[0]).encode() if e[1] else e[0], data)


def _number_signs(data: bytes) -> set[tuple[int, int]]:
    """Each line and column, as the parser counts them, where `Order #1182` would be cut."""
    lines, find = data.decode("utf-8-sig", "replace").splitlines(), re.compile(" #[0-9]").search
    return {(n, found.start()) for n, line in enumerate(lines) if (found := find(line))}


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
