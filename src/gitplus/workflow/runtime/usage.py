"""An agent's runs in a job, and what they used: as our receiver saw it, or as gh-aw's files tell it."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from gitplus.records import trace
from gitplus.words import some
from gitplus.workflow.loose import count, known, word
from gitplus.workflow.runtime import mirror, payload
from gitplus.workflow.runtime.job import Job, folder_of
from gitplus.workflow.runtime.runner import Runner

_REQUESTS = "sandbox/firewall/logs/api-proxy-logs/token-usage.jsonl"
_FIELDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens")


class Usage(msgspec.Struct):
    """Counts as the provider gives them, which is gh-aw's way: Anthropic's input leaves the cache out."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    turns: int | None = None
    effective_tokens: int | None = None
    requested_model: str = ""
    model: str = ""
    finish_reasons: list[str] | None = None

    @classmethod
    def of(cls, used: trace.Usage) -> "Usage":
        """One call's counts, as a record has them."""
        cache = used.cache_read_input_tokens, used.cache_write_input_tokens
        return cls(used.input_tokens, used.output_tokens, *cache, used.reasoning_output_tokens)

    @property
    def tokens(self) -> dict[str, Any]:
        counted = [part for part in (self.input_tokens, self.output_tokens) if part is not None]
        counts = {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "total_tokens": sum(counted) if counted else None,
            "cache_read.input_tokens": self.cache_read_tokens,
            "cache_creation.input_tokens": self.cache_write_tokens,
            "reasoning.output_tokens": self.reasoning_tokens,
        }
        return known({f"gen_ai.usage.{name}": value for name, value in counts.items()})


class Run(msgspec.Struct):
    """One run of an agent. `end` and `status` are unknown if it was killed along with its step."""

    span_id: payload.SpanId
    start: int
    end: int | None = None
    status: int | None = None
    engine: str = ""
    limit_minutes: float | None = None
    usage: Usage = msgspec.field(default_factory=Usage)

    def save(self, folder: Path) -> None:
        mirror.replace(folder / f"agent-{self.span_id}.json", payload.encode(self))


def runs(runner: Runner, state: Job) -> list[Run]:
    """The runs under `workflow job agent`, or else the one that gh-aw's files show."""
    found = []
    for path in folder_of(runner, state.context).glob("agent-*.json"):
        with runner.carrying_on("gh_aw.agent.error", "An agent's run could not be read back"):
            found.append(msgspec.json.decode(mirror.read(path), type=Run))
    if killed := sum(run.end is None for run in found):
        runner.report("gh_aw.agent.error", f"The calls and usage of {some(killed, 'killed agent run')} were lost")
    if not found and (start := _number(runner, "agent_cli_start_ms.txt", state)):
        output = runner.fresh("agent_output.json", start * 10**6)
        end = output.lstat().st_mtime_ns if output else None
        status = _number(runner, "agent_execution_exit_code.txt", state)
        found.append(Run(state.context.child().span_id, start * 10**6, end, status))
    if len(found) == 1 and not found[0].usage.tokens:
        found[0].usage = from_files(runner, state)
    return sorted(found, key=lambda run: run.start)


def from_files(runner: Runner, state: Job) -> Usage:
    """Later jobs download the agent's files, so they count only the requests that were made while they ran."""
    is_agent = runner.job == "agent"
    lines = (line for line in runner.documents(_REQUESTS, state.since) if is_agent or _after(line, state.since))
    requests = list({word(line, "request_id") or index: line for index, line in enumerate(lines)}.values())
    summed = runner.document("agent_usage.json", state.since) if is_agent else {}
    usage = Usage(
        turns=len(requests) or None,
        effective_tokens=count(summed.get("effective_tokens")),
        model=word(summed, "primary_model") or commonest(word(line, "model") for line in requests),
    )
    for name in _FIELDS:
        parts = [part for line in requests if (part := count(line.get(name))) is not None]
        whole = count(summed.get(name))
        setattr(usage, name, whole if whole is not None else sum(parts) if parts else None)
    return usage


def commonest(models: Iterable[str | None]) -> str:
    return next((name for name, _ in Counter(filter(None, models)).most_common(1)), "")


def _after(line: dict[str, Any], since: int) -> bool:
    try:
        return datetime.fromisoformat(word(line, "timestamp")).timestamp() * 10**9 >= since
    except (ValueError, OverflowError):
        return False


def _number(runner: Runner, name: str, state: Job) -> int | None:
    path = runner.fresh(name, state.since)
    digits = mirror.read(path).strip() if path else b""
    return int(digits) if digits.isdigit() and len(digits) <= 13 else None
