"""`git+ session`."""

from pathlib import Path

import click
from msgspec.structs import replace

from gitplus.audit import documents, shown
from gitplus.audit.finding import all_sessions, find_session, no_sessions, unfetched
from gitplus.audit.reader import Reader
from gitplus.audit.session import Session
from gitplus.cli import lane_view, options, phrases, session_filters, shown_view, terminal
from gitplus.cli.commands import _session_distilling, _session_writing
from gitplus.cli.session_view import record_documents, record_table, session_rows, session_table
from gitplus.cli.sheet import Row, Sheet, show_rows
from gitplus.errors import BadInput
from gitplus.ledger.history import read_membership
from gitplus.ledger.store import Store


@click.group("session", commands=[*_session_writing.COMMANDS, *_session_distilling.COMMANDS])
def command() -> None:
    """List and show sessions, and say what they were for.

    \b
    Examples:
      git+ session list
      git+ session show --audit
    """


@command.command("list")
@session_filters.options
@click.option("--limit", "-n", type=click.IntRange(1), help="Only the newest so many.")
@options.as_json
@options.repo
def list_command(
    branch: str | None,
    agent: str | None,
    since: str | None,
    until: str | None,
    revisions: str | None,
    limit: int | None,
    as_json: bool,
    repo: Path | None,
) -> None:
    """List the sessions, newest first.

    \b
    Examples:
      git+ session list --agent claude --since 7d
      git+ session list --range main..HEAD
    """
    store = Store.open(repo)
    page = session_filters.listed(store, branch, agent, revisions, since, until, limit)
    if notice := unfetched(store, read_membership(store.records)):
        terminal.say(str(notice))
    elif not page.total:
        terminal.say("no session matches" if all_sessions(store) else str(no_sessions(store)))
    if as_json:
        terminal.show_json(page if limit else {"sessions": page.sessions})
    elif page.sessions:
        terminal.show(session_table(page.sessions))


@command.command("show")
@click.argument("session", required=False)
@click.option("--branch", help="Show the latest session of this branch, and name its others.")
@click.option("--audit", is_flag=True, help="Add every Invocation, in its lane.")
@click.option("--file", metavar="PATH", help="Tell the story of one file: shown, dropped, edited, committed.")
@click.option("--records", "each", is_flag=True, help="List its records instead, with their ids and verdicts.")
@options.as_json
@options.repo
def show_command(
    session: str | None, branch: str | None, audit: bool, file: str | None, each: bool, as_json: bool, repo: Path | None
) -> None:
    """Show a session. With --audit, every signature is checked.

    SESSION is an id or the start of one; the default is the latest. A record's id shows the Invocation that it is
    part of. Without --audit, the totals come from the session's signed summary if the trace has not moved since.

    \b
    Examples:
      git+ session show --audit
      git+ session show --audit --file tests/test_auth.py
    """
    if session and branch:
        raise BadInput("Both a session and --branch were given", "Give one of them.")
    store = Store.open(repo)
    on_branch = _on_branch(store, branch) if branch else []
    (name, record), others = find_session(store, on_branch[0] if branch else session), on_branch[1:]
    with Reader(store) as reader:
        found = reader.session(name) if audit or each or record or file is not None else reader.outline(name)
    if notice := unfetched(store, reader.membership):
        terminal.say(str(notice))
    if each:
        listed = record_documents(found)
        terminal.show_json({"session": name, "records": listed}) if as_json else terminal.show(record_table(listed))
        return
    if file is not None:
        _show_story(found, file, as_json, repo)
        return
    if audit or record:
        shown.attach(found)
    if record and (named := [row for row in found.projection.invocations if record in row.records]):
        found.projection, audit = replace(found.projection, invocations=named, operations=[], early_edits=[]), True
    if as_json:
        document = documents.audit_document(found) if audit else documents.session_document(found)
        terminal.show_json(document | ({"otherSessions": others} if branch else {}))
        return
    sheet = Sheet()
    for row in session_rows(found, audit=audit):
        sheet.add(row)
    if others:
        sheet.add(Row("earlier", phrases.few(list(map(phrases.short_session, others))), indent=2))
    if audit:
        lane_view.draw(sheet, found.projection)
    terminal.show(sheet.lines)


def _on_branch(store: Store, branch: str) -> list[str]:
    from gitplus.work.branches import sessions_on

    if not (found := sessions_on(store, branch, all_sessions(store))):
        elsewhere = unfetched(store, read_membership(store.records))
        raise BadInput(
            f"No session worked on the branch {branch}", str(elsewhere or "`git+ session list` shows the sessions.")
        )
    return found


def _show_story(found: Session, file: str, as_json: bool, repo: Path | None) -> None:
    from gitplus.audit import story

    told = story.tell(found, story.repository_path(found.store.checkout, file, repo))
    if as_json:
        terminal.show_json(documents.audit_document(found) | {"file": told})
    else:
        show_rows([*session_rows(found, audit=True), *shown_view.story_rows(told, len(found.projection.invocations))])
