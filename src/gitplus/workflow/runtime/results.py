"""The spans that close a job: one for each run of an agent, and the conclusion."""

import time
from typing import Any

from gitplus.otlp.signals import CLIENT
from gitplus.workflow.loose import count, json_list, json_object, known, word
from gitplus.workflow.runtime import attributes, job, usage
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.payload import Event, Span, pairs
from gitplus.workflow.runtime.runner import Runner
from gitplus.workflow.runtime.usage import Run, Usage

_STATUSES = {"failure": "failure", "cancelled": "cancelled", "timed_out": "timeout"}
_PROVIDERS = {"claude": "anthropic", "codex": "openai", "gemini": "gcp.gemini"}
_MINUTE = 60 * 10**9
_START_UP = 5 * 10**9
"""A step's time limit starts a little before its agent does."""
_MESSAGES = 5


def closing_spans(runner: Runner, state: Job) -> list[Span]:
    """Tokens are on an agent's span, and on the conclusion only if there is no such span."""
    now = time.time_ns()
    runs = usage.runs(runner, state)
    used = runs[-1].usage if runs else usage.from_files(runner, state)
    info, output = (runner.document(name, state.since) for name in ("aw_info.json", "agent_output.json"))
    common = attributes.common(runner, state.resource, {}, state.since)
    common = common | state.common | {"gh-aw.staged": common["gh-aw.staged"] or state.common.get("gh-aw.staged", False)}
    model = runner.get("GH_AW_INFO_MODEL") or word(info, "model") or used.requested_model
    status = _job_status(runner, runs, now)
    errors = [word(json_object(error), "message") or word({"": error}, "") for error in json_list(output.get("errors"))]
    facts = _facts(runner, state, output, errors) | {
        "tracker.id": runner.get("GH_AW_TRACKER_ID") or word(info, "tracker_id"),
        "run.status": status,
        "action_minutes": max(now - state.started, 0) / _MINUTE,
        "effective_tokens": used.effective_tokens,
        "turns": sum(run.usage.turns or 0 for run in runs) or used.turns,
    }
    told = common | known({f"gh-aw.{name}": value for name, value in facts.items()} | {"gen_ai.request.model": model})
    conclusion = job.span(
        job.built_in_name(runner, "conclusion"),
        state.context.child(),
        state.context.span_id,
        (state.started, now),
        attributes.with_custom(runner, told | ({} if runs else used.tokens)),
        error=None if status == "success" else (status, f"job {status}"),
    )
    for message in filter(None, errors):
        thrown = {"exception.type": "gh-aw.AgentError", "exception.message": message}
        conclusion.events.append(Event("exception", now, attributes=pairs(thrown)))
    return [*(_agent_span(runner, state, run, told, now) for run in runs), conclusion]


def _agent_span(runner: Runner, state: Job, run: Run, told: dict[str, Any], now: int) -> Span:
    """Its parent is the setup span, since the conclusion may not be the parent of earlier work (section 9.2)."""
    engine, status = told.get("gh-aw.engine.id") or run.engine, told["gh-aw.run.status"]
    failed = status != "success" if run.status is None else run.status != 0
    reason = "failure" if status == "success" else status
    own = {
        "gh-aw.engine.id": engine,
        "gh-aw.engine": engine,
        **attributes.system(engine),
        "gen_ai.provider.name": _PROVIDERS.get(engine),
        "gen_ai.operation.name": "chat",
        "gen_ai.workflow.name": told.get("gh-aw.workflow.name"),
        "gh-aw.turns": run.usage.turns,
        **_response(run.usage),
    }
    return job.span(
        job.built_in_name(runner, "agent"),
        state.context._replace(span_id=run.span_id),
        state.context.span_id,
        (min(run.start, now), min(run.end or now, now)),
        attributes.with_custom(runner, told | {"gh-aw.turns": None} | known(own)),
        CLIENT,
        (reason, f"agent {reason}") if failed else None,
    )


def _response(used: Usage) -> dict[str, Any]:
    return {"gen_ai.response.model": used.model, "gen_ai.response.finish_reasons": used.finish_reasons, **used.tokens}


def _job_status(runner: Runner, runs: list[Run], now: int) -> str:
    """As in gh-aw, a job that follows a failed agent reports that failure."""
    own = _STATUSES.get(runner.get("GITPLUS_JOB_STATUS").lower())
    overdue = any(
        run.limit_minutes
        and run.status != 0
        and (run.end or now) - run.start + _START_UP >= run.limit_minutes * _MINUTE
        for run in runs
    )
    if own and (overdue or runner.get("GITPLUS_TIMED_OUT") == "true"):
        return "timeout"
    return own or _STATUSES.get(runner.get("GH_AW_AGENT_CONCLUSION"), "success")


def _facts(runner: Runner, state: Job, output: dict[str, Any], errors: list[str]) -> dict[str, Any]:
    items = json_list(output.get("items"))
    diagnostics = [*state.diagnostics, *runner.diagnostics]
    failures = [word(told, "message") for told in diagnostics if told.get("event") == "gh_aw.export.failure"]
    warnings = len(json_list(output.get("warnings"))) + sum(told.get("severity") == "warning" for told in diagnostics)
    limits = [{}, *runner.documents("github_rate_limits.jsonl", state.since)][-1]
    return {
        **dict.fromkeys(("error_count", "error.count"), len(errors)),
        **dict.fromkeys(("warning_count", "warning.count"), warnings),
        "error.messages": " | ".join(filter(None, errors[:_MESSAGES])),
        "output.item_count": len(items),
        "output.item_types": ",".join(sorted({word(json_object(item), "type") for item in items} - {""})),
        "otlp.export_errors": len(failures),
        "otlp.export_error_details": " | ".join(failures),
        "agent.conclusion": runner.get("GH_AW_AGENT_CONCLUSION"),
        "detection.conclusion": runner.get("GH_AW_DETECTION_CONCLUSION"),
        "detection.reason": runner.get("GH_AW_DETECTION_REASON"),
        **{f"github.rate_limit.{name}": count(limits.get(name)) for name in ("remaining", "limit", "used")},
        **{f"github.rate_limit.{name}": word(limits, name) for name in ("resource", "reset")},
    }
