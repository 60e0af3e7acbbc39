"""One pass over a run's items: evaluate them, record what is news, and export it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from gitplus.ledger.store import Store
from gitplus.records.document import known
from gitplus.workflow.github import GitHub
from gitplus.workflow.outcomes import evaluation, telemetry
from gitplus.workflow.outcomes.evaluation import Evaluation
from gitplus.workflow.outcomes.items import Item
from gitplus.workflow.outcomes.source import Source


@dataclass(frozen=True)
class Report:
    """`session` is where the results went, unless this was a dry run. With `lacks_calls`, it holds only them."""

    run_id: int | None
    found: list[Evaluation]
    session: str | None = None
    lacks_calls: bool = False

    @property
    def results(self) -> Counter[str]:
        return Counter(one.finding.result for one in self.found)

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(str(one.finding.error) for one in self.found if one.finding.error))

    def document(self) -> dict[str, Any]:
        items = [
            {**msgspec.to_builtins(one.fact), "type": one.item.type, "recorded": one.recorded} for one in self.found
        ]
        return known(session=self.session, runId=self.run_id, results=self.results, items=items)


@dataclass(frozen=True)
class Recording:
    """With no `session`, it is the one that holds the run's trace."""

    store: Store
    key: Path | None
    session: str | None


def report(
    source: Source,
    items: list[Item],
    recording: Recording | None,
    environ: Mapping[str, str],
    patience: float,
    say: Callable[[str], None],
) -> Report:
    """With no `recording`, nothing is recorded or exported. `patience` is for GitHub's rate limits, in seconds."""
    github = GitHub(environ, patience, say)
    if recording is None:
        return Report(source.run_id, evaluation.evaluate_all(items, github))
    session, exists = evaluation.session_for(recording.store, source, recording.session)
    found = evaluation.evaluate_all(items, github)
    evaluation.record(recording.store, recording.key, session, found, say)
    telemetry.export(environ, source, found, github.token)
    return Report(source.run_id, found, session, not exists and any(one.recorded for one in found))
