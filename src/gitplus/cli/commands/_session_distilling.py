"""`git+ session memory` and `summarize`."""

from pathlib import Path

import click

from gitplus.audit.finding import all_sessions, find_session, unfetched
from gitplus.audit.reader import Reader
from gitplus.cli import options, phrases, terminal
from gitplus.ledger.history import read_membership
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.progress import track


@click.command("memory")
@click.option("--distill", is_flag=True, hidden=True, expose_value=False)  # The reference needs it; we always do.
@click.option("--all", "every", is_flag=True, help="Add the entries that do not fit in 16,384 characters.")
@options.as_json
@options.repo
def memory_command(every: bool, as_json: bool, repo: Path | None) -> None:
    """Print what sessions have learnt.

    It is distilled from trusted notes that are not redacted, and names their sessions. What most sessions noted comes
    first. Nothing is written to Git.

    \b
    Example:
      git+ session produce --note "gotcha: auth tests need the fixture"
      git+ session memory
    """
    from gitplus.knowledge.memory import MAX_UNITS, distill

    store = Store.open(repo)
    memory = distill(store, None if every else MAX_UNITS)
    if notice := unfetched(store, read_membership(store.records)):
        terminal.say(str(notice))
    elif memory.omitted:
        terminal.say(f"{memory.omitted:,} more did not fit; see --all")
    elif not memory.entries:
        terminal.say("no session has a note; add one with `git+ session produce --note`")
    terminal.show_json(memory) if as_json else terminal.show(list(map(terminal.plain, memory.lines())))


@click.command("summarize")
@click.argument("sessions", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every session that your key recorded.")
@options.key
@options.repo
def summarize_command(sessions: tuple[str, ...], every: bool, key: Path | None, repo: Path | None) -> None:
    """Sign a summary, so that `session show` reads no trace.

    Recording does this by itself for a session of up to 5,000 records. The default is the latest session.

    \b
    Example:
      git+ session summarize --all
    """
    from gitplus.audit.summing_up import sum_up

    store = Store.open(repo)
    names = list(all_sessions(store)) if every else [find_session(store, name)[0] for name in sessions or [None]]
    with Writer.open(store, terminal.say, key) as writer, Reader(store) as reader:
        done = sum(
            bool(reader.outline(name).summary) or sum_up(writer, reader, reader.session(name))
            for name in track("Summarizing", names)
        )
    click.echo(f"{done:,} of {phrases.some(len(names), 'session')} summarized")
    if done < len(names):
        terminal.say("a trace gets a summary only if your key recorded it, and it is closed and wholly verified")
        raise SystemExit(not every)


COMMANDS = (memory_command, summarize_command)
