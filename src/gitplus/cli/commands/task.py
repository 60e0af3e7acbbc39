"""`git+ task`."""

from collections.abc import Callable
from pathlib import Path

import click

from gitplus.audit.finding import find_session, unfetched
from gitplus.cli import advice, durations, options, phrases, terminal
from gitplus.cli.sheet import show_rows
from gitplus.cli.task_view import task_rows, task_table
from gitplus.errors import BadInput
from gitplus.ledger.content import State
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records.task import OUTCOMES, TaskClosed, TaskOpened
from gitplus.work import writing
from gitplus.work.reading import checked_membership
from gitplus.work.tasks import board, changes
from gitplus.work.tasks.task import Task

_pulls = click.option("--pull", "pulls", multiple=True, callback=options.listed, help="A pull request's URL or number.")


def _changing(function: Callable[..., None]) -> Callable[..., None]:
    return click.argument("task")(options.key(options.repo(function)))


@click.group("task")
def command() -> None:
    """Open, claim and close tasks. TASK is an id or the start of one.

    \b
    Examples:
      git+ task open --title "Fix the auth policy"
      git+ task list --available
    """


@command.command("open")
@click.option("--title", required=True, help="What is to be done, kept as erasable content.")
@click.option("--description", default="", help="The details, kept likewise.")
@click.option("--ref", "refs", multiple=True, callback=options.listed, help="A branch that it is about.")
@_pulls
@click.option("--parent", metavar="TASK", help="The task that it is part of.")
@options.key
@options.repo
def open_command(
    title: str,
    description: str,
    refs: list[str],
    pulls: list[str],
    parent: str | None,
    key: Path | None,
    repo: Path | None,
) -> None:
    """Open a task, and print its id.

    \b
    Example:
      git+ task open --title "Fix the auth policy" --ref main
    """
    store = Store.open(repo)
    opened = TaskOpened(
        title=title,
        description=description,
        refs=[writing.full_ref(store.checkout, ref) for ref in refs],
        pulls=_links(store, pulls),
        parent=board.find_task(store, parent) if parent else None,
    )
    with Writer.open(store, terminal.say, key) as writer:
        name, scrubbed = changes.open_task(writer, opened)
    if scrubbed:
        terminal.say(advice.SCRUBBED)
    click.echo(name)


@command.command("list")
@click.option("--all", "every", is_flag=True, help="Add those that are closed, redacted or not trusted.")
@click.option("--available", is_flag=True, help="Only those that can be claimed now.")
@click.option("--parent", metavar="TASK", help="Only the parts of this task.")
@options.as_json
@options.repo
def list_command(every: bool, available: bool, parent: str | None, as_json: bool, repo: Path | None) -> None:
    """List the tasks that are open or claimed, newest first.

    \b
    Example:
      git+ task list --available
    """
    store = Store.open(repo)
    above, found = parent and board.find_task(store, parent), board.list_tasks(store)
    tasks = [task for task in found if every or (task.exists and not task.closed)]
    tasks = [task for task in tasks if (task.available or not available) and (not above or task.parent == above)]
    doubted = sum(not task.exists and task.text is not State.REDACTED for task in found)
    if notice := unfetched(store, checked_membership(store)):
        terminal.say(str(notice))
    elif doubted and not every:
        terminal.say(f"left out: {phrases.some(doubted, 'task')} whose opening is not trusted; see --all")
    elif not tasks:
        terminal.say("no task matches; see --all" if found else "no task yet; start one with `git+ task open`")
    if as_json:
        terminal.show_json({"tasks": tasks})
    elif tasks:
        terminal.show(task_table(tasks))


@command.command("show")
@click.argument("task")
@options.as_json
@options.repo
def show_command(task: str, as_json: bool, repo: Path | None) -> None:
    """Show a task, checking every signature.

    \b
    Example:
      git+ task show 01a2d53f
    """
    found = board.show_task(Store.open(repo), task)
    terminal.show_json(found) if as_json else show_rows(task_rows(found))


@command.command("claim")
@click.option(
    "--ttl", metavar="SPAN", default="1h", show_default=True, help="How long the claim holds: 30m, 2d, or seconds."
)
@click.option("--renew", is_flag=True, help="Replace a claim of your own key.")
@_changing
def claim_command(task: str, ttl: str, renew: bool, key: Path | None, repo: Path | None) -> None:
    """Take a task for a while. It fails if the task is taken.

    Other clones see the claim after a sync.

    \b
    Example:
      git+ task claim 01a2d53f --ttl 30m
    """
    span = durations.milliseconds(ttl, "--ttl", short=True)
    if not span:
        raise BadInput("A claim of no length would hold nothing", "Give --ttl a span such as 30m.")
    _change(Store.open(repo), key, task, lambda writer, name: changes.claim(writer, name, span, renew=renew))


@command.command("release")
@_changing
def release_command(task: str, key: Path | None, repo: Path | None) -> None:
    """Give up your claim.

    \b
    Example:
      git+ task release 01a2d53f
    """
    _change(Store.open(repo), key, task, changes.release)


@command.command("close")
@click.option(
    "--outcome",
    type=click.Choice(OUTCOMES, case_sensitive=False),
    default=OUTCOMES[0],
    show_default=True,
    help="How it ended.",
)
@_pulls
@click.option("--session", "sessions", multiple=True, callback=options.listed, help="A session that did the work.")
@_changing
def close_command(
    task: str, outcome: str, pulls: list[str], sessions: list[str], key: Path | None, repo: Path | None
) -> None:
    """Close a task that you opened.

    \b
    Example:
      git+ task close 01a2d53f --session 01a2d540 --pull 42
    """
    store = Store.open(repo)
    names = [find_session(store, session)[0] for session in sessions]
    closed = TaskClosed(outcome=outcome, pulls=_links(store, pulls), sessions=names)
    _change(store, key, task, lambda writer, name: changes.close(writer, name, closed))


@command.command("reopen")
@_changing
def reopen_command(task: str, key: Path | None, repo: Path | None) -> None:
    """Reopen a task that you opened.

    \b
    Example:
      git+ task reopen 01a2d53f
    """
    _change(Store.open(repo), key, task, changes.reopen)


@command.command("reparent")
@click.option("--parent", required=True, metavar="TASK", help="The new parent, or '' for none.")
@_changing
def reparent_command(task: str, parent: str, key: Path | None, repo: Path | None) -> None:
    """File a task under another.

    \b
    Example:
      git+ task reparent 01a2d53f --parent 01a2d4e0
    """
    store = Store.open(repo)
    above = board.find_task(store, parent) if parent else None
    _change(store, key, task, lambda writer, name: changes.reparent(writer, name, above))


def _links(store: Store, pulls: list[str]) -> list[str]:
    return [writing.permanent(store.checkout, pull, "pull request") for pull in pulls]


def _change(store: Store, key: Path | None, wanted: str, change: Callable[[Writer, str], Task]) -> None:
    name = board.find_task(store, wanted)
    with Writer.open(store, terminal.say, key) as writer:
        show_rows(task_rows(change(writer, name)))
