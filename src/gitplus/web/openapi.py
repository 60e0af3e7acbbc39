"""The API's description of itself."""

import inspect
from collections.abc import Iterable

import msgspec

from gitplus import __version__
from gitplus.audit.documents import Json
from gitplus.records.document import Document
from gitplus.web.endpoints import Endpoint


class Refusal(Document):
    """What is wrong, and what to do."""

    problem: str
    remedy: str = ""


class Pulse(Document):
    """`version` differs after the repository has changed. `reading` is how far a long reading of sessions is."""

    version: str
    reading: tuple[int, int] | None = None


def describe(endpoints: Iterable[Endpoint]) -> Json:
    """OpenAPI 3.1."""
    listed = list(endpoints)
    (refusal, pulse, *results), schemas = msgspec.json.schema_components(
        [Refusal, Pulse, *(one.result for one in listed)], ref_template="#/components/schemas/{name}"
    )

    def operation(name: str, description: str | None, result: Json, parameters: list[Json]) -> Json:
        responses = {"200": _response("The answer.", result), "default": _response("A refusal.", refusal)}
        return {
            "get": {"operationId": name, "description": description, "parameters": parameters, "responses": responses}
        }

    paths = {
        one.path: operation(one.function.__name__, inspect.getdoc(one.function), result, _parameters(one))
        for one, result in zip(listed, results, strict=True)
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Git+", "version": __version__, "description": "Read-only. Unknown values are left out."},
        "security": [{"bearer": []}, {"query": []}],
        "paths": paths | {"/api/pulse": operation("pulse", "Whether anything has changed.", pulse, [])},
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "query": {"type": "apiKey", "in": "query", "name": "token"},
            },
        },
    }


def _parameters(endpoint: Endpoint) -> list[Json]:
    _, schemas = msgspec.json.schema_components([endpoint.parameters])
    whole = schemas[endpoint.parameters.__name__]
    return [
        {
            "name": name,
            "in": "path" if name in endpoint.in_path else "query",
            "required": name in whole["required"],
            "schema": schema,
        }
        for name, schema in whole["properties"].items()
    ]


def _response(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
