"""Validates the normalized events that a harness gives to `trace record`. What is not on the allowlist is refused."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

import msgspec

from gitplus.batching import batched
from gitplus.errors import BadInput
from gitplus.privacy.labels import MAX_LABEL, label
from gitplus.records import trace
from gitplus.records.document import Fact, type_of

_OURS = (trace.WriterClosed, trace.Message)
TYPES = {str(kind.__struct_config__.tag): kind for kind in get_args(trace.TraceFact) if kind not in _OURS}
_DETAIL = {str(kind.__struct_config__.tag) for kind in get_args(trace.Detail)}
_REFERENCES = {"invocation-telemetry": "exposure", "tool-operation": "invocation", "workspace-transition": "operation"}
_TARGETS = {
    "exposure": trace.ContextExposure,
    "invocation": trace.InvocationTelemetry,
    "operation": trace.ToolOperation,
}

Resolve = Callable[[str], tuple[str, Fact | None] | None]
"""The qualified id and the fact of the record, in this session, that a revision or abbreviation names."""


def parse(document: bytes, resolve: Resolve) -> list[Fact]:
    """The facts of one JSON event, or of an array of them. An array of detail becomes batches."""
    try:
        given = msgspec.json.decode(document)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BadInput(f"The event is not UTF-8 JSON: {why}", "Give an object, an array or JSON Lines.") from None
    events = given if isinstance(given, list) else [given]
    if len(events) > 1 and all(isinstance(event, dict) and str(event.get("type")) in _DETAIL for event in events):
        events = [{"type": "batch", "entries": some} for some in batched(events, trace.MAX_BATCH_ENTRIES)]
    if not events:
        raise BadInput("The array holds no event", "Give at least one.")
    return [_fact(event, resolve) for event in events]


def _fact(event: Any, resolve: Resolve) -> Fact:
    kind = TYPES.get(str(event.get("type"))) if isinstance(event, dict) else None
    if kind is None:
        raise BadInput("The event has no known `type`", f"Use one of: {', '.join(TYPES)}.")
    entries = event.get("entries")
    for part in [event, *(entries if isinstance(entries, list) else ())]:
        _respell(part, resolve)
    try:
        fact: Fact = msgspec.convert(event, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error) if label(str(error)) else "a value is not one of those allowed"
        raise BadInput(f"The event is invalid: {problem}", "docs/format.md lists each type's fields.") from None
    if unfit := next(_unfit(event, msgspec.to_builtins(fact), "$"), None):
        raise unfit
    for entry in fact.entries if isinstance(fact, trace.Batch) else [fact]:
        _check_meaning(entry)
    return fact


def _respell(event: Any, resolve: Resolve) -> None:
    """Qualify references, and take Specification 1's `tool.type` for the stored `tool.kind`."""
    if not isinstance(event, dict):
        return
    if isinstance(tool := event.get("tool"), dict) and "type" in tool:
        tool.setdefault("kind", tool.pop("type"))
    if (name := _REFERENCES.get(str(event.get("type")))) is None:
        return
    reference = event.get(name)
    holder, key = (reference, "record") if isinstance(reference, dict) else (event, name)
    if not isinstance(holder.get(key), str):
        return
    found = resolve(holder[key]) if label(holder[key]) else None
    target = found[1] if found else None
    if isinstance(target, trace.Batch) and holder is reference and holder.get("index") in range(len(target.entries)):
        target = target.entries[int(holder["index"])]
    if found is None or not isinstance(target, _TARGETS[name]):
        wanted = _TARGETS[name].__struct_config__.tag
        raise BadInput(f"`{name}` names no {wanted} record of this session", "Give the id that recording it printed.")
    holder[key] = found[0]


def _unfit(given: object, kept: object, path: str) -> Iterator[BadInput]:
    if isinstance(given, dict) and isinstance(kept, dict):
        for name, value in given.items():
            if name in kept:
                yield from _unfit(value, kept[name], f"{path}.{name}")
            elif value is not None:
                where = f"{path}.{label(name) or '…'}"
                yield BadInput(
                    f"`{where}` is not a field that is stored", "Remove it; docs/format.md lists the fields."
                )
    elif isinstance(given, list) and isinstance(kept, list):
        for index, pair in enumerate(zip(given, kept, strict=True)):
            yield from _unfit(*pair, f"{path}[{index}]")
    elif isinstance(given, str) and given and label(given) is None:
        yield BadInput(
            f"`{path}` looks like a secret, has a control character, or is over {MAX_LABEL} characters",
            "Records can never be erased, so they hold short names only.",
        )


def _check_meaning(fact: Fact) -> None:
    capture = fact.capture if isinstance(fact, trace.Sighting) else fact
    if getattr(capture, "stage", None) not in (None, *trace.STAGES):
        raise BadInput(f"The {type_of(fact)} has an unknown stage", f"Use one of: {', '.join(trace.STAGES)}.")
    if getattr(fact, "content", None) is not None:
        raise BadInput("An event cannot bring `content`", "Remove it, or record with `git+ context for --session`.")
    usage: trace.Usage | None = getattr(fact, "usage", None)
    if usage is None:
        return
    if usage.source == "estimated" and not usage.estimator:
        raise BadInput("Estimated usage must name its estimator", "Add `usage.estimator`.")
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_write_input_tokens or 0)
    if usage.input_tokens is not None and cached > usage.input_tokens:
        raise BadInput("`usage.inputTokens` is less than its cached part", "Include cached tokens in it.")
    if usage.output_tokens is not None and (usage.reasoning_output_tokens or 0) > usage.output_tokens:
        raise BadInput("`usage.outputTokens` is less than its reasoning part", "Include reasoning tokens in it.")
