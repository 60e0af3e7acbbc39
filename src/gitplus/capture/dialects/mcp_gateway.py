"""The MCP gateway, ours or gh-aw's. Of the three spans of a tool call, `mcp.tool_call` is the one that is recorded."""

from typing import ClassVar

from gitplus.capture.dialects.conventions import NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Origin, Span
from gitplus.records.trace import GATEWAY_SCOPE


class McpGateway(Conventions):
    mapping = "mcp-gateway/1"
    aliases: ClassVar[Aliases] = {"gitplus.tool.result_bytes": "result_bytes"}

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == GATEWAY_SCOPE

    def span(self, span: Span, fields: Fields) -> Reading:
        """Its agent is the server, and its conversation the MCP session: neither says who made the call."""
        if span.name != "mcp.tool_call":
            return NOTHING
        own = {name: value for name, value in fields.items() if name not in ("agent_id", "conversation")}
        return [self.tool(span, own | {"tool_kind": "mcp"})]
