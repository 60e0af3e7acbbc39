"""Cuts a hook's payload down to an event, which has only names, ids, counts and flags: never what was said or done."""

import re
from zlib import crc32

TYPE_CHECKING = False  # Importing `typing` would cost a third of a hook's time.
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

_SHARED = {"UserPromptSubmit": "turn", "PreToolUse": "before", "PostToolUse": "after", "PostCompact": "compacted"}
EVENTS = {
    "claude": _SHARED | {"PostToolUseFailure": "after", "Stop": "stop", "StopFailure": "stop", "SessionEnd": "end"},
    "codex": _SHARED | {"SubagentStop": "delegated", "Stop": "stop", "SessionEnd": "end"},
    # Gemini's PreCompress and Copilot's preCompact fire before anyone knows whether there will be a compaction.
    "gemini": {
        "BeforeAgent": "turn",
        "BeforeTool": "before",
        "AfterTool": "after",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    },
    "copilot": {
        "userPromptSubmitted": "turn",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "agentStop": "stop",
        "sessionEnd": "end",
    },
}
"""For each agent, the hooks that we use and the kind of event that each is."""


def event(agent: str, hook: str, payload: "Json") -> "Json | None":
    """None for a hook that tells us nothing."""
    kind = EVENTS[agent].get(hook)
    session = _name(payload.get("parentAgentId") or payload.get("session_id") or payload.get("sessionId"))
    instance = _name(payload.get("agent_id") or payload.get("agentId"))
    transcript = _text(payload.get("transcript_path"))
    if not kind or not session or (instance and kind in ("turn", "stop", "end")):
        return None
    if agent == "claude" and not (transcript or "").endswith(f"{session}.jsonl"):
        return None  # Other agents run Claude Code's hooks as well as their own.
    found = {"agent": agent, "kind": kind, "session": session, "instance": instance}
    if kind in ("before", "after"):
        found["tool"] = _name(payload.get("tool_name") or payload.get("toolName")) or "unknown"
        found["call"] = _name(payload.get("tool_use_id"))
        found |= _RESULTS[agent](payload) if kind == "after" else {}
    elif kind == "compacted":
        found["reason"] = _name(payload.get("trigger"))
    elif agent in ("claude", "codex"):
        found["transcript"] = _text(payload.get("agent_transcript_path")) or transcript
    return {name: value for name, value in found.items() if value is not None}


def arguments(found: "Json", payload: "Json") -> object:
    """What a finished tool call was given. It shows which lines the call wrote, and is no part of the event."""
    return payload.get("tool_input") or payload.get("toolArgs") if found["kind"] == "after" else None


def _claude(payload: "Json") -> "Json":
    if "error" in payload:
        error = "interrupted" if payload.get("is_interrupt") else None
        return {"ok": False, "error": error, "exit": _number(r"\AExit code (\d{1,3})\b", payload["error"])}
    given = payload.get("tool_response")
    response = _table(given)
    file = _table(response.get("file"))
    cut = response.get("truncated") or response.get("persistedOutputPath") or file.get("truncatedByTokenCap")
    texts = given, file.get("content"), response.get("content"), response.get("stdout"), response.get("stderr")
    return {"ok": True, "bytes": _size(*texts), "truncated": True if cut else None}


def _codex(payload: "Json") -> "Json":
    """It does not say whether a command worked."""
    text = _text(payload.get("tool_response"))
    cut = text and text.startswith("Warning: truncated output")
    status = _number(r"\AExit code: (\d{1,3})\n", text) if payload.get("tool_name") == "apply_patch" else None
    return {"ok": None if status is None else not status, "bytes": _size(text), "truncated": cut or None}


def _gemini(payload: "Json") -> "Json":
    response = _table(payload.get("tool_response"))
    text, error = response.get("llmContent"), response.get("error")
    ending = r"\nExit Code: (\d{1,3})\n(?:Process Group PGID: \d+\n)?(?:</untrusted_context>)?\Z"
    status = _number(ending, text) if payload.get("tool_name") == "run_shell_command" else None
    return {"ok": not error, "error": _name(_table(error).get("type")), "exit": status, "bytes": _size(text)}


def _copilot(payload: "Json") -> "Json":
    result = _table(payload.get("toolResult"))
    text, verdict = result.get("textResultForLlm"), _name(result.get("resultType"))
    status = _number(r" with exit code (\d{1,3})>\Z", text) if payload.get("toolName") == "bash" else None
    ok = verdict == "success"
    # A run's hook and the repository's get the same payload, and a call has no id.
    digest = crc32(ascii(payload).encode()) if "timestamp" in payload else None
    return {"ok": ok, "error": None if ok else verdict, "exit": status, "bytes": _size(text), "digest": digest}


_RESULTS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "copilot": _copilot}


def _table(value: object) -> "Json":
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _name(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= 128 and value.isascii() and " " not in value else None


def _size(*values: object) -> int | None:
    texts = [value for value in values if isinstance(value, str)]
    return sum(len(text.encode(errors="replace")) for text in texts) if texts else None


def _number(pattern: str, text: object) -> int | None:
    match = re.search(pattern, text) if isinstance(text, str) else None
    return int(match[1]) if match else None
