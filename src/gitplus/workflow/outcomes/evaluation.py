"""Evaluates a run's items, and records what is news. The records are what keeps a second run from counting again."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gitplus.audit import outcomes as indexed
from gitplus.audit.finding import find_session
from gitplus.audit.index import Index
from gitplus.audit.reader import Reader
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.records.session import OutcomeEvaluated
from gitplus.team.turn import alone
from gitplus.trust.verdict import Verdict
from gitplus.workflow.github import GitHub
from gitplus.workflow.outcomes.items import FILE, Item, read_items
from gitplus.workflow.outcomes.rules import Finding, evaluate
from gitplus.workflow.outcomes.source import Source, find_source
from gitplus.workflow.runtime.mirror import NAME as MIRROR
from gitplus.workflow.runtime.runner import Runner


@dataclass
class Evaluation:
    """`recorded` is set if the session got a record, and `first` if no session had this result for the item before.

    `newly_untouched` is set the one time that it is found to be zero touch. `times` are in nanoseconds.
    """

    item: Item
    finding: Finding
    times: tuple[int, int]
    recorded: bool = False
    first: bool = False
    newly_untouched: bool = False

    def seconds_until(self, milliseconds: int | None) -> int | None:
        """From the item's creation. gh-aw notes that a moment after GitHub does."""
        if self.item.created is None or milliseconds is None or milliseconds < self.item.created - 60_000:
            return None
        return max(milliseconds - self.item.created, 0) // 1000

    @property
    def fact(self) -> OutcomeEvaluated:
        item, finding = self.item, self.finding
        return OutcomeEvaluated(
            item=item.key,
            kind=item.type,
            result=finding.result,
            detail=finding.detail,
            evaluated_unix_ms=self.times[1] // 10**6,
            repository=item.repository,
            number=item.number,
            zero_touch=finding.zero_touch,
            resolution_seconds=self.seconds_until(finding.at),
        )


def load(
    runner: Runner, given: Path | None, mirrors: Sequence[Path], run_id: int | None, workflow: str | None
) -> tuple[Source, list[Item]]:
    """`given` is the items' file, with a mirror perhaps beside it, or a folder of one run's artifacts."""
    path, repository = given or runner.folder / FILE, runner.get("GITHUB_REPOSITORY") or None
    if missing := [mirror for mirror in mirrors if not mirror.is_file()]:
        raise BadInput(f"{missing[0]} is not a file", f"Give --mirror the run's {MIRROR}.")
    files, beside = (_under(path, FILE), _under(path, MIRROR)) if path.is_dir() else ([path], [path.with_name(MIRROR)])
    if not files:
        raise BadInput(f"There is no {FILE} in {path}", "Download the run's artifacts with `gh run download`.")
    source = find_source(mirrors or beside, run_id)
    source = replace(source, workflow=workflow or source.workflow, repository=source.repository or repository)
    return source, list({item.key: item for file in files for item in read_items(file, source.repository)}.values())


def evaluate_all(items: Iterable[Item], github: GitHub) -> list[Evaluation]:
    found = []
    for item in items:
        start = time.time_ns()
        found.append(Evaluation(item, evaluate(item, github), (start, time.time_ns())))
    return found


def session_for(store: Store, source: Source, named: str | None) -> tuple[str, bool]:
    """The session to record on, and whether it exists: the named one, the one with the run's trace, or a new one."""
    if named:
        return find_session(store, named)[0], True
    if root := source.root:
        with Reader(store) as reader:
            if found := Index(reader).query(lambda database: indexed.session_of(database, root.trace_id)):
                return found, True
    if source.run_id is None:
        raise BadInput("The items' run is not known", "Give its --mirror or --run-id, or name a --session.")
    return f"outcomes-{source.run_id}", False


def record(store: Store, key: Path | None, session: str, found: list[Evaluation], say: Callable[[str], None]) -> None:
    """Append each result that differs from the session's last. An error is no news about an item."""
    settled = [one for one in found if one.finding.result not in ("error", "skipped")]
    if not settled:
        return

    def reached(database: sqlite3.Connection) -> set[tuple[str, str]]:
        return indexed.reached(database, [one.item.key for one in settled])

    with Writer.open(store, say, key) as writer, alone(store), Reader(store) as reader:
        known, held = Index(reader).query(reached), reader.outline(session)
        # Our own records do not count until our key is admitted, and still must not be written twice.
        waiting = [entry.fact for entry, verdict in held.judged if verdict is Verdict.NOT_ADMITTED]
        earlier = [*held.work.evaluations, *(fact for fact in waiting if isinstance(fact, OutcomeEvaluated))]
        known |= {(fact.item, fact.result) for fact in earlier}
        last = {fact.item: fact for fact in sorted(earlier, key=lambda fact: fact.evaluated_unix_ms)}
        for one in settled:
            old, new = last.get(one.item.key), one.finding
            learned = old and old.zero_touch is None and new.zero_touch is not None
            one.recorded = old is None or old.result != new.result or bool(learned)
            one.first = (one.item.key, new.result) not in known
            one.newly_untouched = bool(new.zero_touch and (one.first or learned))
        if news := [one.fact for one in settled if one.recorded]:
            writer.append({ids.SESSION_REFS + session: news})


def _under(folder: Path, name: str) -> list[Path]:
    return sorted([*folder.glob(name), *folder.glob(f"*/{name}"), *folder.glob(f"*/*/{name}")])
