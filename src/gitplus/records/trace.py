"""The facts on a trace ref. These fields are the allowlist: nothing else about a signal can be stored."""

from typing import Annotated, Literal

import msgspec

from gitplus.records.document import Content, Count, Document, Fact, QualifiedId, nullable

SEMCONV_PROFILE = "open-telemetry/semantic-conventions-genai"
PROXY_SCOPE = "gh-aw-api-proxy"
REPORTED = "ci-reported"
"""A reason in a health record: the telemetry came from files that an agent could have edited."""
RESTATES = "gitplus.restates"
"""Marks a workflow span that tells again, in the conventions' words, what other spans have told."""
RUN_TOTALS_MAPPING = "gh-aw/"
"""Agent runs of this mapping sum the calls that were made beside them in their trace, not only those inside them."""
STAGES = ("sdk-export", "local-collector", "remote-collector", "hook", "embedded", "other")
MAX_BATCH_ENTRIES = 200
TRANSCRIPT = "transcript"
"""The `signal` of a fact that was read from an agent's own log of its session."""
IMPORT = "import"
"""The `transport` of a fact that was recorded after the event."""
TAP = "tap"
"""The `transport` of what the model tap saw pass."""
SNAPSHOT = "snapshot"
"""The `transport` of a change that was found by comparing snapshots of the work tree."""
GATEWAY_SCOPE = "gh-aw-mcpg"
"""The `producer` of what the MCP gateway saw pass."""
REQUEST_LOG = "request-log"
"""The `transport` of an exposure that was read from an agent's own log of its requests, after the call was made."""

Status = Literal["unset", "ok", "error"]
LimitSource = Literal["provider", "model-catalog", "harness-config", "runtime", "other"]
Evidence = Literal["observed", "reported"]
Unseen = Literal["provider-history", "provider-edits", "system-prompt", "attachment"]
Nanoseconds = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class Locator(Document):
    """One entry of a batch record."""

    record: QualifiedId
    index: Count


Reference = QualifiedId | Locator


class Semconv(Document):
    profile: str
    revision: str


class Capture(Document):
    """How a fact reached Git+. For a log, the trace and span are those that were active when it was emitted."""

    transport: str
    stage: str | None = None
    trace_id: str | None = None
    span_id: str | None = None
    parent_span_id: str | None = None
    signal: str | None = None
    producer: str | None = None
    mapping: str | None = None
    semconv: Semconv | None = None
    adherence: Literal["strict", "best-effort"] | None = None
    remote_parent: bool | None = None


class Operation(Document):
    name: str


class Model(Document):
    provider: str | None = None
    requested: str | None = None
    response: str | None = None


class Response(Document):
    finish_reasons: list[str] | None = None
    id: str | None = None
    request_id: str | None = None


class Usage(Document):
    """Input includes cached tokens, and output includes reasoning."""

    source: Literal["provider", "harness", "estimated", "other"]
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None
    cache_write_1h_input_tokens: Count | None = msgspec.field(default=None, name="cacheWrite1hInputTokens")
    estimator: str | None = None


class Outcome(Document):
    status: Status
    error_type: str | None = None


class Attempt(Document):
    index: Annotated[int, msgspec.Meta(ge=1)]
    status: str
    error_type: str | None = None


class Context(Document):
    render_bytes: Count | None = None
    compacted: bool | None = None
    context_window_tokens: Count | None = None
    context_window_source: LimitSource | None = None
    effective_input_limit_tokens: Count | None = None
    effective_input_limit_source: LimitSource | None = None


class Agent(Document):
    """`instance` names one run of a sub-agent, where the producer tells them apart."""

    id: str | None = None
    name: str | None = None
    version: str | None = None
    instance: str | None = None


class Conversation(Document):
    external_id: str


class Timing(Document):
    start_unix_nano: Nanoseconds | None = None
    end_unix_nano: Nanoseconds | None = None
    first_chunk_ms: Count | None = None


class Tool(Document):
    name: str
    call_id: str | None = None
    kind: str | None = None
    description: str | None = None


class Result(Document):
    bytes: Count | None = None
    digest: str | None = None
    truncated: bool | None = None
    exit_code: int | None = None


class Mutation(Document):
    paths: Count | None = None
    before_tree: QualifiedId | None = None
    after_tree: QualifiedId | None = None


class Sighting(Fact, kw_only=True):
    """Something that an agent did, as one signal told it. Several sightings may tell of the same thing."""

    capture: Capture | None = nullable()
    agent: Agent | None = None
    conversation: Conversation | None = None
    timing: Timing | None = None


