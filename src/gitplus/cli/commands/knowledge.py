"""`git+ knowledge`."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from gitplus.audit.moments import parse_moment
from gitplus.cli import durations, options, terminal
from gitplus.cli.knowledge_view import concept_table, report_rows
from gitplus.cli.sheet import show_rows
from gitplus.errors import BadInput
from gitplus.knowledge import checking
from gitplus.knowledge.checking import Report
from gitplus.knowledge.concepts import BUNDLE, STATUSES, Concept
from gitplus.knowledge.drafting import draft
from gitplus.ledger.store import Store

_bundle = click.option("--bundle", "folder", metavar="FOLDER", help=f"In place of {BUNDLE}.")
_ref = click.option("--ref", "--rev", "revision", metavar="REVISION", help="Read a commit, not the work tree.")


@click.group("knowledge")
def command() -> None:
    """Keep what the repository knows, and see when it goes stale.

    \b
    Examples:
      git+ knowledge new auth-fixture --evidence tests/auth.py
      git+ knowledge check
    """


@command.command("new")
@click.argument("name")
@click.option("--type", "kind", default="Note", show_default=True, help="Such as Gotcha, Convention or Decision.")
@click.option("--title", help="The claim, in one line.")
@click.option("--description", help="A sentence more.")
@click.option("--body", default="", help="The Markdown under the front matter.")
@click.option("--evidence", multiple=True, metavar="PATH[:LINE-LINE]", help="A file that the claim rests on.")
@click.option("--cite", "cites", multiple=True, metavar="RECORD", help="A signed record that it came from.")
@click.option(
    "--status",
    type=click.Choice(STATUSES, case_sensitive=False),
    default="stable",
    show_default=True,
    help="How settled it is.",
)
@click.option("--stale-after", metavar="WHEN", help="When to review it: 90d, or 2027-06-30.")
@_bundle
@options.repo
def new_command(
    name: str,
    kind: str,
    title: str | None,
    description: str | None,
    body: str,
    evidence: tuple[str, ...],
    cites: tuple[str, ...],
    status: str,
    stale_after: str | None,
    folder: str | None,
    repo: Path | None,
) -> None:
    """Start a Concept, and print its path. Edit and commit it like any file.

    \b
    Example:
      git+ knowledge new auth-fixture --type Gotcha \\
        --title "Auth tests need the policy fixture" --evidence tests/auth.py
    """
    concept = Concept(kind, title, description, status, _due(stale_after) if stale_after else None)  # type: ignore[arg-type]
    path = draft(Store.open(repo), name, concept, body, evidence=evidence, cites=cites, folder=folder)
    click.echo(os.path.relpath(path))


@command.command("list")
@_ref
@_bundle
@options.as_json
@options.repo
def list_command(revision: str | None, folder: str | None, as_json: bool, repo: Path | None) -> None:
    """List the Concepts, and how each stands.

    \b
    Example:
      git+ knowledge list
    """
    report = _say_if_empty(checking.check(Store.open(repo), revision=revision, folder=folder))
    if as_json:
        terminal.show_json(report)
    elif report.concepts:
        terminal.show(concept_table(report))


@command.command("check")
@click.argument("concepts", nargs=-1)
@click.option("--strict", is_flag=True, help="Also fail on what is stale, or cannot be checked.")
@_ref
@_bundle
@click.option("--at", metavar="WHEN", help="Judge stale_after at this time, not now.")
@options.as_json
@options.repo
def check_command(
    concepts: tuple[str, ...],
    strict: bool,
    revision: str | None,
    folder: str | None,
    at: str | None,
    as_json: bool,
    repo: Path | None,
) -> None:
    """Check Concepts' form, evidence, citations and age.

    It fails on a file that is invalid, or that cites a record which does not verify. Changed evidence does not make a
    Concept false: read it again, then put the current id in its front matter.

    \b
    Example:
      git+ knowledge check --strict
    """
    moment = parse_moment(at) if at else None
    report = _say_if_empty(checking.check(Store.open(repo), concepts, revision=revision, folder=folder, at=moment))
    if folder and not report.concepts:  # A mistyped name must not pass.
        raise BadInput("Nothing was checked", "Give --bundle a folder that holds Concepts.")
    passes = report.passes(strict=strict)
    if as_json:
        terminal.show_json({"ok": passes, "bundle": report.bundle, "concepts": report.concepts})
    elif report.concepts:
        show_rows(report_rows(report))
    raise SystemExit(not passes)


def _due(text: str) -> datetime:
    if durations.is_span(text):
        span = timedelta(milliseconds=durations.milliseconds(text, "--stale-after"))
        return datetime.now(UTC).replace(microsecond=0) + span
    return parse_moment(text)


def _say_if_empty(report: Report) -> Report:
    if not report.concepts:
        terminal.say(f"{report.bundle} holds no Concept. Start one with `git+ knowledge new NAME`.")
    return report
