"""Codex: a usage record for each call, or in older versions only running totals that are often repeated.

A fork or a sub-agent may begin with a copy of its parent's rows, all stamped with the time of the copy.
"""

import re
from collections.abc import Iterable
from typing import Any, ClassVar

import msgspec

from gitplus.capture.dialects import codex as dialect
from gitplus.capture.dialects import values
from gitplus.capture.dialects.vocabulary import Fields
from gitplus.capture.shapes import table
from gitplus.capture.transcripts.parser import Head, Parser, milliseconds, text_of
from gitplus.privacy.labels import identifier, label
from gitplus.records import ids
from gitplus.records.trace import Sighting, ToolOperation

_COUNTS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cached_input_tokens": "cache_read",
    "cache_write_input_tokens": "cache_write",
    "reasoning_output_tokens": "reasoning",
}
_PROVIDERS = ("openai", "azure", "ollama", "lmstudio")  # Any other name is one that the user made up.
_TURN_STARTS = ("task_started", "turn_started")
_CUT = re.compile(r"^(?:Warning: truncated output|Total output lines: \d)", re.MULTILINE).search
_COPY_PAUSE_MS = 1000


class Payload(msgspec.Struct, gc=False):
    """The fields that are read. Their types differ between kinds of row, so none is declared."""

    type: Any = None
    id: Any = None
    session_id: Any = None
    thread_id: Any = None
    turn_id: Any = None
    parent_thread_id: Any = None
    forked_from_id: Any = None
    history_base: Any = None
    subagent_history_start_ordinal: Any = None
    source: Any = None
    agent_role: Any = None
    cwd: Any = None
    git: Any = None
    model: Any = None
    model_provider: Any = None
    model_context_window: Any = None
    response_id: Any = None
    usage: Any = None
    info: Any = None
    name: Any = None
    call_id: Any = None
    output: Any = None


class Row(msgspec.Struct, gc=False):
    type: Any = None
    timestamp: Any = None
    ordinal: Any = None
    payload: Payload | list[Any] | str | None = None


decode = msgspec.json.Decoder(Row).decode


def head(rows: Iterable[Row]) -> Head | None:
    """The first row describes the thread."""
    row = next(iter(rows), Row())
    meta, started = row.payload, milliseconds(row.timestamp)
    if row.type != "session_meta" or not isinstance(meta, Payload) or not isinstance(meta.id, str) or not started:
        return None
    return Head("codex", meta.id, _parent(meta), started, str(meta.cwd or ""), label(table(meta.git).get("branch")))


def _parent(meta: Payload) -> str | None:
    spawn = table(table(table(meta.source).get("subagent")).get("thread_spawn"))
    names = (meta.session_id, meta.parent_thread_id, spawn.get("parent_thread_id"))
    return next((name for name in names if isinstance(name, str) and name != meta.id), None)


class Copy(msgspec.Struct):
    """The parent's rows, while they last. `dated` is whether the turn that is being read is known to be older."""

    at: int
    ends: int | None
    dated: bool = False


