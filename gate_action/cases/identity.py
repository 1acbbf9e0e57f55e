"""A case's identity: its `id`, else the digest of its input, never its position."""

from functools import partial
from unicodedata import normalize

from gate_action.model.case import Case
from gate_action.model.digest import value_digest
from gate_action.model.errors import InputError

_composed = partial(normalize, "NFC")


def input_digest(prompt: str, context: tuple[str, ...] = (), turns: tuple[str, ...] = ()) -> str:
    """An accent is the same whether an editor saves it composed or not."""
    if context or turns:
        context, turns = tuple(map(_composed, context)), tuple(map(_composed, turns))
    return value_digest((_composed(prompt), context, turns))


class Identities:
    """The ids of one run. Cases come with an empty `id` where the user gave none."""

    def __init__(self, dataset: str) -> None:
        self._dataset = dataset
        self._lines: dict[str, int] = {}
        self._files: dict[str, str] = {}  # Only of cases outside the dataset, which are few.
        self._repeats: dict[str, int] = {}

    def assign(self, case: Case) -> Case:
        if not case.id:
            case.id = digest = case.input_digest
            if digest in self._lines:
                self._repeats[digest] = occurrence = self._repeats.get(digest, 1) + 1
                case.id = f"{digest}-{occurrence}"
        if case.id in self._lines:
            raise self._repeated(case)
        self._lines[case.id] = case.line
        if case.kind != "row":
            self._files[case.id] = case.file
        return case

    def _repeated(self, case: Case) -> InputError:
        file = self._files.get(case.id, self._dataset)
        first = f"line {self._lines[case.id]}" + ("" if file == case.file else f" of {file}")
        return InputError(
            f"the id `{case.id}` is on {first} and again on line {case.line}.",
            fix="Give each case its own `id`.",
            file=case.file,
            line=case.line,
            code="repeated_id",
        )
