"""The ids of the native hierarchy. Jobs derive them, so that no job waits for another to hand one on."""

from gitplus.workflow.runtime.context import Context, digest
from gitplus.workflow.runtime.runner import Runner


def root_of(runner: Runner, trace: Context, *, detached: bool) -> Context:
    """A `detached` run was dispatched by one that did not wait for it, so it has a trace of its own (section 7.5)."""
    run = (trace.trace_id, *(runner.get(name) for name in ("OTEL_SERVICE_NAME", "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT")))
    digits = digest(*run)
    return Context(digits[:32] if detached else trace.trace_id, digits[32:48], trace.sampled)


def job_of(root: Context, setup_id: str) -> Context:
    return root._replace(span_id=digest(root.span_id, setup_id)[:16])
