"""Specification 1's detail view of an Invocation, and the line of an operation."""

from collections.abc import Iterator

from gitplus.audit.documents import evidence, is_tapped
from gitplus.audit.projection import Invocation, Operation
from gitplus.audit.sightings import duration, failed
from gitplus.cli import phrases, shown_view
from gitplus.cli.sheet import BAD, BOLD, DOUBT, Row
from gitplus.records import ids, trace
from gitplus.trust.verdicts import Verdict

_ATTEMPT_WORDS = {"ok": "success", "unset": "status not reported"}


def heading_rows(row: Invocation) -> list[Row]:
    doubt = [] if row.trust is Verdict.VERIFIED else [Row(None, [row.trust.replace("-", " ")], BAD, 2)]
    return [Row(None, [f"Invocation {phrases.short_record(row.first.record)}"], BOLD), *doubt]


def sections_of(row: Invocation, *, among_exposed: bool = False) -> Iterator[tuple[str, list[Row]]]:
    """A section is left out when nothing is known of it. Where other calls have exposures, the lack of one is said."""
    call = row.call.fact if row.call else None
    moves = [op for op in row.operations if isinstance(op.thing.fact, trace.WorkspaceTransition)]
    sections = {
        "Context": [*shown_view.context_rows(row, among_exposed), *_context(row, row.context)],
        "Runtime": _runtime(row, call) if call else [Row(None, ["the call never reported"], DOUBT)],
        "Attempts": _attempts(call.attempts) if call and call.attempts else (),
        "Operations": [operation_row(op) for op in row.operations if op not in moves],
        "Workspace": [*(Row(None, operation_row(op).parts[1:]) for op in moves), *shown_view.edit_rows(row)],
        "Capture": _capture(call.capture if call else row.first.fact.capture, is_tapped(row)),
    }
    for title, section in sections.items():
        if section and (rows := [one for one in section if one.parts]):
            yield title, rows


def operation_row(operation: Operation) -> Row:
    """What happened, on one line."""
    fact = operation.thing.fact
    outcome: trace.Outcome | None = getattr(fact, "outcome", None)
    parts = _described(fact, operation.by_file_times)
    if outcome and outcome.status != "unset":
        parts.append(_outcome(outcome))
    if took := duration(fact):
        parts.append(phrases.latency(took))
    if operation.linked_by == "sibling-span":
        parts.append("link derived")
    return Row(None, parts, BAD if failed(fact) else None)


def _described(fact: trace.Sighting, by_file_times: bool) -> list[str]:
    match fact:
        case trace.ToolOperation(tool=tool, result=result, mutation=mutation):
            result, paths = result or trace.Result(), mutation.paths if mutation else None
            return _present(
                f"tool {tool.name}",
                result.bytes is not None and phrases.some(result.bytes, "byte"),
                result.truncated and "truncated",
                result.exit_code and f"exit {result.exit_code}",
                paths is not None and f"changed {phrases.some(paths, 'path')}" + " (derived)" * by_file_times,
            )
        case trace.AgentOperation(operation=operation, agent=agent):
            return [" ".join(_present(operation.name.removeprefix("invoke_"), agent and agent.name, "run"))]
        case trace.Retrieval():
            return _present("retrieval", fact.data_source, "a diagnostic, not evidence of exposure")
        case trace.ContextCompaction() | trace.ContextTruncation():
            compacted = isinstance(fact, trace.ContextCompaction)
            sizes = " → ".join(map(phrases.number, (fact.before_tokens, fact.after_tokens)))
            return _present(
                f"context {'compaction' if compacted else 'truncation'} ({fact.evidence})",
                getattr(fact, "strategy", None),
                fact.reason,
                sizes != "- → -" and f"{sizes} tokens",
            )
        case trace.WorkspaceTransition():
            return _present(
                "workspace",
                f"{ids.bare(fact.before_tree)[:12]} → {ids.bare(fact.after_tree)[:12]}",
                fact.paths and phrases.some(fact.paths, "path"),
                fact.omitted and f"capped: {phrases.some(fact.omitted, 'file')} omitted",
            )
    return ["operation"]


def _context(row: Invocation, context: trace.Context | None) -> Iterator[Row]:
    if context is None:
        return
    if context.compacted:
        yield Row(None, ["compacted prior conversation (reported)"])
    if context.render_bytes is not None:
        yield Row("render", [f"{phrases.some(context.render_bytes, 'byte')} (observed)"])
    limits = {
        "window": (context.context_window_tokens, context.context_window_source),
        "limit": (context.effective_input_limit_tokens, context.effective_input_limit_source),
    }
    for label, (size, source) in limits.items():
        if size:
            yield Row(label, [f"{size:,} {'input ' * (label == 'limit')}tokens" + (f" ({source})" if source else "")])
    if (pressure := row.input_pressure) is not None:
        yield Row("pressure", [f"{pressure:.0%} of the input limit (derived)"], DOUBT if pressure >= 0.9 else None)


def _runtime(row: Invocation, call: trace.InvocationTelemetry) -> Iterator[Row]:
    model, classes = call.model or trace.Model(), evidence(row)
    yield Row(None, _present(call.operation and call.operation.name, model.provider))
    if row.aggregate:
        yield Row(None, ["an agent's totals, standing in for calls that were not reported"], DOUBT)
    if model.requested == model.response:
        yield Row("model", _present(model.requested))
    else:
        yield Row("requested", _present(model.requested))
        yield Row("response", _present(model.response))
    if call.usage and (counts := phrases.tokens(call.usage)):
        source = f"estimated by {call.usage.estimator}" if call.usage.source == "estimated" else "reported"
        yield Row("usage", [*counts[:-1], f"{counts[-1]} ({source})"])
    if row.cost:
        yield Row("cost", [f"{phrases.dollars(row.cost.usd)} (derived)"])
    yield Row("finish", (call.response.finish_reasons if call.response else None) or [])
    if call.outcome and (failed(call) or call.outcome.error_type):
        yield Row("outcome", [_outcome(call.outcome)], BAD if failed(call) else None)
    if (took := duration(call)) is not None:
        first = call.timing.first_chunk_ms if call.timing else None
        parts = _present(phrases.latency(took), first is not None and f"first chunk {phrases.latency(first * 10**6)}")
        yield Row("latency", [*parts[:-1], f"{parts[-1]} ({classes['timing']})"])


def _attempts(attempts: list[trace.Attempt]) -> Iterator[Row]:
    """A lone attempt that did not fail adds nothing to the outcome."""
    for attempt in attempts:
        if len(attempts) > 1 or attempt.status not in _ATTEMPT_WORDS:
            status = _ATTEMPT_WORDS.get(attempt.status, attempt.status)
            yield Row(None, [" ".join(_present(str(attempt.index), status, attempt.error_type))])


def _capture(capture: trace.Capture | None, tapped: bool) -> Iterator[Row]:
    if capture is None:
        return
    mapping = None if capture.mapping is None or capture.mapping.startswith("genai/") else capture.mapping
    yield Row(
        None,
        _present(
            "OTel GenAI" if capture.transport == "otel" else capture.transport,
            capture.stage,
            mapping,
            capture.semconv and f"semconv {capture.semconv.revision}",
            capture.adherence == "best-effort" and not mapping and "best effort",
            tapped and capture.transport != trace.TAP and "also seen by the tap",
        ),
    )


def _outcome(outcome: trace.Outcome) -> str:
    return f"{outcome.status}: {outcome.error_type}" if outcome.error_type else outcome.status


def _present(*parts: object) -> list[str]:
    return [str(part) for part in parts if part]
