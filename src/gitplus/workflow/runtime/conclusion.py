"""The last step of a job: end its spans, write them down, send what is waiting, and prepare the artifact."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gitplus.records.trace import RESTATES
from gitplus.words import some
from gitplus.workflow.runtime import artifact, context, endpoints, job
from gitplus.workflow.runtime.delivery import LAST_FLUSH_SECONDS, deliver
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.payload import Payload, Span
from gitplus.workflow.runtime.results import closing_spans
from gitplus.workflow.runtime.runner import Runner


def conclude(runner: Runner) -> None:
    """Never raises."""
    with runner.carrying_on("gh_aw.export.failure", "The job's last spans were lost"):
        _conclude(runner)


def _conclude(runner: Runner) -> None:
    """The order is that of section 16: spans end, the mirror is written, and only then is anything sent."""
    endpoints.mask(runner)
    setup = context.active(runner)
    if setup is None or not setup.span_id:
        runner.report("gh_aw.context.invalid", "No telemetry was sent, since the job's setup did not run")
        return
    folder = job.folder_of(runner, setup)
    if (state := job.load(folder)) is None:
        runner.report("gh_aw.mirror.read_failure", "The job's state is gone, and with it the spans of its steps")
        state = job.stand_in(runner, setup)
    state.context = setup
    opening = [runner.redactor.payload(state.setup)] if state.setup else []
    seen = {setup.span_id}
    elsewhere = _gathered(runner, state, _read(runner, folder / job.SENT), seen)
    waiting = [*_read(runner, folder / job.WAITING), *(_from_gh_aw(runner, state) if state.adopted else ())]
    waiting = _gathered(runner, state, waiting, seen)
    ended = closing_spans(runner, state)
    closing = [job.record(runner, state.wrap(span)) for span in ended]
    if runner.signals:
        from gitplus.workflow.extended import hierarchy, ids, shipping

        root = state.root or ids.root_of(runner, setup, detached=False)
        native = hierarchy.job_spans(runner, state, root, ended)
        own = root._replace(span_id=native[0].span_id)
        shipping.ship(runner, state, shipping.Extras(own, native, opening, closing, waiting, elsewhere))
        return

    usable = endpoints.resolve(runner).usable if setup.sampled else {}
    work = {
        place: (destination, [*([] if place in state.delivered else opening), *closing, *waiting])
        for place, destination in usable.items()
    }
    deliveries = deliver(runner, work, LAST_FLUSH_SECONDS)
    payloads = [*opening, *elsewhere, *waiting, *closing]
    artifact.write(runner, state, artifact.new_folder(runner, state), payloads, deliveries, {})


def _read(runner: Runner, path: Path) -> list[Payload]:
    payloads, unreadable = job.read(path)
    if unreadable:
        runner.report(
            "gh_aw.mirror.read_failure", f"The job's mirror has {some(unreadable, 'line')} with no OTLP spans"
        )
    return payloads


def _from_gh_aw(runner: Runner, state: Job) -> Iterator[Payload]:
    """What gh-aw's helpers wrote to the mirror under this job's setup span."""
    children = defaultdict(list)
    for found in (found for written in job.read(runner.mirror)[0] for found in written.walk()):
        children[found[2].parent_span_id].append(found)
    parents = [state.context.span_id]
    while parents:
        for _, scope, span in children.pop(parents.pop(), ()):
            if not job.built_in(span.name):
                parents.append(span.span_id)
                yield Payload.of({}, scope, [span])


def _gathered(runner: Runner, state: Job, payloads: list[Payload], seen: set[str]) -> list[Payload]:
    """Spans that untrusted steps wrote: each once, under the job's own resource, and filtered again.

    This step knows the credentials, and theirs did not. Nor can they pass a span off as a built-in one.
    """
    fresh = {span.span_id: (scope, span) for written in payloads for _, scope, span in written.walk()}
    kept = [(scope, span) for scope, span in fresh.values() if not (span.span_id in seen or _poses(span))]
    seen.update(fresh)
    return [runner.redactor.payload(line) for line in state.in_lines(kept)]


def _poses(span: Span) -> bool:
    return bool(job.built_in(span.name)) or RESTATES in span.told
