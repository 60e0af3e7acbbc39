"""`git+ session`."""

from pathlib import Path

import click

from gitplus.audit import documents
from gitplus.audit.finding import find_session, no_sessions, unfetched
from gitplus.audit.index import Index
from gitplus.audit.projection import Projection
from gitplus.audit.session import Reader
from gitplus.cli import lane_view, options, phrases, session_writing, terminal
from gitplus.cli.session_view import record_documents, record_table, session_rows
from gitplus.cli.sheet import Sheet
from gitplus.errors import BadInput
from gitplus.ledger.store import Store


@click.group("session", commands=session_writing.COMMANDS)
def command() -> None:
    """List and show sessions, and say what they were for."""


@command.command("list")
@options.as_json
@options.repo
def list_command(as_json: bool, repo: Path | None) -> None:
    """List the sessions, newest first.

    \b
    Example:
      git+ session list
    """
    store = Store.open(repo)
    with Reader(store) as reader:
        summaries = Index(reader, terminal.progress).summaries()
    if not summaries:
        terminal.say(str(no_sessions(store)))
    elif notice := unfetched(store, reader.membership):
        terminal.say(str(notice))
    if as_json:
        terminal.show_json({"sessions": summaries})
    elif summaries:
        rows = (
            [
                phrases.short_session(summary.id),
                phrases.local_time(summary.started_at),
                (summary.agent or "-")[:12],
                phrases.number(summary.usage.invocations),
                phrases.cost(summary.usage),
                ("imported" if summary.imported and summary.coverage == "unknown" else summary.coverage)
                + (" !" if summary.problems else ""),
            ]
            for summary in summaries
        )
        terminal.show(terminal.table(["SESSION", "STARTED", "AGENT", "CALLS", "COST", "COVERAGE"], rows, [3, 4]))


@command.command("show")
@click.argument("session", required=False)
@click.option("--branch", help="Show the latest session of this branch.")
@click.option("--audit", is_flag=True, help="Add every Invocation, in its lane.")
@click.option("--records", "each", is_flag=True, help="List its records instead, with their ids and verdicts.")
@options.as_json
@options.repo
def show_command(
    session: str | None, branch: str | None, audit: bool, each: bool, as_json: bool, repo: Path | None
) -> None:
    """Show a session, checking every signature.

    SESSION is an id or the start of one; the default is the latest. A record's id shows the Invocation that it is
    part of.

    \b
    Example:
      git+ session show --audit
    """
    if session and branch:
        raise BadInput("Both a session and --branch were given", "Give one of them.")
    store = Store.open(repo)
    with Reader(store) as reader:
        name, record = find_session(store, Index(reader, terminal.progress).latest_on(branch) if branch else session)
        found = reader.session(name)
    if notice := unfetched(store, reader.membership):
        terminal.say(str(notice))
    if each:
        listed = record_documents(found)
        terminal.show_json({"session": name, "records": listed}) if as_json else terminal.show(record_table(listed))
        return
    if record and (named := [row for row in found.projection.invocations if record in row.records]):
        found.projection, audit = Projection(named, [], found.projection.lanes, 0), True
    if as_json:
        terminal.show_json(documents.audit_document(found) if audit else documents.session_document(found))
        return
    sheet = Sheet()
    for row in session_rows(found, audit=audit):
        sheet.add(row)
    if audit:
        lane_view.draw(sheet, found.projection)
    terminal.show(sheet.lines)
