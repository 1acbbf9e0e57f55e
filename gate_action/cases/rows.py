"""A dataset's records as cases. This loop runs once for each row, so it is kept lean."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from gate_action.cases import cells
from gate_action.cases.columns import Columns, Layout
from gate_action.cases.identity import input_digest
from gate_action.cases.records import MAX_ROWS, BadRow, Record, too_deep
from gate_action.manifest.checks import require_distinct
from gate_action.manifest.models import AgentSettings
from gate_action.model.case import Case, EvaluatorSpec

_text = cells.text


class RowReader:
    def __init__(self, agent: AgentSettings, columns: Columns, file: str) -> None:
        self._columns, self._file = columns, file
        self._recorded = agent.kind == "recorded"
        self._named = {"agent_id": agent.agent_id, "agent_version": agent.agent_version}
        self._named_on: dict[str, int] = {}
        self._layout = lru_cache(maxsize=1024)(columns.layout)
        self._specs = lru_cache(maxsize=1024)(self._build_specs)
        self.count = 0

    @property
    def agent_version(self) -> str:
        return self._named["agent_version"]

    def cases(self, records: Iterable[Record]) -> Iterator[Case]:
        """Each with its own `id`, or an empty one."""
        file, recorded = self._file, self._recorded
        line = count = 0
        last_keys = agreed_id = agreed_version = None
        try:
            for line, keys, values in records:
                if keys != last_keys:
                    usual, rare, metadata, nested = layout = self._layout(last_keys := keys)
                for key, place, steps in nested:
                    values.append(self._columns.dig(key, values[place], steps))
                values.append(None)
                prompt, response, expected, name, agent_id, version = usual(values)
                if type(prompt) is not str:
                    if prompt is None and all(value is None for value in values):
                        continue
                    prompt = self._prompt(prompt, keys)
                if not recorded:
                    response = None
                elif type(response) is not str:
                    response = self._response(response, expected, keys)
                if type(expected) is not str and expected is not None:
                    expected = _text(expected)
                if agent_id != agreed_id or version != agreed_version:
                    self._agree(line, agent_id=agent_id, agent_version=version)
                    agreed_id, agreed_version = agent_id, version
                name = "" if name is None else _text(name).strip()
                case = Case(name, "", prompt, file, line, response, expected)
                if rare or metadata:
                    self._add_rare(case, layout, values)
                case.input_digest = input_digest(prompt, case.context_docs)
                if (count := count + 1) > MAX_ROWS:
                    raise BadRow(f"this dataset has over {MAX_ROWS:,} rows.", "Split it.")
                yield case
        except BadRow as error:
            error.line = error.line or line
            raise
        except RecursionError:
            raise too_deep(line) from None
        self.count = count

    def _prompt(self, value: Any, keys: tuple[str, ...]) -> str:
        if value is None:
            raise self._columns.no_prompt(keys)
        return _text(value)

    def _response(self, value: Any, expected: Any, keys: tuple[str, ...]) -> str | None:
        if value is None and expected is None:
            raise self._columns.nothing_to_grade(keys)
        return None if value is None else _text(value)

    def _agree(self, line: int, **named: Any) -> None:
        for key, value in named.items():
            if value is None or not (said := _text(value).strip()):
                continue
            if not self._named[key]:
                self._named[key], self._named_on[key] = said, line
            elif said != self._named[key]:
                other = f"line {self._named_on[key]}" if key in self._named_on else "the manifest"
                raise BadRow(
                    f"this row's `{key}` is `{said}`, but {other} says `{self._named[key]}`.",
                    f"Make them agree, or leave `{key}` out of the rows.",
                )

    def _add_rare(self, case: Case, layout: Layout, values: list[Any]) -> None:
        metadata = {
            key: values[place]
            for key, place in layout.metadata.items()
            if values[place] is not None
        }
        for key, place in layout.rare.items():
            if (value := values[place]) is None or value == "":
                continue
            if key == "metadata":
                metadata = cells.mapping(value) | metadata
            elif key == "context_docs":
                case.context_docs = cells.documents(value)
            elif key == "critical":
                case.critical = cells.flag(value)
            elif key == "policies":
                case.policies = cells.names(value)
            else:
                specs = self._specs(_text(value))
                case.evaluators = tuple(replace(spec, line=case.line) for spec in specs)
                require_distinct(case.evaluators)
        if metadata:
            case.metadata = cells.ordinary(metadata)

    def _build_specs(self, written: str) -> list[EvaluatorSpec]:
        return [entry.spec(self._file, 0) for entry in cells.evaluator_entries(written)]
