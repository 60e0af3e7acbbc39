"""Judges a workflow file: a Markdown one by its contract, and an Actions one by what its steps can see."""

import re
from collections.abc import Iterator
from pathlib import Path

from gitplus.errors import BadInput
from gitplus.workflow.compiler import last_jobs, lock, steps
from gitplus.workflow.compiler.files import contract_of
from gitplus.workflow.compiler.instrument import needs_of, steps_of
from gitplus.workflow.contract import expressions, variables
from gitplus.workflow.contract.document import parse, read_text
from gitplus.workflow.contract.table import Table, as_text
from gitplus.workflow.names import (
    DEFAULT_HEADERS_SECRET,
    ENDPOINT,
    ENDPOINTS,
    IF_MISSING,
    POLICIES,
    RESOURCE,
    is_trusted_variable,
)
from gitplus.workflow.validator.findings import Finding, must, should

_SECTIONS = (
    *((f"`{key}", "5.6") for key in ("mode", "signals", "capture-content")),
    ("if-missing", "5.5"),
    ("repeated", "5.8"),
    ("resource attributes", "15.1"),
    ("header", "5.3"),
    ("endpoint", "5.2"),
)


def judge(path: Path) -> Iterator[Finding]:
    """A fault that stops the file from being read is the only finding."""
    text = read_text(path)
    try:
        workflow = Table() if path.suffix.lower() == ".md" else parse(text, str(path))
        if "jobs" in workflow:
            yield from _actions(workflow)
        else:
            yield from (should(*_placed(path, notice)) for notice in contract_of(path).settings.notices)
    except BadInput as error:
        yield must(*_placed(path, str(error)))


def _placed(path: Path, message: str) -> tuple[str, int, str]:
    own = re.match(rf"{re.escape(str(path))}:(\d+): ", message)
    section = next((section for word, section in _SECTIONS if word in message), "5.1")
    return (section, int(own[1]), message[own.end() :]) if own else (section, 1, message)


def _actions(workflow: Table) -> Iterator[Finding]:
    env, jobs = workflow.table("env"), workflow.table("jobs")
    yield from _shared(env, "every step of the workflow")
    for key, judgement in (("OTEL_SERVICE_NAME", must), (RESOURCE, should)):
        if key not in env:
            yield judgement("6.1", env.line_of(), f"`{key}` is not set")
    policy = env.text(IF_MISSING)
    if policy and policy not in POLICIES and not expressions.has_expression(policy):
        yield must("5.5", env.line_of(IF_MISSING), f"`{IF_MISSING}` is not error, warn or ignore")
    if expressions.secrets_in(env.text(RESOURCE)):
        yield must("15.1", env.line_of(RESOURCE), "a resource attribute reads a secret")
    every_step = [step for name in jobs for step in steps_of(jobs.table(name))]
    for holder in (env, *(step.table("env") for step in every_step)):
        entries = variables.entries_in(holder, []) if holder.text(ENDPOINTS) else []
        if entries and entries[0].url != env.text(ENDPOINT):
            yield should("6.2", holder.line_of(ENDPOINTS), f"`{ENDPOINT}` is not the first endpoint")
    guarded = any(re.search(rf"{DEFAULT_HEADERS_SECRET}|otlp_default", step.text("run")) for step in every_step)
    if "GH_AW_DEFAULT_OTLP_ENDPOINT" in env.text(ENDPOINT) and not guarded:
        yield must("5.8", env.line_of(ENDPOINT), "no step fails when the default endpoint has no headers")
    for name in jobs:
        yield from _job(jobs.table(name), jobs)


def _job(job: Table, jobs: Table) -> Iterator[Finding]:
    own = steps_of(job)
    if not own:
        return
    yield from _shared(job.table("env"), "every step of a job")
    index = lock.setup_index(own)
    ours = [step for step in own if step.get("id") in (steps.SETUP_ID, steps.CONCLUSION_ID)]
    theirs = None if index is None else own[index]
    for step in own:
        if not (step in ours or step is theirs or step.get("id") == last_jobs.FINISH or lock.may_hold_headers(step)):
            yield from _shared(step.table("env"), "the agent" if lock.is_engine(step) else "an ordinary step")
        if re.search(r'"opentelemetry":\s*\{[^{}]*(?:\$\{[^{}]*\}[^{}]*)*"headers"', step.text("run")):
            yield must("6.5", step.line_of("run"), "the gateway's configuration holds the exporter's headers")
    if any(step.get("id") in (last_jobs.FINISH, last_jobs.RECORD) for step in own):
        return
    if not (ours or theirs):
        yield must("7.4", job.line_of(), "a job has no setup step, so it is in no trace")
    elif theirs and not ours:
        yield should("14", job.line_of(), "a job's mirror is not uploaded after its last span")
        traced = any(lock.setup_index(steps_of(jobs.table(need))) is not None for need in needs_of(job))
        if traced and "trace-id" not in theirs.table("with"):
            yield must("7.4", theirs.line_of(), "a job is not given the trace id of the jobs that it needs")
    elif len(ours) != 2:
        yield must("9.2", job.line_of(), "a job does not have one setup step and one conclusion step")
    elif theirs and "GITPLUS_ADOPT" not in ours[0].table("env"):
        yield must("9.2", ours[0].line_of(), "a job sends two setup spans")


def _shared(env: Table, who: str) -> Iterator[Finding]:
    for name in filter(is_trusted_variable, env):
        value = as_text(env[name])
        if value and (name != ENDPOINTS or '"headers"' in value or expressions.EXPRESSION.fullmatch(value)):
            yield must("6.2", env.line_of(name), f"`{name}` gives the exporter's headers to {who}")
