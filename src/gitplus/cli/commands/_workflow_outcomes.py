"""`git+ workflow outcomes`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitplus.cli import options, terminal

if TYPE_CHECKING:
    from gitplus.workflow.outcomes.report import Report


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
    from gitplus.workflow.outcomes.evaluation import load
    from gitplus.workflow.outcomes.report import Recording, report
    from gitplus.workflow.runtime.runner import Runner

    start = repo or Path()
    source, items = load(Runner(os.environ), path and start / path, [start / one for one in mirrors], run_id, workflow)
    recording = None if dry_run else Recording(Store.open(repo), key, session)
    done = report(source, items, recording, os.environ, wait, terminal.say)
    if as_json:
        terminal.show_json(done.document())
    else:
        _show(done)
    if done.lacks_calls:
        terminal.say("no session holds this run's calls, so their cost is unknown: `git+ ingest` its mirror")
    for error in done.errors:
        terminal.say(error)
    sys.exit(1 if done.errors else 0)


def _show(done: "Report") -> None:
    from gitplus.cli import phrases

    if not done.found:
        return terminal.say("the run has no safe output")
    rows = [
        [
            one.item.type,
            f"{one.item.repository}#{one.item.number}" if one.item.repository and one.item.number else "-",
            one.finding.result,
            one.finding.detail + ", zero touch" * bool(one.finding.zero_touch),
        ]
        for one in done.found
    ]
    lines = terminal.fitted(terminal.table(["TYPE", "ITEM", "RESULT", "DETAIL"], rows, ()))
    lines += ["", ", ".join(phrases.results(done.results))]
    if done.session:
        news = phrases.some(sum(one.recorded for one in done.found), "new record")
        lines.append(f"{news} in session {phrases.short_session(done.session)}")
    return terminal.show(lines)
