"""JSON Schemas for editors, generated from the models that read the files."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from gate_action.cases.regressions import CaseFile
from gate_action.cases.scenarios import ScenarioFile
from gate_action.manifest.checks import ControlBook
from gate_action.manifest.models import Manifest
from gate_action.manifest.policy_file import PolicyFile
from gate_action.manifest.section import Section

MODELS: dict[str, type[Section]] = {
    "manifest": Manifest,
    "controlbook": ControlBook,
    "policy": PolicyFile,
    "scenario": ScenarioFile,
    "case": CaseFile,
}


class _ForEditors(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        """An editor reads an unquoted `1.10` or `true` by YAML's rules; the gate takes the text."""
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(kind: str) -> dict[str, Any]:
    schema = MODELS[kind].model_json_schema(schema_generator=_ForEditors)
    return {"$schema": _ForEditors.schema_dialect, **schema}
