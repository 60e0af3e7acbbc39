"""`git+ trace`."""

import json
from functools import cache
from pathlib import Path
from typing import IO

import click

from gitplus.capture import events
from gitplus.cli import options
from gitplus.cli.terminal import say
from gitplus.errors import BadInput
from gitplus.ledger.history import find_record
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.otlp.json_lines import json_documents
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.trace import Batch


@click.group("trace")
def command() -> None:
    """Write to a trace directly, for a harness without OpenTelemetry.

    \b
    Example:
      git+ trace record --session demo --event events.jsonl
    """


@command.command("record")
@click.option("--session", required=True, callback=options.session_name, help="The session to record into.")
@click.option("--event", type=click.File("rb"), default="-", help="A JSON file. The default is standard input.")
@options.key
@options.repo
def record_command(session: str, event: IO[bytes], key: Path | None, repo: Path | None) -> None:
    """Sign and append events, and print a line for each.

    The input is one event, an array or JSON Lines, and is recorded whole or not at all. A line is the record's
    qualified id. An array of detail, such as tool operations, shares one record, and its lines are locators:
    {"record": ID, "index": N}.

    \b
    Example:
      echo '{"type": "tool-operation", "tool": {"name": "grep"}}' |
        git+ trace record --session demo
    """
    store = Store.open(repo)

    @cache
    def resolve(revision: str) -> tuple[str, Fact | None] | None:
        record = find_record(store.records, revision)
        ours = record and record.signers and record.envelope and record.envelope.session == session
        return (ids.qualify(record.oid), record.fact) if record and ours else None

    facts = []
    for line, document in json_documents(event):
        try:
            facts += events.parse(document, resolve)
        except BadInput as error:
            raise BadInput(f"{getattr(event, 'name', '-')}:{line}: {error.problem}", error.remedy) from None
    with Writer.open(store, say, key) as writer:
        [oids] = writer.append({ids.TRACE_REFS + session: facts}).values()
        for record, fact in zip(map(ids.qualify, oids), facts, strict=True):
            locators = range(len(fact.entries)) if isinstance(fact, Batch) else None
            click.echo("\n".join(json.dumps({"record": record, "index": n}) for n in locators) if locators else record)
