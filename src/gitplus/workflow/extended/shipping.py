"""Ends a job at Level 3: each signal is mirrored, sent directly or through a Collector, and put in the artifact."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from gitplus.otlp.request import Signal
from gitplus.workflow.extended import events, measures, route
from gitplus.workflow.loose import json_object
from gitplus.workflow.runtime import artifact, delivery, endpoints, job, mirror
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.delivery import Delivery
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.logs import Logs
from gitplus.workflow.runtime.metrics import Metrics
from gitplus.workflow.runtime.payload import SCOPE, Payload, Scope, Span
from gitplus.workflow.runtime.runner import DIAGNOSTICS, Runner


@dataclass
class Extras:
    """`own` is the span that the job's logs belong to. The rest is Level 2's, already mirrored and filtered."""

    own: Context
    native: list[Span]
    opening: Sequence[Payload] = ()
    closing: Sequence[Payload] = ()
    waiting: Sequence[Payload] = ()
    elsewhere: Sequence[Payload] = ()


def ship(runner: Runner, state: Job, extras: Extras) -> None:
    """Traces go first and logs last, so that each can tell of the failures before it."""
    scope = Scope(SCOPE, str(state.resource.get("service.version", "")))
    native = [job.record(runner, line) for line in state.in_lines((scope, span) for span in extras.native)]
    folder, companions = artifact.new_folder(runner, state), {}
    deliveries: dict[int, Delivery] = {}
    with ExitStack() as cleanup:
        send = route.sender(runner, endpoints.resolve(runner).usable, state.delivered, folder, cleanup)
        if state.context.sampled and "traces" in runner.signals:
            fresh = [*extras.closing, *native, *extras.waiting]
            deliveries = send("traces", list(delivery.batches_of(fresh)), list(delivery.batches_of(extras.opening)))
        signal: Signal
        for signal, build in (("metrics", _metrics), ("logs", _logs)):
            if signal in runner.signals and (built := build(runner, state, extras)):
                line = built.encode()
                companions[signal] = line, len(built)
                job.record_encoded(runner, signal, line)
                for place, sent in send(signal, [(line, len(built))], []).items():
                    deliveries[place] = deliveries.get(place, sent) if sent.complete else sent
    payloads = [*extras.opening, *extras.elsewhere, *extras.waiting, *extras.closing, *native]
    artifact.write(runner, state, folder, payloads, deliveries, companions)


def _metrics(runner: Runner, state: Job, extras: Extras) -> Metrics:
    metrics = Metrics(state.resource, extras.native[0].times[0])
    measures.of_spans(runner, metrics, extras.native)
    measures.of_files(runner, metrics, state, extras.own)
    measures.of_failures(metrics, [*state.diagnostics, *runner.diagnostics], extras.own)
    return metrics


def _logs(runner: Runner, state: Job, extras: Extras) -> Logs:
    logs = Logs(state.resource, runner.redactor)
    between = map(json_object, mirror.lines(job.folder_of(runner, state.context) / DIAGNOSTICS))
    ours = [*state.diagnostics, *runner.diagnostics]
    events.of_diagnostics(logs, [*ours, *(said for said in between if said not in ours)], extras.own)
    events.of_spans(logs, extras.native, (span for line in extras.waiting for span in line.spans))
    if runner.job == "agent":
        for conclusion in extras.closing[-1].spans if extras.closing else ():
            events.of_output(logs, conclusion, extras.own)
    return logs
