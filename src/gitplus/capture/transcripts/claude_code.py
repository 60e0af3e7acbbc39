"""Claude Code: a row for each block of an answer, each with the whole answer's usage as it stood at the time."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar

import msgspec

from gitplus.capture.dialects import values
from gitplus.capture.dialects.vocabulary import Fields
from gitplus.capture.shapes import table, tables
from gitplus.capture.transcripts.parser import Head, Parser, milliseconds, text_of
from gitplus.privacy.labels import error_class, identifier, label
from gitplus.records.trace import Attempt, InvocationTelemetry, Sighting

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\b").match
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").fullmatch
_COUNTS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}
# Model calls that the server made on its own during an answer. The answer's usage leaves them out.
_INNER_CALLS = ("advisor_message", "compaction")


class Row(msgspec.Struct, rename="camel", gc=False):
    """The fields that are read. Their types differ between kinds of row, so none is declared."""

    type: Any = None
    subtype: Any = None
    id: Any = None
    timestamp: Any = None
    session_id: Any = None
    cwd: Any = None
    git_branch: Any = None
    is_sidechain: Any = None
    agent_id: Any = None
    attribution_agent: Any = None
    message: Any = None
    request_id: Any = None
    request_ref: Any = None
    requested_model: Any = None
    is_api_error_message: Any = None
    api_error_status: Any = None
    error: Any = None
    compact_metadata: Any = None
    attachment: Any = None


decode = msgspec.json.Decoder(Row).decode


def head(rows: Iterable[Row], name: str) -> Head | None:
    """A resumed session may begin with rows of the earlier one, so the file's `name` says best whose it is."""
    started = None
    for row in rows:
        started = started or milliseconds(row.timestamp)
        if started and isinstance(row.session_id, str) and row.type in ("user", "assistant", "system", "attachment"):
            own = name if _UUID(name) and not row.is_sidechain else row.session_id
            branch = label(row.git_branch) if row.git_branch != "HEAD" else None
            return Head("claude", own, own if row.is_sidechain else None, started, str(row.cwd or ""), branch)
    return None


