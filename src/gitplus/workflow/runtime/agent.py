"""Runs an agent inside a job. It reports to our loopback receiver, and the job's last step sends that on."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack

from gitplus.capture import prompts
from gitplus.capture.child import Child
from gitplus.capture.harness import Endpoint, wire
from gitplus.git.files import held_temporary_folder
from gitplus.otlp.listen import listen
from gitplus.otlp.receiver import Receiver
from gitplus.workflow.extended import calls
from gitplus.workflow.names import is_trusted_variable
from gitplus.workflow.runtime import job
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.runner import Runner
from gitplus.workflow.runtime.sink import AgentSink
from gitplus.workflow.runtime.usage import Run

_FAILURE = "gh_aw.agent.error"
_reaches_further = re.compile(
    r"GITHUB_(?:ENV|PATH|OUTPUT|STATE)|ACTIONS_(?:ID_TOKEN_REQUEST_\w+|RUNTIME_TOKEN)"
).fullmatch
"""With these, an agent could set up a later, trusted step, or mint the exporter's token itself."""


def run_agent(runner: Runner, command: Sequence[str]) -> int:
    """The agent's status. Whatever goes wrong with telemetry, it runs."""
    argv = list(command)
    env = {
        name: value
        for name, value in runner.environ.items()
        if not (is_trusted_variable(name) or _reaches_further(name))
    }
    state, finish = job.current(runner), None
    with ExitStack() as cleanup:
        if state is None:
            runner.report(
                "gh_aw.context.invalid",
                "The agent is not traced, since the job's setup did not run",
            )
        else:
            with runner.carrying_on(_FAILURE, "The agent is not traced"):
                own = state.context.child()
                run = Run(own.span_id, time.time_ns(), limit_minutes=_minutes(runner))
                listener, url = listen()
                cleanup.enter_context(listener)
                keep = runner.redactor.content if runner.capture == "full" else None
                endpoint, sink = Endpoint(url, os.urandom(16).hex()), AgentSink(own, keep)
                scratch = cleanup.enter_context(held_temporary_folder("gitplus-job-"))
                launch = wire(command, env | own.variables, endpoint, scratch)
                run.engine = runner.get("GH_AW_INFO_ENGINE_ID") or launch.harness or ""
                run.save(job.folder_of(runner, state.context))
                finish = Receiver(listener, endpoint.token, sink), sink, run
                argv, env = launch.argv, launch.env | (prompts.switches(launch.harness) if keep else {})
        status = _run(runner, argv, env)
        if state and finish:
            with runner.carrying_on(_FAILURE, "The agent's telemetry was lost"):
                _finish(runner, state, *finish, status)
    return status


def _run(runner: Runner, argv: list[str], env: dict[str, str]) -> int:
    """What the agent prints is text to the runner, never a workflow command."""
    word = os.urandom(16).hex()
    if runner.in_actions:
        runner.command("stop-commands", word)
    try:
        return Child(argv, env).wait()
    finally:
        if runner.in_actions:
            print(flush=True)
            runner.command(word)


def _finish(runner: Runner, state: Job, receiver: Receiver, sink: AgentSink, run: Run, status: int) -> None:
    folder = job.folder_of(runner, state.context)
    run.end, run.status = time.time_ns(), status
    try:
        run.save(folder)
    finally:
        receiver.stop()
    run.usage = sink.usage(state.common.get("gh-aw.engine.id") or run.engine)
    run.save(folder)
    for line in state.in_lines(sink.spans()):
        job.record(runner, line, folder / job.WAITING)
    if runner.signals:
        calls.save(runner, calls.path_of(folder, run.span_id), sink.projection, sink.content)
    if sink.lost:
        runner.report(_FAILURE, f"{sink.lost} of the agent's requests or signals could not be read")


def _minutes(runner: Runner) -> float | None:
    given = runner.get("GH_AW_TIMEOUT_MINUTES")
    return float(given) if given.isdecimal() else None
