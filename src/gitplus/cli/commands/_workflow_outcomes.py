"""`git+ workflow outcomes`."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitplus.cli import options, terminal

if TYPE_CHECKING:
    from gitplus.workflow.outcomes.collector import Evaluation


@click.command("outcomes")
@click.argument("path", type=options.PATH, required=False)
@click.option("--mirror", "mirrors", type=options.PATH, multiple=True, help="The run's otel.jsonl, if not near PATH.")
@click.option("--run-id", type=click.IntRange(1, 10**15), help="The run's id, if no mirror tells it.")
@click.option("--workflow", help="The workflow's name, if no mirror tells it.")
@click.option("--session", help="Record on this session. The default is the one that holds the run's trace.")
@click.option("--wait", type=click.IntRange(0), default=120, help="Seconds to wait, in all, for rate limits: 120.")
@click.option("--dry-run", is_flag=True, help="Only show the results: record and export nothing.")
@options.as_json
@options.key
@options.repo
def outcomes(
    path: Path | None,
    mirrors: tuple[Path, ...],
    run_id: int | None,
    workflow: str | None,
    session: str | None,
    wait: int,
    dry_run: bool,
    as_json: bool,
    key: Path | None,
    repo: Path | None,
) -> None:
    """Ask GitHub what became of a run's safe outputs.

    PATH is safe-output-items.jsonl, or a folder of the run's artifacts. Results are recorded on the run's session,
    for `git+ usage`, and exported. Run it as often as you like: only what has changed is recorded. It reads GH_TOKEN
    or GITHUB_TOKEN, and exits 1 if GitHub did not answer for an item.

    \b
    Example:
      gh run download 1001 --dir run
      git+ ingest run/*/otel.jsonl
      git+ workflow outcomes run
    """
    from gitplus.ledger.store import Store
    from gitplus.records.document import known
    from gitplus.workflow.outcomes import collector, telemetry
    from gitplus.workflow.outcomes.github import GitHub
    from gitplus.workflow.outcomes.items import FILE
    from gitplus.workflow.runtime.runner import Runner

    runner, start = Runner(os.environ), repo or Path()
    given = start / (path or runner.folder / FILE)
    repository = runner.get("GITHUB_REPOSITORY") or None
    source, items = collector.load(given, [start / one for one in mirrors], run_id, workflow, repository)
    github = GitHub(os.environ, wait, terminal.say)
    store = None if dry_run else Store.open(repo)
    name, exists = collector.session_for(store, source, session) if store else (None, True)
    found = collector.evaluate_all(items, github)
    if store and name:
        collector.record(store, key, name, found, terminal.say)
        telemetry.export(os.environ, source, found, github.token)
    if as_json:
        results = Counter(one.finding.result for one in found)
        terminal.show_json(known(session=name, runId=source.run_id, results=results, items=list(map(_document, found))))
    else:
        _show(found, name)
    if not exists and any(one.recorded for one in found):
        terminal.say("no session holds this run's calls, so their cost is unknown: `git+ ingest` its mirror")
    errors = dict.fromkeys(str(one.finding.error) for one in found if one.finding.error)
    for error in errors:
        terminal.say(error)
    sys.exit(1 if errors else 0)


def _document(one: "Evaluation") -> dict[str, object]:
    import msgspec

    return {**msgspec.to_builtins(one.fact), "type": one.item.type, "recorded": one.recorded}


def _show(found: "list[Evaluation]", session: str | None) -> None:
    from gitplus.cli import phrases

    if not found:
        return terminal.say("the run has no safe output")
    rows = [
        [
            one.item.type,
            f"{one.item.repository}#{one.item.number}" if one.item.repository and one.item.number else "-",
            one.finding.result,
            one.finding.detail + ", zero touch" * bool(one.finding.zero_touch),
        ]
        for one in found
    ]
    lines = terminal.fitted(terminal.table(["TYPE", "ITEM", "RESULT", "DETAIL"], rows, ()))
    lines += ["", ", ".join(phrases.results(Counter(one.finding.result for one in found)))]
    if session:
        news = phrases.some(sum(one.recorded for one in found), "new record")
        lines.append(f"{news} in session {phrases.short_session(session)}")
    return terminal.show(lines)
