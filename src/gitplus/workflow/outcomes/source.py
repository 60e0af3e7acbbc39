"""The run that made the items, as its mirrors tell it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gitplus.errors import BadInput
from gitplus.workflow.outcomes.items import is_repository, number_of
from gitplus.workflow.runtime import job
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.payload import SCOPE


@dataclass(frozen=True)
class Source:
    """`root` is the context of the run's root span, or where it has none, of its first setup span."""

    run_id: int | None = None
    workflow: str | None = None
    repository: str | None = None
    root: Context | None = None
    event: str | None = None


def find_source(mirrors: Iterable[Path], run_id: int | None) -> Source:
    """Raises BadInput if the mirrors hold several runs and `run_id` picks none. Of attempts, the last counts."""
    roots: dict[tuple[int | None, str], tuple[tuple[bool, int], Source]] = {}
    for payload in (payload for path in mirrors for payload in job.read(path)[0]):
        for resource, scope, span in payload.walk():
            is_root = span.name.startswith("RUN ")
            if scope.name != SCOPE or not (is_root or span.name.endswith(".setup")):
                continue
            told = resource.told | span.told
            run = number_of(told.get("gh-aw.run.id") or told.get("github.run_id"))
            repository = str(told.get("gh-aw.repository") or told.get("github.repository"))
            workflow = str(told.get("gh-aw.workflow.name") or "") or None
            event = str(told.get("gh-aw.event_name") or "") or None
            context = Context(span.trace_id, span.span_id)
            source = Source(run, workflow, repository if is_repository(repository) else None, context, event)
            rank = (not is_root, span.times[0])
            if run_id in (None, run) and ((key := (run, span.trace_id)) not in roots or rank < roots[key][0]):
                roots[key] = rank, source
    if len(runs := {run for run, _ in roots}) > 1:
        listed = ", ".join(sorted(map(str, runs))[:5])
        raise BadInput(f"The mirror holds {len(runs)} runs: {listed}", "Name the items' run with --run-id.")
    return max(roots.values(), key=lambda found: found[0][1])[1] if roots else Source(run_id)
