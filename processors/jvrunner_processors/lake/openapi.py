"""The OpenAPI description of the lake's server. Its parameters come from their one declaration."""

from importlib.metadata import version
from typing import Any

from jvrunner_processors.lake.query.files import MEDIA_TYPES
from jvrunner_processors.lake.query.parameters import Download, Parameters, Query, Tags

Json = dict[str, Any]

INTERVAL_HEADER = "Jvrunner-Time-Interval"
PARTIAL_HEADER = "Jvrunner-Partial-Buckets"

_TEXT, _INTEGER, _ANY = {"type": "string"}, {"type": "integer"}, dict[str, Any]()
_TIME = {"type": ["integer", "null"], "description": "Epoch milliseconds; null while there is no row."}


def description() -> Json:
    buckets = {
        INTERVAL_HEADER: {"description": "The length of the buckets, if there are any.", "schema": _TEXT},
        PARTIAL_HEADER: {"description": "The times of the buckets that a date cuts through.", "schema": _TEXT},
    }
    lake = _object(name=_TEXT, exists={"type": "boolean"})
    files: Json = {media_type.partition(";")[0]: {} for media_type in MEDIA_TYPES.values()}
    files |= _json(_named("DataLakeResult"))
    paths = {
        "/health": _get("health", "Whether the server is up.", {"content": _json(_object(status=_TEXT))}),
        "/api/lake": _get("describeLake", "The name of its folder.", {"content": _json(lake)}),
        "/api/measurements": _get("listMeasures", "Every measure.", {"content": _json(_array(_named("Measure")))}),
        "/api/measurements/{name}": _get(
            "query", "Rows or aggregates.", {"content": _json(_named("DataLakeResult")), "headers": buckets}, Query
        ),
        "/api/measurements/{name}/tags": _get(
            "listTagValues", "The distinct values of fields.", {"content": _json(_map(_array(_ANY)))}, Tags
        ),
        "/api/measurements/{name}/download": _get(
            "download", "A query's rows as a file.", {"content": files, "headers": buckets}, Download
        ),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "jvrunner data lake", "version": version("jvrunner")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"schemas": _schemas(), "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _schemas() -> Json:
    measure = _object(
        measureName=_TEXT,
        timestampField=_TEXT,
        dimensions=_array(_TEXT),
        key=_array(_TEXT),
        columns=_array(_object(name=_TEXT, type=_TEXT)),
        count=_INTEGER,
        firstTime=_TIME,
        lastTime=_TIME,
    )
    return {
        "DataLakeResult": _object(
            "groupingTags",
            measureName=_TEXT,
            total={**_INTEGER, "description": "The number of groups."},
            headers={**_array(_TEXT), "description": "The time comes first, in epoch milliseconds."},
            groupingTags=_array(_TEXT),
            data={**_map(_named("DataResult")), "description": 'By keys like "origin = JFK", or the one "default".'},
        ),
        "DataResult": _object(total=_INTEGER, rows=_array(_array(_ANY))),
        "Measure": {"oneOf": [measure, _object(measureName=_TEXT, error=_TEXT)]},
        "Error": _object("parameter", "size", error=_TEXT, parameter=_TEXT, size=_INTEGER),
    }


def _get(name: str, summary: str, answer: Json, parameters: type[Parameters] | None = None) -> Json:
    operation: Json = {
        "operationId": name,
        "summary": summary,
        "responses": {"200": {"description": summary, **answer}},
    }
    errors = {"default": "What went wrong."}
    if parameters:
        errors |= {"400": "A bad parameter, by name.", "404": "There is no such measure."}
        operation["parameters"] = [
            {"name": "name", "in": "path", "required": True, "schema": _TEXT, "description": "The measure."},
            *(
                {"name": each.name, "in": "query", "schema": each.schema, "description": each.description}
                for each in parameters.declared().values()
            ),
        ]
    for status, meaning in errors.items():
        operation["responses"][status] = {"description": meaning, "content": _json(_named("Error"))}
    return {"get": operation}


def _object(*optional: str, **properties: object) -> Json:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _array(items: object) -> Json:
    return {"type": "array", "items": items}


def _map(values: object) -> Json:
    return {"type": "object", "additionalProperties": values}


def _named(schema: str) -> Json:
    return {"$ref": f"#/components/schemas/{schema}"}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
