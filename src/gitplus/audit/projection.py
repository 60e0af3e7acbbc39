"""The Invocation projection: what every interface shows of a trace."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from gitplus.audit import calls as call_rules
from gitplus.audit import lanes as lane_rules
from gitplus.audit.ancestry import Ancestry
from gitplus.audit.causes import Causes
from gitplus.audit.duplicates import Call, identify
from gitplus.audit.exposures import Exposure, Joined, join
from gitplus.audit.gatewayed import tool_calls
from gitplus.audit.lanes import Lane
from gitplus.audit.presence import Edit, Shown
from gitplus.audit.prices import Cost
from gitplus.audit.sightings import Seen, Thing, place_of
from gitplus.records import trace
from gitplus.records.document import Fact
from gitplus.trust.verdicts import Verdict

RULES = 3
"""Raise it whenever a trace would sum or read differently. Indexes are then rebuilt, and summaries set aside."""
_STANDALONE = (trace.Retrieval, trace.ContextCompaction, trace.ContextTruncation, trace.WorkspaceTransition)


class Operation(msgspec.Struct, eq=False):
    """Anything that happened other than a model call. `linked_by` says why it stands under its Invocation.

    `by_file_times` marks a tool call whose mutation is its own only because the files changed while it ran.
    """

    thing: Thing[Any]
    lane: str
    linked_by: str | None = None
    by_file_times: bool = False


class Invocation(msgspec.Struct, eq=False):
    """One logical model call. `call` is None for an exposure whose call never reported.

    `aggregate` marks an agent run's totals that stand in for calls which were not seen one by one. `shown` and
    `edits` take the reading of content, and are filled in by `audit.shown.attach`.
    """

    first: Seen[Any]
    lane: str
    call: Call | None
    exposures: Sequence[Joined] = ()
    operations: list[Operation] = []
    aggregate: bool = False
    trust: Verdict = Verdict.VERIFIED
    cost: Cost | None = None
    shown: Shown | None = None
    edits: list[Edit] = []

    @property
    def exposure(self) -> Exposure | None:
        return self.exposures[0].exposure if self.exposures else None

    @property
    def records(self) -> list[str]:
        """The qualified ids of all the records that tell of it."""
        things: list[Thing[Any] | None] = [*(joined.exposure for joined in self.exposures), self.call]
        return list(dict.fromkeys(seen.record for thing in things if thing for seen in thing.sightings))

    @property
    def context(self) -> trace.Context | None:
        """The call's, with an input limit from its exposure: the one given, or the window less the reserved output."""
        told = self.call.fact.context if self.call else None
        if not self.exposures or (told and told.effective_input_limit_tokens):
            return told
        fact, known = self.exposures[0].exposure.fact, told or trace.Context()
        limit, source = None, known.context_window_source
        if fact.context:
            limit, source = fact.context.effective_input_limit_tokens, fact.context.effective_input_limit_source
        elif known.context_window_tokens and fact.reserved_output_tokens:
            limit = max(0, known.context_window_tokens - fact.reserved_output_tokens)
        if not limit:
            return told
        return msgspec.structs.replace(known, effective_input_limit_tokens=limit, effective_input_limit_source=source)

    @property
    def input_pressure(self) -> float | None:
        """Input tokens over the effective input limit. The context window is another limit, and never stands in."""
        fact = self.call.fact if self.call and not self.aggregate else None
        taken = fact.usage.input_tokens if fact and fact.usage else None
        limit = context.effective_input_limit_tokens if (context := self.context) else None
        return taken / limit if taken is not None and limit else None


class Projection(msgspec.Struct):
    """Invocations, and the operations that have none, each in ledger order.

    `audit.shown.attach` adds the edits that came before any Invocation, and each shown path's last known blob.
    """

    invocations: list[Invocation]
    operations: list[Operation]
    lanes: list[Lane]
    missing_parents: int
    early_edits: list[Edit] = []
    final_blobs: dict[str, str | None] | None = None


def project(facts: Sequence[Seen[Fact]]) -> Projection:
    """Project facts that are all equally trusted."""
    kinds: defaultdict[type, list[Seen[Any]]] = defaultdict(list)
    for seen in facts:
        kinds[type(seen.fact)].append(seen)
    ancestry = Ancestry(facts)
    tools, runs = tool_calls(kinds[trace.ToolOperation]), identify(kinds[trace.AgentOperation])
    tries = identify(kinds[trace.InvocationAttempt])
    calls, wrappers = call_rules.logical_calls(kinds[trace.InvocationTelemetry], tries, [*tools, *runs], ancestry)
    stand_ins = call_rules.stand_ins(runs, calls, ancestry)
    joined, unanswered = join([Thing(seen.fact, [seen]) for seen in kinds[trace.ContextExposure]], calls)
    others = [*tools, *runs, *wrappers, *(thing for kind in _STANDALONE for thing in identify(kinds[kind]))]

    things: list[Thing[Any]] = [*calls, *others, *unanswered]
    lanes, lane_of = lane_rules.assign(sorted(things, key=lambda thing: thing.first.position), ancestry)
    rows = {call: Invocation(call.first, lane_of[call], call, joined.get(call, ())) for call in calls}
    invocations = [
        *rows.values(),
        *(Invocation(run.first, lane_of[run], call, aggregate=True) for run, call in stand_ins.items()),
        *(Invocation(exposure.first, lane_of[exposure], None, [Joined(exposure, "")]) for exposure in unanswered),
    ]
    operations = [Operation(thing, lane_of[thing]) for thing in others if thing not in stand_ins]
    operations.sort(key=lambda operation: operation.thing.first.position)
    invocations.sort(key=lambda invocation: invocation.first.position)
    return Projection(invocations, _attach(operations, rows), lanes, ancestry.missing_parents())


def _attach(operations: list[Operation], rows: dict[Call, Invocation]) -> list[Operation]:
    """Put each tool call, and each transition that it caused, under its Invocation. Returns the others."""
    if not operations:
        return []
    causes = Causes(list(rows))
    homes: dict[Operation, Invocation] = {}
    tools: dict[object, Operation] = {}
    for operation in operations:
        if isinstance(operation.thing.fact, trace.ToolOperation):
            tools.update(((seen.record, seen.index), operation) for seen in operation.thing.sightings)
            if asker := causes.of(operation.thing):
                homes[operation], operation.linked_by = rows[asker[0]], asker[1]
    for operation in operations:
        fact = operation.thing.fact
        if isinstance(fact, trace.WorkspaceTransition) and (tool := fact.operation):
            cause = tools.get(place_of(tool))
            if cause:
                _note_mutation(cause.thing, fact)
                cause.by_file_times |= fact.capture is not None and fact.capture.transport == trace.SNAPSHOT
                if cause in homes:
                    homes[operation], operation.linked_by = homes[cause], "record"
        if operation in homes:
            homes[operation].operations.append(operation)
    return [operation for operation in operations if operation not in homes]


def _note_mutation(tool: Thing[trace.ToolOperation], change: trace.WorkspaceTransition) -> None:
    """A tool call is recorded before its transition. Several transitions may share paths, so those are not summed."""
    mutation = trace.Mutation(change.paths, change.before_tree, change.after_tree)
    if earlier := tool.fact.mutation:
        if earlier.after_tree != change.before_tree:
            return
        mutation = trace.Mutation(None, earlier.before_tree, change.after_tree)
    tool.fact = msgspec.structs.replace(tool.fact, mutation=mutation)
