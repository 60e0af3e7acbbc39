"""`git+ knowledge`."""

import os
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from gitplus.audit.moments import parse_moment
from gitplus.cli import durations, options, phrases, terminal
from gitplus.cli.sheet import BAD, BOLD, DIM, DOUBT, GOOD, Row, show_rows
from gitplus.errors import BadInput
from gitplus.knowledge import checking
from gitplus.knowledge.checking import Checked, Report
from gitplus.knowledge.concepts import BUNDLE, STATUSES, Concept
from gitplus.knowledge.drafting import draft
from gitplus.ledger.store import Store

_bundle = click.option("--bundle", "folder", metavar="FOLDER", help=f"In place of {BUNDLE}.")
_ref = click.option("--ref", "--rev", "revision", metavar="REVISION", help="Read a commit, not the work tree.")
_STYLES = {"current": GOOD, "unchanged": GOOD, "verified": GOOD, "invalid": BAD}


@click.group("knowledge")
def command() -> None:
    """Keep what the repository knows, and see when it goes stale."""


@command.command("new")
@click.argument("name")
@click.option("--type", "kind", default="Note", show_default=True, help="Such as Gotcha, Convention or Decision.")
@click.option("--title", help="The claim, in one line.")
@click.option("--description", help="A sentence more.")
@click.option("--body", default="", help="The Markdown under the front matter.")
@click.option("--evidence", multiple=True, metavar="PATH[:LINE-LINE]", help="A file that the claim rests on.")
@click.option("--cite", "cites", multiple=True, metavar="RECORD", help="A signed record that it came from.")
@click.option("--status", type=click.Choice(STATUSES, case_sensitive=False), default="stable", show_default=True)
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
        rows = [[c.id, c.status or "-", c.standing, c.title or c.type or ""] for c in report.concepts]
        terminal.show(terminal.fitted(terminal.table(["CONCEPT", "STATUS", "STANDING", "TITLE"], rows, [])))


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
        counts = [f"{count:,} {name}" for name, count in Counter(c.standing for c in report.concepts).items()]
        total = Row(None, [phrases.some(len(report.concepts), "Concept"), *counts], BOLD)
        show_rows([*(row for concept in report.concepts for row in _rows(concept)), total])
    raise SystemExit(not passes)


def _due(text: str) -> datetime:
    if text.strip()[-1:].lower() in tuple("smhdwy"):
        span = timedelta(milliseconds=durations.milliseconds(text, "--stale-after"))
        return datetime.now(UTC).replace(microsecond=0) + span
    return parse_moment(text)


def _say_if_empty(report: Report) -> Report:
    if not report.concepts:
        terminal.say(f"{report.bundle} holds no Concept. Start one with `git+ knowledge new NAME`.")
    return report


def _rows(concept: Checked) -> Iterator[Row]:
    status = [concept.status] if concept.status and concept.status != "stable" else []
    yield Row(None, [concept.id, concept.standing, *status], _STYLES.get(concept.standing, DOUBT))
    yield from (Row("error", [error], BAD, 2) for error in concept.errors)
    if concept.stale_after:
        yield Row("review", [f"due {phrases.local_time(concept.stale_after.isoformat())}"], None, 2)
    for item in concept.evidence:
        kept = {True: ["the cited lines are still in it"], False: ["so have the cited lines"], None: []}[
            item.range_kept
        ]
        yield Row(item.state, [item.path, *kept], _STYLES.get(item.state, DOUBT), 2)
        yield Row("", [f"now {item.current}"] if item.current else [], DIM, 2)
    for cited in concept.citations:
        parts = [phrases.short_record(cited.record), cited.state.replace("-", " "), *filter(None, [cited.type])]
        yield Row("cites", parts, _STYLES.get(cited.state, DOUBT), 2)
