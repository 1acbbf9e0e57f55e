"""Which of a dataset's keys hold a row's prompt, response and the rest."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple, get_args

from gate_action.cases.records import MAX_ROW_KEYS, BadRow, too_wide
from gate_action.manifest.models import RowKey
from gate_action.manifest.section import quoted

ROW_KEYS: tuple[str, ...] = get_args(RowKey)
_USUAL_KEYS, _RARE_KEYS = ROW_KEYS[:6], ROW_KEYS[6:]
_METADATA = "metadata."
_ABSENT = sentinel("_ABSENT")


class Layout(NamedTuple):
    """For rows with the same keys. Each part reads a row's values with one None appended."""

    usual: Callable[[list[Any]], tuple[Any, ...]]  # The first six of ROW_KEYS.
    rare: dict[str, int]  # The place of each other key that these rows have.
    metadata: dict[str, int]  # Of keys such as `metadata.topic`.
    nested: list[tuple[str, int, list[str]]]  # Values to dig out and append first.


def _spelling(key: str) -> str:
    return "_".join(key.casefold().replace("-", " ").split())


def _metadata_name(key: str) -> str:
    """`metadata.userId` keeps its capitals; those of `Metadata.Topic` are only a header's style."""
    spelt = key if key.startswith(_METADATA) else key.lower()
    return spelt[len(_METADATA) :] if spelt.startswith(_METADATA) else ""


def _listing(keys: tuple[str, ...]) -> str:
    return f"Its keys are {quoted(keys[:20])}."


class Columns:
    """Keys match whatever their letter case and spacing: `Agent ID` is `agent_id`."""

    def __init__(self, mapped: Mapping[Any, str]) -> None:
        self._mapped = mapped
        taken = set(map(_spelling, mapped.values()))
        self._names = {key: {key} - taken for key in ROW_KEYS}
        self._names["prompt"] |= {"input"} - taken
        self._names |= {key: {_spelling(name)} for key, name in mapped.items()}
        self._known = set().union(*self._names.values())
        self.unseen = dict(mapped)  # Mapped keys that no row has had so far.
        self.keys: set[str] = set()  # Those that rows have had, up to a limit.

    def is_known(self, key: str) -> bool:
        return _spelling(key) in self._known

    def layout(self, keys: tuple[str, ...]) -> Layout:
        if len(keys) > MAX_ROW_KEYS:
            raise too_wide()
        spelt = [_spelling(key) for key in keys]
        if len(self.keys) < MAX_ROW_KEYS:
            self.keys.update(keys)
        places: dict[str, int] = {}
        nested: list[tuple[str, int, list[str]]] = []
        for key in ROW_KEYS:
            if (place := self._place(key, keys, spelt)) is not None:
                places[key] = place
                self.unseen.pop(key, None)
            elif key in self._mapped:
                top, *steps = self._mapped[key].split(".")
                if _spelling(top) in spelt:
                    places[key] = len(keys) + len(nested)
                    nested.append((key, spelt.index(_spelling(top)), steps))
        return Layout(
            itemgetter(*(places.get(key, -1) for key in _USUAL_KEYS)),
            {key: places[key] for key in _RARE_KEYS if key in places},
            {name: place for place, key in enumerate(keys) if (name := _metadata_name(key))},
            nested,
        )

    def dig(self, key: str, value: Any, steps: list[str]) -> Any:
        for step in steps:
            if type(value) is dict:
                value = value.get(step, _ABSENT)
            elif type(value) is list and step in map(str, range(-len(value), len(value))):
                value = value[int(step)]
            else:
                return None
        if value is _ABSENT:
            return None
        self.unseen.pop(key, None)
        return value

    def no_prompt(self, keys: tuple[str, ...]) -> BadRow:
        name = self._mapped.get("prompt", "prompt")
        if self._names["prompt"] & set(map(_spelling, keys)):
            return BadRow(f"this row's `{name}` is empty.", "Fill it in, or remove the row.")
        others = [
            key for key in keys if key.isidentifier() and len(key) <= 40 and not self.is_known(key)
        ]
        guess = others[0] if others else "YOUR_KEY"
        return BadRow(
            f"this row has no `{name}`. {_listing(keys)}",
            f"Add it, or map your key in the manifest:\n  suite:\n    columns: {{prompt: {guess}}}",
        )

    def nothing_to_grade(self, keys: tuple[str, ...]) -> BadRow:
        response, expected = (self._mapped.get(key, key) for key in ("response", "expected"))
        return BadRow(
            f"this row has no `{response}` or `{expected}`, and no agent is set to answer it. "
            + _listing(keys),
            "Record a `response`, map your key with `suite.columns`, or set `agent.url`, "
            "`agent.command` or `agent.entrypoint`.",
        )

    def _place(self, key: str, keys: tuple[str, ...], spelt: list[str]) -> int | None:
        places = [place for place, name in enumerate(spelt) if name in self._names[key]]
        if len(places) > 1:
            exact = [place for place in places if keys[place] == self._mapped.get(key)]
            if len(exact) == 1:
                return exact[0]
            raise BadRow(
                f"`{keys[places[0]]}` and `{keys[places[1]]}` could each be this row's `{key}`.",
                f"Rename one, or choose one in the manifest with `suite.columns.{key}`.",
            )
        return places[0] if places else None
