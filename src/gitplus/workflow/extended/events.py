"""The log records of section 12: the steps' diagnostics, and what went wrong or was decided in the native spans."""

from collections.abc import Iterable
from typing import Any

from gitplus.capture.dialects.conventions import INFERENCE
from gitplus.workflow.loose import word
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.logs import SEVERITIES, Logs
from gitplus.workflow.runtime.payload import Span

_DIAGNOSTICS = frozenset(
    f"gh_aw.{name}"
    for name in (
        *("agent.error", "config.invalid", "config.missing", "config.token_failure", "context.invalid"),
        *("context.write_failure", "export.failure", "export.overflow", "export.retry", "mirror.read_failure"),
        *("mirror.write_failure", "span.failure"),
    )
)
"""Untrusted steps write diagnostics too, and may not name an event."""
_ERRORS = {"invoke_agent": "gh_aw.agent.error", "execute_tool": "gh_aw.tool.error"}
_ERRORS |= dict.fromkeys(INFERENCE, "gh_aw.model.error")
_ABOUT = (
    *("error.type", "gen_ai.agent.name", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.tool.name"),
    *("mcp.method.name", "rpc.response.status_code"),
)


def of_spans(logs: Logs, spans: Iterable[Span], relayed: Iterable[Span]) -> None:
    """Of the `relayed` spans, only a gateway's errors outside a tool call are news."""
    for span in spans:
        own, told = Context.of(span), span.told
        about = {key: told.get(key) for key in _ABOUT}
        for event in span.events:
            if event.name == "gh_aw.policy.decision":
                logs.add(event.name, "info", event.told, own, int(event.time_unix_nano))
            elif event.name == "gh_aw.model.retry":
                logs.add("gh_aw.model.error", "warning", about | event.told, own, int(event.time_unix_nano))
        if span.failed and (name := _ERRORS.get(word(told, "gen_ai.operation.name"))):
            logs.add(name, "error", about, own, span.times[1])
    for span in relayed:
        if span.failed and span.name == "gateway.request" and span.told.get("mcp.method.name") != "tools/call":
            about = {key: span.told.get(key) for key in _ABOUT}
            logs.add("gh_aw.tool.error", "error", about, Context.of(span), span.times[1])


def of_diagnostics(logs: Logs, diagnostics: Iterable[dict[str, Any]], own: Context) -> None:
    for said in diagnostics:
        event, severity, at = (word(said, key) for key in ("event", "severity", "timeUnixNano"))
        if event in _DIAGNOSTICS and severity in SEVERITIES:
            told = {f"gh-aw.diagnostic.{key}": word(said, key) for key in ("message", "endpoint", "cause")}
            logs.add(event, severity, told, own, int(at) if at.isdecimal() and len(at) <= 19 else 0)


def of_output(logs: Logs, conclusion: Span, own: Context) -> None:
    """gh-aw lists the agent's malformed outputs as errors. Their text is the agent's, so only the count is told."""
    if count := conclusion.told.get("gh-aw.error.count"):
        logs.add("gh_aw.agent.error", "error", {"error.type": "invalid_output", "gh-aw.error.count": count}, own)
