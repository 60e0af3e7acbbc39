"""`git+ session open`, `produce`, `ask` and `answer`."""

from pathlib import Path

import click

from gitplus.audit.finding import find_session
from gitplus.audit.reader import Reader
from gitplus.cli import advice, options, terminal
from gitplus.errors import BadInput
from gitplus.ledger.history import read_records
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.privacy.labels import label
from gitplus.records import ids
from gitplus.records import session as facts
from gitplus.records.document import MAX_COUNT
from gitplus.work import writing
from gitplus.work.writing import permanent

_session = click.option(
    "--session",
    envvar="GITPLUS_SESSION",
    help="An id or the start of one. The default is this `git+ run`'s, or the latest.",
)
_note = click.option("--note", help="Free text, kept as erasable content.")
_TOKENS = click.IntRange(0, MAX_COUNT)


@click.command("open")
@click.option("--prompt", default="", help="What was asked for, kept as erasable content.")
@click.option(
    "--role",
    type=click.Choice(["user", "system"], case_sensitive=False),
    default="user",
    show_default=True,
    help="Whose words the prompt is.",
)
@click.option("--agent", help="The kind of agent.")
@click.option("--model", help="The model.")
@click.option("--harness", help="The harness and its version.")
@click.option("--instructions", metavar="OBJECT", help="The instructions in force, such as HEAD:AGENTS.md.")
@click.option("--session", callback=options.session_name, help="The id to use, in place of a new one.")
@options.key
@options.repo
def open_command(
    prompt: str,
    role: str,
    agent: str | None,
    model: str | None,
    harness: str | None,
    instructions: str | None,
    session: str | None,
    key: Path | None,
    repo: Path | None,
) -> None:
    """Start a session, and print its id.

    \b
    Example:
      git+ session open --agent claude --prompt "Fix the auth policy"
    """
    store, name = Store.open(repo), session or ids.new_id()
    names = {"agent": agent, "model": model, "harness": harness}
    opened = facts.SessionOpened(
        agent=facts.SessionAgent(*(permanent(store.checkout, value, what) for what, value in names.items())),
        prompt=prompt,
        role=role,
        context=facts.SessionContext(writing.resolve(store.checkout, instructions, "object")) if instructions else None,
        branch=label(store.checkout.ask("symbolic-ref", "--quiet", "HEAD")),
    )
    _write(store, key, name, opened)
    click.echo(name)


@click.command("produce")
@_session
@click.option("--commit", "commits", multiple=True, callback=options.listed, help="A commit that it made.")
@click.option("--ref", "refs", multiple=True, callback=options.listed, help="A branch that it worked on.")
@click.option("--pull", "pulls", multiple=True, callback=options.listed, help="A pull request that it opened.")
@_note
@click.option("--input-tokens", type=_TOKENS, help="For a session with no trace.")
@click.option("--output-tokens", type=_TOKENS, help="For a session with no trace.")
@options.key
@options.repo
def produce_command(
    session: str | None,
    commits: list[str],
    refs: list[str],
    pulls: list[str],
    note: str | None,
    input_tokens: int | None,
    output_tokens: int | None,
    key: Path | None,
    repo: Path | None,
) -> None:
    """Say what a session made or learnt, and print the record's id.

    \b
    Example:
      git+ session produce --commit HEAD --note "gotcha: needs the fixture"
    """
    store, counted = Store.open(repo), (input_tokens, output_tokens) != (None, None)
    if not (commits or refs or pulls or note or counted):
        raise BadInput("There is nothing to record", "Give --commit, --ref, --pull, --note or a token count.")
    produced = facts.SessionProduced(
        commits=list(dict.fromkeys(writing.resolve(store.checkout, commit) for commit in commits)),
        refs=[writing.full_ref(store.checkout, ref) for ref in refs],
        pulls=[permanent(store.checkout, pull, "pull request") for pull in pulls],
        note=note,
        usage=facts.SessionUsage(input_tokens, output_tokens) if counted else None,
    )
    click.echo(ids.qualify(_write(store, key, find_session(store, session)[0], produced)))


@click.command("ask")
@_session
@click.option("--question", required=True, help="What must be decided.")
@click.option("--option", "choices", multiple=True, help="A choice. Repeat it, or give one list with commas.")
@options.key
@options.repo
def ask_command(
    session: str | None, question: str, choices: tuple[str, ...], key: Path | None, repo: Path | None
) -> None:
    """Ask for a decision, and print its id.

    \b
    Example:
      git+ session ask --question "Which stays?" --option strict,legacy
    """
    store = Store.open(repo)
    name = find_session(store, session)[0]
    offered = options.listed(None, None, choices) if len(choices) == 1 else list(choices)
    oid = _write(store, key, name, facts.DecisionRequested(question=question, options=offered, refs=[]))
    [record] = read_records(store.records, ids.SESSION_REFS + name, [oid])
    click.echo(record.envelope and record.envelope.id)


@click.command("answer")
@_session
@click.option("--decision", help="Its id or the start of it. The default is the only open one.")
@click.option("--chose", required=True, help="The answer. The last one given stands.")
@_note
@options.key
@options.repo
def answer_command(
    session: str | None, decision: str | None, chose: str, note: str | None, key: Path | None, repo: Path | None
) -> None:
    """Decide, and print the record's id.

    \b
    Example:
      git+ session answer --chose strict
    """
    store = Store.open(repo)
    name = find_session(store, session)[0]
    with Reader(store) as reader:
        asked = writing.find_decision(reader.session(name).work.decisions, decision)
    click.echo(ids.qualify(_write(store, key, name, facts.DecisionResolved(decision=asked.id, chose=chose, note=note))))


COMMANDS = (open_command, produce_command, ask_command, answer_command)


def _write(store: Store, key: Path | None, name: str, fact: facts.SessionFact) -> str:
    with Writer.open(store, terminal.say, key) as writer:
        oid, scrubbed = writing.write(writer, name, fact)
    if scrubbed:
        terminal.say(advice.SCRUBBED)
    return oid
