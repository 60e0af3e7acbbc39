"""The sink of the agent's loopback receiver. It holds no credential, and keeps nothing that could be content."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from gitplus import __version__
from gitplus.audit.projection import Projection, project
from gitplus.audit.sightings import Seen, own_span
from gitplus.audit.totals import total
from gitplus.capture import normalize
from gitplus.capture.lineage import Lineage
from gitplus.errors import BadInput, GitPlusError
from gitplus.otlp import signals
from gitplus.otlp.decode import decode
from gitplus.otlp.request import Receipt, Request
from gitplus.privacy.labels import error_class, label
from gitplus.records.document import Fact
from gitplus.records.trace import GATEWAY_SCOPE
from gitplus.workflow.runtime import job
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.payload import Scope, Span, pairs
from gitplus.workflow.runtime.redaction import STANDARD_CONTENT
from gitplus.workflow.runtime.usage import Usage, commonest

MAX_FACTS = 100_000
MAX_LINKS = 500_000
MAX_CONTENTS = 200

_MAX_DEPTH = 256
_is_name = re.compile(r"[\w.:/-]{1,64}(?: [\w.:/@-]{1,63})?", re.ASCII).fullmatch
_is_label = re.compile(
    r"gen_ai\.(?:operation\.name|system|provider\.name|request\.model|response\.(?:model|id|finish_reasons)"
    r"|tool\.(?:name|type|call\.id)|agent\.(?:id|name|version)|conversation\.id)"
    r"|mcp\.(?:method\.name|protocol\.version)|model|tool_name|request_id|span\.type"
    r"|mcp\.(?:method|session\.id)|jsonrpc\.request\.id|gateway\.tag|http\.request\.method|network\.transport"
    r"|server\.address"
).fullmatch
"""Agents put prompts, commands and paths under names of their own, so text is kept only under these."""


class AgentSink:
    """Keeps the facts of every signal, and the spans that are model calls, tool calls or agent runs."""

    def __init__(self, run: Context, keep: Callable[[Any], str] | None = None) -> None:
        """With `keep`, which filters it, content is set aside in `content`, by span."""
        self.lost = 0
        self.content: dict[str, dict[str, Any]] = {}
        self._keep = keep
        self._run = run
        self._facts: list[Fact] = []
        self._lineage = Lineage()
        self._parents: dict[str, str | None] = {}
        self._spans: dict[str, tuple[Scope, Span]] = {}

    def record(self, requests: Sequence[Request]) -> list[Receipt | GitPlusError]:
        answers: list[Receipt | GitPlusError] = []
        for request in requests:
            try:
                answers.append(Receipt() if request.signal == "metrics" else self._take(request))
            except BadInput as error:
                self.refused(error)
                answers.append(error)
        return answers

    def refused(self, error: GitPlusError) -> None:
        self.lost += 1

    def usage(self, engine: str) -> Usage:
        """Each call counts once, however many signals told of it."""
        invocations = self.projection.invocations
        sums, calls = total(invocations), [row.call.fact for row in invocations if row.call]
        read, written, taken = sums.cache_read_input_tokens, sums.cache_write_input_tokens, sums.input_tokens
        if engine == "claude" and taken is not None:
            taken = max(taken - (read or 0) - (written or 0), 0)
        models = [call.model for call in calls if call.model]
        reasons = [call.response.finish_reasons for call in calls if call.response and call.response.finish_reasons]
        return Usage(
            *(taken, sums.output_tokens, read, written, sums.reasoning_output_tokens),
            turns=sum(not row.aggregate for row in invocations) or None,
            requested_model=commonest(model.requested for model in models),
            model=commonest(model.response for model in models),
            finish_reasons=reasons[-1] if reasons else None,
        )

    def spans(self) -> Iterator[tuple[Scope, Span]]:
        """Each hangs from the nearest one that was kept, or else from the run, whatever trace its sender chose."""
        self._complete_calls()
        for scope, span in self._spans.values():
            parent = self._parents.get(span.span_id)
            for _ in range(_MAX_DEPTH):
                if parent is None or parent in self._spans:
                    break
                parent = self._parents.get(parent)
            span.parent_span_id = parent if parent and parent in self._spans else self._run.span_id
            yield scope, span

    @cached_property
    def projection(self) -> Projection:
        """Read only once the receiver has stopped."""
        return project([Seen(fact, str(at), None, at, "", "") for at, fact in enumerate(self._facts)])

    def _complete_calls(self) -> None:
        """Logs are not sent on, so a call's span gets the tokens that only a log told. It is then in our scope."""
        for call in (row.call for row in self.projection.invocations if row.call and not row.aggregate):
            spans = [(key[1], seen.fact) for seen in call.sightings if (key := own_span(seen.fact))]
            told = [fact for _, fact in spans if getattr(fact, "usage", None)]
            if (used := call.fact.usage) and spans and not told and spans[0][0] in self._spans:
                _, span = self._spans[spans[0][0]]
                span.attributes = pairs(span.told | Usage.of(used).tokens)
                self._spans[span.span_id] = Scope("gitplus", __version__), span

    def _take(self, request: Request) -> Receipt:
        if len(self._facts) >= MAX_FACTS:
            raise BadInput(f"More than {MAX_FACTS:,} signals came from one agent")
        export = decode(request)
        harvests = normalize.normalize(request, export, lambda *_: "", None)
        facts = [fact for harvest in harvests.values() for fact in harvest.facts]
        links = [link for harvest in harvests.values() for link in harvest.bystanders]
        self._facts += [*facts, *self._lineage.links("", facts, links)]
        self._lineage.written("", facts)
        wanted = set(map(own_span, facts))
        for group in export.groups:
            for item in group.items:
                if self._keep and item.span_id and len(self.content) < MAX_CONTENTS:
                    for key in item.attributes.keys() & STANDARD_CONTENT:
                        self.content.setdefault(item.span_id, {})[key] = self._keep(item.attributes[key])
            for span in (item for item in group.items if isinstance(item, signals.Span)):
                if len(self._parents) < MAX_LINKS:
                    self._parents[span.span_id] = span.parent_id
                passed = group.origin.scope == GATEWAY_SCOPE and len(self._spans) < MAX_FACTS
                if passed or (span.trace_id, span.span_id) in wanted:
                    scope = Scope(group.origin.scope, group.origin.version)
                    self._spans[span.span_id] = scope, self._without_content(span)
        receipt = normalize.receipt(harvests)
        self.lost += receipt.rejected
        return receipt

    def _without_content(self, span: signals.Span) -> Span:
        told = {key: value for key, value in span.attributes.items() if _is_plain_fact(key, value)}
        operation = label(told.get("gen_ai.operation.name")) or "agent.operation"
        error = error_class(span.attributes.get("error.type")) or "_OTHER"
        end = span.end if 0 < span.end < 2**63 else time.time_ns()
        return job.span(
            span.name if _is_name(span.name) else operation,
            self._run._replace(span_id=span.span_id),
            "",
            (span.start if 0 < span.start <= end else end, end),
            told,
            span.kind if 0 <= span.kind <= 5 else 0,
            (error, "") if span.status == signals.STATUS_ERROR else None,
        )


def _is_plain_fact(key: str, value: Any) -> bool:
    if isinstance(value, str | list):
        return bool(_is_label(key)) and all(map(label, value if isinstance(value, list) else [value]))
    return bool(_is_name(key))
