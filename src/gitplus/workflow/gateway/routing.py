"""The headers that repeat parts of a request, which Streamable HTTP requires since MCP's revision 2026-07-28."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from gitplus.workflow.gateway.messages import TOOL_CALL, Message, members, scalar, text
from gitplus.workflow.headers import is_header_name
from gitplus.workflow.loose import json_list, json_object

_NAMED_BY = {TOOL_CALL: "name", "prompts/get": "name", "resources/read": "uri"}
_MAX_DEPTH = 32
Place = tuple[str, ...]


class Routing:
    """A tool's schema says which of its arguments are repeated, so each list of tools is read as it passes."""

    def __init__(self) -> None:
        self._repeated: dict[str, list[tuple[Place, str]]] = {}

    def learn(self, listing: Message) -> None:
        tools = json_object(bytes(listing.top.get("result", b""))).get("tools")
        for tool in map(json_object, json_list(tools)):
            self._repeated[str(tool.get("name"))] = list(_marked(tool.get("inputSchema"), ()))

    def headers(self, message: Message) -> dict[str, str]:
        key = "taskId" if message.method.startswith("tasks/") else _NAMED_BY.get(message.method, "")
        name = text(message.params, key) if key else ""
        found = {"mcp-method": message.method} | ({"mcp-name": name} if name else {})
        for place, token in self._repeated.get(name, ()) if message.method == TOOL_CALL else ():
            holder = message.params
            for step in ("arguments", *place[:-1]):
                holder = members((holder or {}).get(step))
            if (value := scalar(holder, place[-1])) is not None:
                found[f"mcp-param-{token}"] = str(value).lower() if isinstance(value, bool) else str(value)
        return {header: _encoded(value) for header, value in found.items()}


def _marked(schema: Any, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(schema, dict) and len(place) < _MAX_DEPTH:
        if place and isinstance(token := schema.get("x-mcp-header"), str) and is_header_name(token):
            yield place, token
        for name, inner in json_object(schema.get("properties")).items():
            yield from _marked(inner, (*place, name))


def _encoded(value: str) -> str:
    looks_encoded = value.startswith("=?base64?") and value.endswith("?=")
    if value.isascii() and value.isprintable() and value == value.strip() and not looks_encoded:
        return value
    return f"=?base64?{b64encode(value.encode()).decode()}?="
