"""The schemas and the docs' tables of keys. `python -m tests.inputs.reference` rewrites them."""

import json
import re

from tabulate import tabulate

from gate_action.cases.schemas import MODELS, json_schema
from gate_action.manifest.explain import model_within
from tests.support.needs import REPOSITORY

TABLE = re.compile(r"(<!-- keys: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def keys_table(path):
    """`path` leads from a kind of file to a section, as in `manifest.suite.evaluators`."""
    kind, *keys = path.split(".")
    model = MODELS[kind]
    for key in keys:
        model = model_within(model.model_fields[key].annotation)
    schema = json_schema(kind)
    properties = schema.get("$defs", {}).get(model.__name__, schema)["properties"]
    fields = sorted(model.model_fields.items(), key=lambda item: not item[1].is_required())
    rows = [
        (f"`{name}`", _default(field), field.description + _choices(properties[name]))
        for name, field in fields
    ]
    table = tabulate(rows, ("Key", "Default", "Meaning"), "github", disable_numparse=True)
    return re.sub("-{4,}", "---", re.sub(" {2,}", " ", table))


def _default(field):
    if field.is_required():
        return "required"
    blank = field.default_factory or field.default in (None, "", (), {})
    return "" if blank else f"`{json.dumps(field.default).strip(chr(34))}`"


def _choices(schema):
    values = [value for part in schema.get("anyOf", [schema]) for value in part.get("enum", ())]
    return f" One of {', '.join(f'`{value}`' for value in values)}." if values else ""


def generated():
    """Each file that holds generated text, with what it should hold."""
    files = {
        REPOSITORY / "schemas" / f"{kind}.schema.json": json.dumps(json_schema(kind), indent=2)
        + "\n"
        for kind in MODELS
    }
    for page in (REPOSITORY / "docs").glob("*.md"):
        if TABLE.search(text := page.read_text()):
            files[page] = TABLE.sub(lambda m: f"{m[1]}\n{keys_table(m[2])}\n\n{m[3]}", text)
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
