"""The spans of one call (sections 9 and 10), under the names that gh-aw's gateway gives them.

A peer's text reaches an attribute only if it looks like a name, and never reaches a span's own name.
"""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from gitplus.otlp.signals import CLIENT
from gitplus.workflow.gateway.calls import Call
from gitplus.workflow.gateway.messages import TOOL_CALL
from gitplus.workflow.runtime.job import span
from gitplus.workflow.runtime.payload import SERVER, Link, Span

PATH = "/mcp"
_is_name = re.compile(r"[\w.:/@$-][\w .:/@$-]{0,127}").fullmatch


@dataclass(frozen=True, slots=True)
class Route:
    """`host` and `port` are those of a server that is reached by HTTP. `listens` says that the client uses HTTP."""

    name: str | None = None
    host: str | None = None
    port: int | None = None
    listens: bool = False


def spans_of(call: Call, route: Route) -> list[Span]:
    """The request as it came in, the tool call if it is one, and the request as it went out."""
    times, error = (call.start, max(call.start, call.end)), (call.error, "") if call.error else None
    http = {"http.request.method": call.http_method, "http.response.status_code": call.http_status}
    outward = {
        **http,
        "network.transport": "tcp" if route.host else "pipe",
        "server.address": route.host,
        "server.port": route.port,
        "rate_limit.hit": call.http_status == 429,
    }
    if not call.method:
        return [span(call.http_method, call.outbound, call.parent.span_id, times, outward, CLIENT, error)]
    # A session's id can be all that it takes to join the session.
    session = call.session and hashlib.sha256(call.session.encode()).hexdigest()[:32]
    mcp = {
        "mcp.method.name": _name(call.method) or "_OTHER",
        "mcp.protocol.version": _name(call.version),
        "mcp.session.id": session,
        "jsonrpc.request.id": _name(str(call.id)),
        "rpc.response.status_code": call.code,
    }
    backend: dict[str, Any] = {"gen_ai.agent.id": route.name or _name(call.server)}
    inward: dict[str, Any] = {"gateway.tag": route.name, "gen_ai.conversation.id": session}
    inward |= {**http, "url.path": PATH} if route.listens else {}
    above = call.parent.child()
    spans = [span("gateway.request", above, call.parent.span_id, times, mcp | inward, SERVER, error)]
    if call.link:
        spans[0].links = [Link(call.link.trace_id, call.link.span_id)]
    if call.method == TOOL_CALL:
        backend |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": _name(call.tool)}
        own = {
            "mcp.method": TOOL_CALL,
            "gen_ai.tool.call.id": _name(call.tool_call_id),
            "gitplus.tool.result_bytes": call.result_bytes,
        }
        request, above = above, above.child()
        spans.append(span("mcp.tool_call", above, request.span_id, times, mcp | backend | own, error=error))
    attributes = mcp | backend | outward
    return [*spans, span("gateway.backend.execute", call.outbound, above.span_id, times, attributes, CLIENT, error)]


def _name(given: str) -> str | None:
    return given if _is_name(given) else None