class Codex(Parser):
    """`held` are finished tool calls, which older versions write before the count of the call that asked for them."""

    mapping: ClassVar[str] = "codex/transcript-1"

    thread: dict[str, str | int | None] | None = None
    copy: Copy | None = None
    total: int | None = None
    has_records: bool = False
    uncounted: list[str] = msgspec.field(default_factory=list)
    held: list[ToolOperation] = msgspec.field(default_factory=list)

    def read(self, line: bytes) -> list[Sighting]:
        row = decode(line)
        if not isinstance(told := row.payload, Payload):
            return []
        kind, at = told.type if row.type in ("event_msg", "response_item") else row.type, milliseconds(row.timestamp)
        if kind == "session_meta":
            self._begin(told, at or 0)
            return []
        if self.copy and not self._is_copied(self.copy, row, told, at or self.copy.at):
            self.copy = None
        if kind == "turn_context" or kind in _TURN_STARTS:
            self._turn(kind, told)
        elif kind == "token_count":
            return self._running_total(table(told.info), at)
        return [] if self.copy else self._own(kind, told, at)

    def pause(self) -> list[Sighting]:
        held, self.held = self.held, []
        return [*held]

    def _begin(self, meta: Payload, at: int) -> None:
        """A second description is the parent's, and starts the copy."""
        ends = values.count(meta.subagent_history_start_ordinal)
        if self.thread is None:
            self.thread = {"provider": meta.model_provider if meta.model_provider in _PROVIDERS else None}
            if _parent(meta):
                self.thread |= {"agent_instance": self.conversation, "agent_name": label(meta.agent_role)}
            if ends or (meta.forked_from_id and not meta.history_base):
                self.copy = Copy(at, ends)
            self.has_records = bool(meta.history_base)
        elif meta.id != self.conversation and self.total is None:
            self.copy = self.copy or Copy(at, None)

    def _is_copied(self, copy: Copy, row: Row, told: Payload, at: int) -> bool:
        """By the best evidence there is: the time in a turn's id, the row's number, or else the first pause."""
        if told.turn_id is not None:
            turn, born = ids.id_time(str(told.turn_id)), ids.id_time(self.conversation or "")
            if turn and born and turn >= born:
                return False
            copy.dated = bool(turn and born)
        if copy.ends and (ordinal := values.count(row.ordinal)) is not None:
            return ordinal < copy.ends
        paused, copy.at = at - copy.at >= _COPY_PAUSE_MS, max(at, copy.at)
        return copy.dated or not paused

    def _turn(self, kind: str, told: Payload) -> None:
        self.thread = self.thread or {}
        if kind == "turn_context":
            self.thread["requested_model"] = label(told.model)
        else:
            self.thread |= {"window": values.count(told.model_context_window), "window_source": "runtime"}
            self.has_records &= self.total is None
            self.uncounted = []

    def _own(self, kind: object, told: Payload, at: int | None) -> list[Sighting]:
        match kind:
            case "token_usage_record" if told.thread_id in (None, self.conversation):
                self.has_records = True
                named = {"response_id": told.response_id} | ({"requested_model": told.model} if told.model else {})
                return self._call(told.usage, named, at)
            case "function_call" | "custom_tool_call" | "local_shell_call":
                self.ask(told.call_id, told.name or "shell", at, None)
                self.uncounted += filter(None, [identifier(told.call_id)])
            case "function_call_output" | "custom_tool_call_output":
                done = self.tool(told.call_id, self._result(told), at)
                if told.call_id not in self.uncounted:
                    return done
                self.held += [fact for fact in done if isinstance(fact, ToolOperation)]
            case "compacted":
                return [*self.pause(), self.compaction(self._fields(), at)]
        return []

    def _running_total(self, info: dict[str, Any], at: int | None) -> list[Sighting]:
        """It tells of a call only if it moved, and no usage record told of that call."""
        totals = table(info.get("total_token_usage"))
        if not totals:
            return []
        before, self.total = self.total, sum(values.tokens(totals, name) or 0 for name in _COUNTS)
        if self.copy or self.has_records or self.total == before:
            return []
        return self._call(info.get("last_token_usage"), {}, at)

    def _call(self, usage: object, named: Fields, at: int | None) -> list[Sighting]:
        fields = self._fields() | named | {"success": True}
        values.take(fields, usage, _COUNTS)
        call = self.call(fields, None, at)
        if not call.usage and not call.response:
            return []
        by = call.response.id if call.response else None
        for asked in filter(None, map(self.asked.get, self.uncounted)):
            asked.by = by
        for tool in self.held:
            tool.request_id = by
        self.uncounted = []
        return [call, *self.pause()]

    def _result(self, told: Payload) -> Fields:
        """Only a command's result says whether it worked. Older versions wrap it in JSON."""
        body = text_of(told.output)
        fields = self._fields() | {"tool_result": body}
        if (asked := self.asked.get(str(told.call_id))) and asked.name in (*dialect.SHELLS, "apply_patch"):
            values.take(fields, values.embedded_json(body).get("metadata"), {"exit_code": "exit_code"})
            if (status := fields.get("exit_code", dialect.exit_code(body))) is not None:
                fields.update(exit_code=status, success=status in (0, "0"))
            if _CUT(body[:400]):
                fields["truncated"] = True
        return fields

    def _fields(self) -> Fields:
        return {name: value for name, value in (self.thread or {}).items() if value is not None}
