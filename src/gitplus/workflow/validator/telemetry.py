"""Judges a mirror, line by line."""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from gitplus.errors import BadInput
from gitplus.otlp.bodies import within_limit
from gitplus.otlp.request import MAX_BODY_BYTES
from gitplus.otlp.signals import STATUS_OK
from gitplus.privacy.secrets import DEFAULT
from gitplus.workflow.headers import is_sensitive
from gitplus.workflow.loose import json_object
from gitplus.workflow.runtime import job, payload, redaction
from gitplus.workflow.runtime.attributes import SYSTEMS
from gitplus.workflow.runtime.payload import SCOPE, Attributed, Scope, Span
from gitplus.workflow.validator.findings import Finding, must, should

if TYPE_CHECKING:
    from gitplus.workflow.validator.extended import Hierarchy

_RESOURCE = ("service.name", "gh-aw.workflow.name", "gh-aw.repository", "gh-aw.run.id", "github.run_id")
_EVERY_JOB_SPAN = ("workflow.name", "run.id", "run.attempt", "run.actor", "repository", "staged")
_CONCLUSION = (
    "run.status",
    "action_minutes",
    "error_count",
    "warning_count",
    "output.item_count",
    "otlp.export_errors",
)
_OUTCOME = ("type", "result", "source_run_id", "source_workflow", "repo")


class Judge:
    """Memory holds ids, never whole spans."""

    def __init__(self, hierarchy: "Hierarchy | None" = None) -> None:
        self._hierarchy = hierarchy
        self._file = ""
        self._has_jobs = True
        self._phases: dict[tuple[str, str], str] = {}
        self._agents: list[tuple[int, str, str]] = []
        self._conclusions: Counter[tuple[str, str]] = Counter()
        self._traces: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)

    def mirror(self, path: Path) -> Iterator[Finding]:
        self._file = str(path)
        try:
            with path.open("rb") as file:
                for number, line in enumerate(iter(lambda: within_limit(file.readline(MAX_BODY_BYTES + 1)), b""), 1):
                    if text := line.removeprefix(codecs.BOM_UTF8).strip():
                        yield from self._line(number, text)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}", "Check its name and permissions.") from None
        if not self._has_jobs and not any(self._phases.values()):
            return
        if "setup" not in self._phases.values():
            yield must("9.2", 1, "there is no built-in setup span")
        elif not self._conclusions:
            yield should("14", 1, "there is no conclusion span: the mirror was taken before the job ended")
        for number, trace, parent in self._agents:
            if self._phases.get((trace, parent)) == "conclusion":
                yield should("9.2", number, "a conclusion span is the parent of the earlier agent span")

    def _line(self, number: int, text: bytes) -> Iterator[Finding]:
        try:
            found = payload.decode(text)
        except payload.UNREADABLE as error:
            document = json_object(text)
            if not document:
                yield must("14", number, "a line is not one complete JSON object")
            elif "resourceSpans" in document and isinstance(error, msgspec.ValidationError):
                field = re.findall(r"\.(\w+)", str(error).partition(" - at ")[2])[-1:] or ["resourceSpans"]
                yield must("14", number, f"a line is not valid OTLP JSON, at `{field[0]}`")
            elif not document.keys() & {"resourceLogs", "resourceMetrics"}:
                yield must("14", number, "a line has no `resourceSpans`")
            elif self._hierarchy:
                from gitplus.workflow.validator.extended import other_signal

                self._has_jobs = False
                yield from other_signal(number, "logs" if "resourceLogs" in document else "metrics", text)
            return
        for source in found.resource_spans:
            yield from _privacy(number, source.resource, ())
        for resource, scope, span in found.walk():
            yield from _any_span(number, span)
            opted_in = bool(self._hierarchy) and span.told.get(redaction.CAPTURED) == "full"
            for holder in (span, *span.events, *span.links):
                yield from _privacy(number, holder, redaction.STANDARD_CONTENT if opted_in else ())
            if self._hierarchy:
                self._has_jobs &= "cicd.pipeline.result" not in span.told
                yield from self._hierarchy.add(self._file, number, span)
            yield from self._place(number, resource, span)
            if built_in := job.built_in(span.name):
                yield from _identity(number, resource.told, scope)
                yield from _built_in(number, span, built_in[1], built_in[2])

    def _place(self, number: int, source: Attributed, span: Span) -> Iterator[Finding]:
        built_in, key = job.built_in(span.name), (span.trace_id, span.span_id)
        if key in self._phases:
            yield must("9.2", number, "a span id occurs twice")
        self._phases[key] = phase = built_in[2] if built_in else ""
        if phase == "agent":
            self._agents.append((number, span.trace_id, span.parent_span_id))
        if phase == "conclusion":
            self._conclusions[parent := (span.trace_id, span.parent_span_id)] += 1
            if not span.parent_span_id:
                yield must("7.4", number, "a conclusion span has no parent")
            elif self._conclusions[parent] > 1:
                yield must("9.2", number, "one job has two conclusion spans")
        if phase and "github.run_id" in (resource := source.told):
            run = tuple(str(resource.get(f"github.{name}")) for name in ("repository", "run_id", "run_attempt"))
            if self._traces[run] and span.trace_id not in self._traces[run]:
                yield should("9.1", number, "one run has more than one trace")
            self._traces[run].add(span.trace_id)


