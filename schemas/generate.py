"""Writes the JSON Schemas in this folder from the models that read the files.

Run `python schemas/generate.py` after changing a model.
"""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.kinds import JOB_KINDS
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.tables.source import Place

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}


def _validator_name(schema: Any) -> str:
    return getattr(schema["function"]["function"], "__name__", "")


class _AsWritten(GenerateJsonSchema):
    """Describes what a file may hold. Pydantic alone describes it once it has been converted."""

    def function_before_schema(self, schema: Any) -> Schema:
        converted = super().function_before_schema(schema)
        if "json_schema_input_schema" in schema:
            return converted
        match _validator_name(schema):
            case "as_list":
                return {"anyOf": [converted["items"], converted]}
            case "_as_text":
                return {"anyOf": [converted, {"type": "boolean"}]}
            case "_items" | "_pairs" | "_mark":
                return {"anyOf": [converted, _TEXT]}
            case "str":
                return {"enum": [int(converted["const"]), converted["const"]]}
            case "from_environment" | "_fill_in_urls" | "_accept_bare_path" | "_less_infinities":
                return converted
            case name if name.startswith("_check_"):
                return converted
            case name:
                raise ValueError(f"say here which forms the validator {name} accepts")

    def model_schema(self, schema: Any) -> Schema:
        mapping = super().model_schema(schema)
        return {"anyOf": [mapping, _TEXT]} if issubclass(schema["cls"], Place) else mapping

    def function_after_schema(self, schema: Any) -> Schema:
        is_distinct = _validator_name(schema) == "distinct"
        return super().function_after_schema(schema) | (
            {"uniqueItems": True} if is_distinct else {}
        )

    def str_schema(self, schema: Any) -> Schema:
        # `id: 2024` and `event: 1` need no quotes.
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def dict_schema(self, schema: Any) -> Schema:
        mapping = super().dict_schema(schema)
        return (
            {"additionalProperties": False} | mapping if "patternProperties" in mapping else mapping
        )

    def encode_default(self, dft: Any) -> Any:
        return super().encode_default(dft.get_secret_value() if isinstance(dft, SecretStr) else dft)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def job_schema() -> Schema:
    """`kind` picks the model, so that an editor reports that model's errors only."""
    models: list[Any] = [(model, "validation") for model in JOB_KINDS.values()]
    references, definitions = models_json_schema(models, schema_generator=_AsWritten)
    return {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(JOB_KINDS)}},
        "allOf": [
            {
                "if": {"required": ["kind"], "properties": {"kind": {"const": kind}}},
                "then": references[model, "validation"],
            }
            for kind, model in JOB_KINDS.items()
        ],
        **definitions,
    }


def settings_schema(model: type[BaseModel]) -> Schema:
    return model.model_json_schema(schema_generator=_AsWritten)


def schema_files() -> dict[str, str]:
    """Each file's name and text."""
    schemas = {
        "job": job_schema(),
        "worker": settings_schema(WorkerSettings),
        "submitter": settings_schema(SubmitterSettings),
    }
    files = {}
    for name, schema in schemas.items():
        heading = {"$schema": _AsWritten.schema_dialect, "title": f"A fedwarren {name} file"}
        files[f"{name}.schema.json"] = json.dumps(heading | schema | heading, indent=2) + "\n"
    return files


if __name__ == "__main__":
    for name, text in schema_files().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
