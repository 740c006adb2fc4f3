"""Reads kerf's files, and holds them to the schemas in reports/."""

import json
from functools import cache

import jsonschema

from support.paths import ROOT


@cache
def validator(name):
    schema = json.loads((ROOT / "reports" / f"{name}.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def _refuse_constant(word):
    raise ValueError(f"{word} is not JSON")


def read_valid(name, path):
    document = json.loads(path.read_text(), parse_constant=_refuse_constant)
    validator(name).validate(document)
    return document
