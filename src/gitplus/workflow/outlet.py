"""Where the spans of a command go, when it may be run in a job, under `git+ run`, or on its own."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from gitplus import __version__
from gitplus.capture.harness import sdk
from gitplus.capture.harness.trail import Trail
from gitplus.otlp.destination import Destination
from gitplus.otlp.request import SIGNALS, Signal
from gitplus.words import some
from gitplus.workflow import names
from gitplus.workflow.runtime import artifact, attributes, endpoints, job
from gitplus.workflow.runtime.delivery import FLUSH_SECONDS, Sender, batches_of, dispatch
from gitplus.workflow.runtime.payload import Payload, Scope, Span
from gitplus.workflow.runtime.runner import Runner

_MAX_REPEATS = 5


class Quiet(Runner):
    """For a command whose stdout is a protocol or a document, and which may run for weeks: it masks without a word."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._times = Counter[str]()
        self._unsaid_losses = 0
        super().__init__(environ)

    def command(self, name: str, value: str = "") -> None:
        return None

    def report(self, event: str, message: str, severity: str = "warning", **fields: int | str) -> None:
        self._times[event] += 1
        if self._times[event] <= _MAX_REPEATS:
            super().report(event, message, severity, **fields)
        else:
            self._unsaid_losses += int(fields.get("lost", 0))

    def sum_up(self) -> None:
        """Say what was held back."""
        for event, times in self._times.copy().items():
            if times > _MAX_REPEATS:
                lost = self._unsaid_losses if event == "gh_aw.export.failure" else 0
                tail = f", and {some(lost, 'more item')} did not arrive" if lost else ""
                super().report(event, f"This happened {some(times - _MAX_REPEATS, 'more time')}{tail}")


class Outlet:
    """To the enclosing run's receiver; or to the job's last step; or to the endpoints.

    Spans wait for the last step if this one has no credential, or if only a Collector may send.
    `service` names the resource outside of Actions, where nothing is mirrored unless a folder is named.
    """

    def __init__(self, runner: Runner, run: Trail | None, service: str) -> None:
        endpoints.mask(runner)
        runner.mask([run.token] if run else [])
        self.runner = runner
        self.job = None if run else job.current(runner)
        self._run, self._untrusted = run, bool(self.job) and not runner.get(names.ENDPOINTS, names.HEADERS)
        self._collected = bool(self.job) and runner.get(names.MODE) == "collector"
        self._waits = self._untrusted or self._collected
        self.mirrored = not run and bool(self.job or runner.in_actions or runner.get(names.FOLDER))
        self.resource = self.job.resource if self.job else _resource(runner, service)
        resolves = not (run or self._untrusted) and runner.get(names.ENDPOINTS, names.IF_MISSING)
        self._listed = endpoints.resolve(runner).usable if resolves else None
        self._senders = {} if self._waits else {place: Sender(to) for place, to in self._targets("traces").items()}

    @property
    def leads_anywhere(self) -> bool:
        return bool(self._senders) or self.mirrored

    def send(self, spans: list[Span], scope: str, *, sampled: bool = True) -> None:
        """Filter, mirror and deliver."""
        lines = Payload.lines(self.resource, Scope(scope, __version__), spans)
        name = job.WAITING if self._waits else job.SENT
        copy = job.folder_of(self.runner, self.job.context) / name if self.job else None
        for line in lines:
            job.record(self.runner, line, copy, to_mirror=self.mirrored)
        if sampled and self._senders:
            batches = list(batches_of(lines))
            dispatch(
                self.runner, "traces", {place: (to, batches) for place, to in self._senders.items()}, FLUSH_SECONDS
            )

    def send_encoded(self, signal: Signal, body: bytes, items: int) -> None:
        """Mirror and deliver metrics or logs, which have been filtered."""
        runner = self.runner
        if not items or signal not in (runner.signals or SIGNALS):
            return
        if self.mirrored:
            job.record_encoded(runner, signal, body)
        if self._untrusted and runner.get(names.ENDPOINT):
            problem = f"The {signal} were only mirrored. Give this step {names.ENDPOINTS} to have them sent"
            runner.report("gh_aw.config.missing", problem)
        targets, batches = self._targets(signal), [(body, items)]
        if self.job and self._collected and targets:
            from gitplus.workflow.extended.route import sender

            with ExitStack() as cleanup:
                sender(runner, targets, (), artifact.new_folder(runner, self.job), cleanup)(signal, batches, [])
        else:
            dispatch(runner, signal, {place: (to, batches) for place, to in targets.items()}, FLUSH_SECONDS)

    def _targets(self, signal: Signal) -> dict[int, Destination]:
        """A workflow's variables follow the workflow's rules, and the standard ones an SDK's."""
        if run := self._run:
            return {1: Destination(run.url, headers={"authorization": f"Bearer {run.token}"})}
        if self._untrusted or signal not in (self.runner.signals or SIGNALS):
            return {}
        if self._listed is not None:
            return self._listed
        route = sdk.route(self.runner.environ)
        return {1: route.destinations[signal]} if route and signal in route.destinations else {}


def _resource(runner: Runner, service: str) -> dict[str, Any]:
    if runner.in_actions:
        return attributes.resource(runner)
    return {"service.name": service, "service.version": __version__, **attributes.own_resource(runner)}
