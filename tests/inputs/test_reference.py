import re

import jsonschema_rs
import pytest
import yaml

from gate_action.cases.schemas import MODELS, json_schema
from gate_action.manifest.yaml_file import YamlFile
from tests.inputs.reference import generated
from tests.support.needs import REPOSITORY


def test_the_schemas_and_the_tables_of_keys_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert not stale, "run `python -m tests.inputs.reference`"


@pytest.mark.parametrize(
    ("page", "kinds"),
    [
        ("manifest.md", ["manifest", "controlbook", "policy"]),
        ("datasets.md", ["manifest", "case", "scenario"]),
    ],
)
def test_the_examples_in_the_docs_are_read_and_fit_their_schemas(page, kinds):
    examples = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)
    for kind, text in zip(kinds, examples, strict=True):
        assert YamlFile(text.encode(), page).read_as(MODELS[kind]).model_fields_set
        as_an_editor_reads_it = yaml.safe_load(re.sub(r"\d{4}-\d\d-\d\d", r"'\g<0>'", text))
        jsonschema_rs.validate(json_schema(kind), as_an_editor_reads_it)
