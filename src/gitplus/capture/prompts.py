"""Prompts and outputs, for a repository that asks for them. Without `gitplus.captureContent` none of this runs."""

import json
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from gitplus.git.repository import Repository
from gitplus.ledger.parcel import TEXT, Parcel, scanner_for
from gitplus.ledger.store import Store
from gitplus.otlp.signals import Log, Span, Value
from gitplus.records.document import Fact
from gitplus.records.trace import Capture, InvocationTelemetry, Message, Sighting, Timing

SETTING = "gitplus.capturecontent"
MAX_CHARACTERS = 2**20
"""Of one attribute. A longer one is left out, and the text says so."""

# Attribute names, or the starts of flattened ones, and the field that each goes to.
_FIELDS = {
    "instructions": ("gen_ai.system_instructions",),
    "input": ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages", "request_text",
              "gcp.vertex.agent.llm_request"),
    "output": ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages", "ai.response.text",
               "ai.response.toolCalls", "response_text", "gcp.vertex.agent.llm_response"),
}  # fmt: skip
_HIDDEN = ("<REDACTED>", "[REDACTED]")


def is_wanted(checkout: Repository) -> bool:
    """Whether the user has turned capture on. Nothing in a work tree can."""
    return (checkout.setting(SETTING) or "").lower() in ("true", "yes", "on", "1")


def switches(harness: str | None) -> dict[str, str]:
    """The variables that make an agent send its text."""
    return {
        "OTEL_LOG_USER_PROMPTS": "1",
        "GEMINI_TELEMETRY_LOG_PROMPTS": "true",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true" if harness == "copilot" else "SPAN_ONLY",
    }


class Keeper:
    """Holds one write's text beside its facts. Salted text is never alike, so it joins a fact once that is new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._scanner = scanner_for(store.checkout)
        self._texts: dict[int, tuple[Fact, dict[str, object]]] = {}

    def hear(self, item: Span | Log, facts: Sequence[Sighting]) -> list[Sighting]:
        """Note a signal's text for its call. Returns a fact of its own for what a person typed."""
        if call := next((fact for fact in facts if type(fact) is InvocationTelemetry), None):
            self._texts[id(call)] = call, _of_call(item)
        typed = item.attributes.get("prompt") if item.name.endswith("user_prompt") else None
        if not isinstance(item, Log) or not isinstance(typed, str) or typed in ("", *_HIDDEN):
            return []
        capture = Capture("otel", trace_id=item.trace_id, span_id=item.span_id, signal="log")
        message = Message(capture=capture, timing=Timing(end_unix_nano=item.time or None), role="user")
        self._texts[id(message)] = message, {"prompt": _bounded(typed)}
        return [message]

    def parcel(self) -> Parcel:
        """For one write."""
        return Parcel(self._store, self._scanner)

    def attach(self, facts: Sequence[Fact], parcel: Parcel) -> list[Fact]:
        """The facts, each naming its text, which goes into the parcel."""
        texts = (self._texts.get(id(fact), (fact, {}))[1] for fact in facts)
        return [
            msgspec.structs.replace(fact, content={TEXT: parcel.text(text)}) if text else fact
            for fact, text in zip(facts, texts, strict=True)
        ]

    def clear(self) -> None:
        """Forget the text of a write that is over."""
        self._texts.clear()


def _of_call(item: Span | Log) -> dict[str, object]:
    attributes = dict(item.attributes)
    for event in item.events if isinstance(item, Span) else ():
        attributes |= event.attributes
    text: dict[str, object] = {}
    for field, names in _FIELDS.items():
        starts = tuple(f"{name}." for name in names)
        found = {
            name: _bounded(value) for name, value in attributes.items() if name in names or name.startswith(starts)
        }
        if found:
            text[field] = next(iter(found.values())) if len(found) == 1 else found
    return text


def _bounded(value: Value) -> object:
    """Messages come as JSON in a string. They are scanned as the text that they hold, not as its escaped form."""
    if not isinstance(value, str):
        return value
    if len(value) > MAX_CHARACTERS:
        return f"[{len(value):,} characters left out]"
    with suppress(ValueError, RecursionError):
        if value.startswith(("[", "{")) and _shallow(parsed := json.loads(value)):
            return parsed
    return value


def _shallow(value: object, depth: int = 32) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and all(_shallow(item, depth - 1) for item in inner)
