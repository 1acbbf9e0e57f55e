"""The docs' tables of evaluators. `python -m tests.evaluators.reference` rewrites them."""

import json
import re
from typing import get_args

from msgspec import structs

from gate_action.evaluators.arguments import spellings
from gate_action.evaluators.catalog import BUILT_IN, built_in
from tests.support.needs import REPOSITORY

PAGES = {"evaluators.md": False, "judges.md": True}  # Whether its evaluators ask the judge.
TABLES = re.compile(r"(?<=<!-- evaluators -->\n).*?(?=<!-- end -->)", re.DOTALL)


def _table(headers, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (headers, ["---"] * len(headers), *rows))


def _argument(field):
    """Its default, its meaning and its other names."""
    blank = field.default in (None, ())
    default = "required" if field.required else "" if blank else f"`{json.dumps(field.default)}`"
    others = ", ".join(f"`{name}`" for name in spellings(field.name)[1:])
    return f"`{field.name}`", default, get_args(field.type)[1].description, others


def tables(judged):
    kinds = {name: built_in(name) for name in BUILT_IN if built_in(name).judged == judged}
    passes = [
        (f"`{name}`", kind.__doc__ + " Critical by default." * kind.safety)
        for name, kind in kinds.items()
    ]
    arguments = [
        (f"`{name}`" * (number == 0), *_argument(field))
        for name, kind in kinds.items()
        for number, field in enumerate(structs.fields(kind))
    ]
    first = _table(("Evaluator", "Passes when"), passes)
    second = _table(("Evaluator", "Argument", "Default", "Meaning", "Also written"), arguments)
    return f"\n{first}\n{second}\n"


def generated():
    """Each page, with what it should hold."""
    paths = {REPOSITORY / "docs" / name: tables(judged) for name, judged in PAGES.items()}
    return {path: text.join(TABLES.split(path.read_text())) for path, text in paths.items()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