def _any_span(number: int, span: Span) -> Iterator[Finding]:
    told, (start, end) = span.told, span.times
    if start < 10**17:
        yield must("4.4", number, "a span's times are not nanoseconds since 1970")
    if end < start:
        yield must("4.4", number, "a span ends before it starts")
    if redaction.is_unbounded(span.name) and not span.name.startswith(("chat ", "generate_content ")):
        yield must("9.9", number, "a span's name holds an id, a number or a URL")
    if span.failed and "error.type" not in told:
        yield must("10.5", number, "a failed span has no `error.type`")
    if DEFAULT.finds(span.name) or (span.status and DEFAULT.finds(span.status.message)):
        yield must("15.1", number, "a span's name or status message holds a credential")
    if len(span.events) > 128 or len(span.links) > 128:
        yield should("15.4", number, "a span has more than 128 events or links")
    if told.get("gen_ai.operation.name") == "execute_tool" and "gen_ai.tool.name" not in told:
        yield should("10.4", number, "a tool span has no `gen_ai.tool.name`")
    if span.name.startswith("mcp.") and "mcp.method.name" not in told:
        yield must("10.4", number, "an MCP span has no `mcp.method.name`")
    if span.name == "gh-aw.outcome.evaluate":
        lacking = (name for name in _OUTCOME if f"gh-aw.outcome.{name}" not in told)
        yield from (should("13.3", number, f"an outcome span has no `gh-aw.outcome.{name}`") for name in lacking)


def _privacy(number: int, holder: Attributed, content: tuple[str, ...]) -> Iterator[Finding]:
    if len(holder.attributes) > redaction.MAX_ATTRIBUTES:
        yield should("15.4", number, f"a record has more than {redaction.MAX_ATTRIBUTES} attributes")
    for key, value in holder.told.items():
        name, is_content, sensitive = _about(key)
        texts = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
        if is_content and key not in content:
            yield must("15.2", number, f"`{name}` holds content")
        if any(DEFAULT.finds(text) for text in texts) or (sensitive and redaction.is_header(key)):
            yield must("15.1", number, f"`{name}` holds a credential")
        elif sensitive and any(text.upper() != redaction.REDACTED for text in texts):
            yield should("15.1", number, f"`{name}` is named like a credential, and is not redacted")
        if key not in content and any(len(text) > redaction.MAX_VALUE for text in texts):
            yield should("15.4", number, f"`{name}` is longer than {redaction.MAX_VALUE:,} characters")


@lru_cache(4096)
def _about(key: str) -> tuple[str, bool, bool]:
    """How to name a key, whether it is for content, and whether it reads like a credential's."""
    return DEFAULT.scrub(key)[:64], bool(redaction.is_content(key)), bool(is_sensitive(key))


def _identity(number: int, resource: dict[str, Any], scope: Scope) -> Iterator[Finding]:
    for key in _RESOURCE:
        if not isinstance(resource.get(key), str):
            yield must("8.1", number, f"the resource has no string `{key}`")
    if not re.fullmatch(r"gh-aw(\..+)?", str(resource.get("service.name", "gh-aw"))):
        yield should("8.1", number, "`service.name` is not gh-aw.<workflow-id>, which only the workflow may choose")
    if scope.name != SCOPE or not scope.version:
        yield must("8.4", number, "a built-in span's scope is not `gh-aw` with a version")


def _built_in(number: int, span: Span, job_name: str, phase: str) -> Iterator[Finding]:
    told = span.told
    if job_name != "job" and told.get("gh-aw.job.name") != job_name:
        yield must("10.2", number, "`gh-aw.job.name` is missing, or is not the job in the span's name")
    if span.status and span.status.code == STATUS_OK:
        yield should("10.5", number, "success is marked OK, not left unset")
    if phase != "agent":
        for name in (*_EVERY_JOB_SPAN, *(_CONCLUSION if phase == "conclusion" else ())):
            if f"gh-aw.{name}" not in told:
                yield must("17.1", number, f"a {phase} span has lost the shipped attribute `gh-aw.{name}`")
        return
    if "gen_ai.operation.name" not in told:
        yield must("10.3", number, "an agent span has no `gen_ai.operation.name`")
    if str(told.get("gh-aw.engine.id")) in SYSTEMS and not told.get("gen_ai.system"):
        yield must("10.3", number, "the agent span of a known engine has no `gen_ai.system`")
    counts = [told[key] for key in ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens") if key in told]
    if not all(type(count) is int for count in counts):
        yield must("10.3", number, "a token count is not an integer")
    elif counts and told.get("gen_ai.usage.total_tokens") != sum(counts):
        yield should("10.3", number, "`gen_ai.usage.total_tokens` is missing, or is not input plus output")