class InvocationTelemetry(Sighting, tag="invocation-telemetry", kw_only=True):
    """One logical model call."""

    exposure: QualifiedId | None = nullable()
    operation: Operation | None = None
    model: Model | None = None
    response: Response | None = None
    usage: Usage | None = None
    outcome: Outcome | None = None
    context: Context | None = None
    attempts: list[Attempt] | None = None
    content: Content | None = None


class Message(Sighting, tag="message", kw_only=True):
    """What a person typed to an agent. It is written only where content is captured."""

    role: str
    content: Content | None = None


class InvocationAttempt(Sighting, tag="invocation-attempt", kw_only=True):
    """One HTTP request of a call, from a producer that reports it apart from the call."""

    outcome: Outcome
    model: Model | None = None


class ToolOperation(Sighting, tag="tool-operation", kw_only=True):
    """`request_id` is the provider's id of the call that asked for the tool."""

    invocation: QualifiedId | None = nullable()
    tool: Tool
    outcome: Outcome | None = None
    result: Result | None = None
    mutation: Mutation | None = None
    request_id: str | None = None


class AgentOperation(Sighting, tag="agent-operation", kw_only=True):
    """An agent or workflow run. Its usage sums the calls inside it, and counts only when those were not seen."""

    operation: Operation
    model: Model | None = None
    usage: Usage | None = None
    outcome: Outcome | None = None


class Retrieval(Sighting, tag="retrieval-diagnostic", kw_only=True):
    """A look-up. It is no evidence that the model was shown what was found."""

    data_source: str | None = None
    documents: Count | None = None
    outcome: Outcome | None = None


class ContextCompaction(Sighting, tag="context-compaction", kw_only=True):
    evidence: Evidence
    strategy: str | None = nullable()
    reason: str | None = nullable()
    before_tokens: Count | None = None
    after_tokens: Count | None = None


class ContextTruncation(Sighting, tag="context-truncation", kw_only=True):
    evidence: Evidence
    reason: str | None = None
    before_tokens: Count | None = None
    after_tokens: Count | None = None


class WorkspaceTransition(Sighting, tag="workspace-transition", kw_only=True):
    """`paths` counts the files that differ; `omitted`, the changed files whose content the later tree lacks."""

    operation: Reference | None = nullable()
    before_tree: QualifiedId
    after_tree: QualifiedId
    paths: Count | None = None
    omitted: Count | None = None


class Answered(Document):
    """How a request was answered, as far as that finds its call. These tokens are never summed."""

    response_id: str | None = None
    request_id: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class ContextExposure(Sighting, tag="context-exposure", kw_only=True):
    """What a model was about to be shown. `content` names what of it was retained: pack, view, earlier and render.

    The fields after that are for an exposure that was read from a request. `previous` is the exposure of the request
    that it follows on from, `dropped_pieces` of whose texts are gone. `unseen` is what the request does not spell out.
    """

    pack: QualifiedId
    render_format: str
    render_digest: str
    content: Content | None = None
    previous: QualifiedId | None = None
    dropped_pieces: Count | None = None
    unseen: list[str] | None = None
    answer: Answered | None = None
    reserved_output_tokens: Count | None = None
    context: Context | None = None

    @property
    def from_request(self) -> bool:
        """Whether it was read from a request, and not made by the harness that built one."""
        return self.capture is not None and self.capture.transport in (TAP, REQUEST_LOG)


class SpanLink(Fact, tag="span-link"):
    """A span that is not recorded itself, but is an ancestor of one that is."""

    trace_id: str
    span_id: str
    parent_span_id: str | None = None


class TraceHealth(Fact, tag="trace-health", kw_only=True):
    """What is known of loss. `request` is a digest of the export request, so that a resent one counts once."""

    stage: str | None = None
    source: str
    sampling: str
    transformed: bool
    dropped: Count
    reasons: list[str] | None = None
    unrecognized: Count | None = None
    request: str | None = None


class WriterClosed(Fact, tag="writer-closed"):
    """A writer's last record on this ref, with the number that it wrote before."""

    records: Count


Detail = ToolOperation | AgentOperation | Retrieval | InvocationAttempt | SpanLink


class Batch(Fact, tag="batch"):
    """High-volume detail under one signature. An entry is located by this record's id and its index."""

    entries: Annotated[list[Detail], msgspec.Meta(min_length=1, max_length=MAX_BATCH_ENTRIES)]


TraceFact = (
    InvocationTelemetry
    | Message
    | Detail
    | ContextCompaction
    | ContextTruncation
    | WorkspaceTransition
    | ContextExposure
    | TraceHealth
    | WriterClosed
    | Batch
)