class ClaudeCode(Parser):
    """`answer` is the call whose rows are being read; `untold` its facts, held until its last row."""

    mapping: ClassVar[str] = "claude-code/transcript-1"

    answer: InvocationTelemetry | None = None
    untold: list[InvocationTelemetry] = msgspec.field(default_factory=list)
    errand_model: str | None = None
    request: tuple[str | None, int | None] = (None, None)
    failures: list[str | None] = msgspec.field(default_factory=list)

    def read(self, line: bytes) -> list[Sighting]:
        row = decode(line)
        match row.type, row.subtype:
            case "assistant", _:
                return self._answer(row)
            case "user", _:
                self.failures.clear()  # A call that was given up lends its attempts to no other.
                return [*self.pause(), *self._results(row)]
            case "attachment", _ if table(row.attachment).get("type") == "model_call":
                return self._errand(row)
            case "api-request", _:
                self.request = identifier(row.id), milliseconds(row.timestamp)
            case "system", "api_error" if len(self.failures) < values.MAX_ATTEMPTS - 1:
                self.failures.append(error_class(table(row.error).get("status")))
            case "system", "compact_boundary":
                fields = _agent(row)
                names = {"trigger": "reason", "preTokens": "before_tokens", "postTokens": "after_tokens"}
                values.take(fields, row.compact_metadata, names)
                return [*self.pause(), self.compaction(fields, milliseconds(row.timestamp))]
        return []

    def pause(self) -> list[Sighting]:
        told, self.untold = self.untold, []
        return [*told]

    def _answer(self, row: Row) -> list[Sighting]:
        message, at = table(row.message), milliseconds(row.timestamp)
        fields = _agent(row) | {"provider": "anthropic", "request_id": row.request_id}
        fields["requested_model"] = row.requested_model
        if row.is_api_error_message:
            fields.update(success=False, error=row.api_error_status or row.error)
        elif message.get("model") == "<synthetic>":  # Claude Code's own words.
            return []
        else:
            values.take(fields, message, {"id": "response_id", "model": "response_model", "stop_reason": "finish"})
            fields |= _usage(message.get("usage"))
        call = self.call(fields, self.request[1] if row.request_ref == self.request[0] else None, at)
        by = (call.response.request_id or call.response.id) if call.response else None
        for block in tables(message.get("content")):
            if block.get("type") == "tool_use":
                self.ask(block.get("id"), block.get("name"), at, by)
        done = []
        if (earlier := self.answer) and _id(call) and _id(call) == _id(earlier):
            if _output(call) < _output(earlier) and self.untold:
                return []
            call.attempts = earlier.attempts
        else:
            done = self.pause()
            self._count_attempts(call)
        self.answer, self.untold = call, [*self._inner_calls(row, message, at), call]
        return done

    def _errand(self, row: Row) -> list[Sighting]:
        """A call outside the conversation, as for a compaction: one row for what was sent, and one for what came."""
        self.errand_model = label(table(row.attachment.get("sent")).get("model")) or self.errand_model
        came = table(row.attachment.get("came"))
        fields = _usage(came.get("usage")) | {"provider": "anthropic", "requested_model": self.errand_model or ""}
        values.take(fields, came, {"requestId": "request_id", "stop_reason": "finish"})
        call = self.call(fields, None, milliseconds(row.timestamp))
        return [call] if call.usage else []

    def _count_attempts(self, call: InvocationTelemetry) -> None:
        if self.failures and call.outcome:
            ends = [*(("error", error) for error in self.failures), (call.outcome.status, call.outcome.error_type)]
            call.attempts = [Attempt(index, *end) for index, end in enumerate(ends, 1)]
        self.failures = []

    def _inner_calls(self, row: Row, message: dict[str, Any], at: int | None) -> list[InvocationTelemetry]:
        """They have no id of their own, so they get the answer's and their place in it."""
        calls = []
        for place, step in enumerate(tables(table(message.get("usage")).get("iterations")), 1):
            if step.get("type") in _INNER_CALLS:
                names = {"provider": "anthropic", "response_id": f"{message.get('id')}#{place}"}
                fields = _agent(row) | names | _usage(step)
                fields["response_model"] = step.get("model") or message.get("model") or ""
                calls.append(self.call(fields, None, at))
        return calls

    def _results(self, row: Row) -> list[Sighting]:
        found = []
        for block in tables(table(row.message).get("content")):
            if block.get("type") == "tool_result":
                body, failed = text_of(block.get("content")), bool(block.get("is_error"))
                fields = _agent(row)
                fields.update(success=not failed, tool_result=body)
                if failed and (exited := _EXIT_CODE(body)):
                    fields["exit_code"] = exited[1]
                if body.startswith("<persisted-output>"):
                    fields["truncated"] = True
                found += self.tool(block.get("tool_use_id"), fields, milliseconds(row.timestamp))
        return found


def _agent(row: Row) -> Fields:
    """Before sub-agents had files and ids of their own, their rows were only marked."""
    return (
        {"agent_instance": row.agent_id or "sidechain", "agent_name": row.attribution_agent} if row.is_sidechain else {}
    )


def _usage(usage: object) -> Fields:
    """`input_tokens` leaves cached tokens out."""
    fields: Fields = {"success": True}
    values.take(fields, usage, _COUNTS)
    values.take(fields, table(usage).get("cache_creation"), {"ephemeral_1h_input_tokens": "cache_write_1h"})
    values.take(fields, table(usage).get("output_tokens_details"), {"thinking_tokens": "reasoning"})
    values.add_tokens(fields, "input", "cache_read", "cache_write")
    return fields


def _id(call: InvocationTelemetry) -> str | None:
    return call.response.id if call.response else None


def _output(call: InvocationTelemetry) -> int:
    return (call.usage.output_tokens or 0) if call.usage else 0
