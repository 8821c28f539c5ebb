"""Checks documents against the JSON Schemas in schemas/."""

import functools
import json
from pathlib import Path

SCHEMA_FOLDER = Path(__file__).resolve().parents[2] / "schemas"


@functools.cache
def _validator(name):
    # Imported here, as the GPU tests load this module on machines that may lack them.
    from jsonschema import Draft202012Validator
    from referencing import Registry, Resource

    schemas = {path.name: json.loads(path.read_text()) for path in SCHEMA_FOLDER.glob("*.schema.json")}
    registry = Registry().with_resources((key, Resource.from_contents(each)) for key, each in schemas.items())
    schema = schemas[f"{name}.schema.json"]
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema, registry=registry)


def check_schema(name, document):
    """Raises unless `document` follows schemas/NAME.schema.json."""
    _validator(name).validate(document)


def check_report(command, report):
    """Raises unless `report` is what `leapp COMMAND --json` may print."""
    check_schema(f"{command.replace('-', '_')}_report", report)
