"""`git+ redact`."""

from pathlib import Path

import click

from gitplus.audit.finding import exists, find_name
from gitplus.cli import options, phrases, terminal
from gitplus.cli.sheet import DOUBT, Row, show_rows
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.team import redaction


@click.command("redact")
@click.argument("record", required=False)
@click.option("--session", help="The session or task. With no RECORD, all of it is redacted.")
@click.option("--reason", required=True, help="Why. This stays in the chain, so do not repeat the secret.")
@options.key
@options.repo
def command(record: str | None, session: str | None, reason: str, key: Path | None, repo: Path | None) -> None:
    """Take a record or a session back, and erase its content.

    The content goes here at once, from the remote at your next sync, and from each clone at its own. This cannot be
    undone. Anyone may redact their own records; others' take hub.redact.

    \b
    Examples:
      git+ redact sha1:1a2b3c4d --reason "pasted a customer's name"
      git+ redact --session 01a2d540 --reason "wrong repository"
    """
    store = Store.open(repo)
    if record and not session and exists(store, record):
        record, session = None, record
    if not (record or session):
        raise BadInput("Nothing was named", "Give a record's id, or --session.")
    name = find_name(store, session) if session else None
    if record:
        redaction.locate(store, record, name)  # Before a key or a genesis is made.
    with Writer.open(store, terminal.say, key) as writer:
        done = (
            redaction.redact_record(writer, record, name, reason)
            if record
            else redaction.redact_all(writer, name or "", reason)
        )
    spared, inline = len(done.erased.spared), phrases.some(done.inline, "record")
    limits = [
        "The facts in the chain: ids, times, models, counts and names. They are no longer shown or summed, but Git "
        "can still read them.",
        *[f"The text of {inline} in the reference format, which is in the chain itself."] * bool(done.inline),
        *[f"{phrases.some(spared, 'object')} that another record or your own history also holds."] * bool(spared),
        *[f"{phrases.some(done.others, 'record')} of other signers, which takes hub.redact."] * bool(done.others),
        "What a host, a backup or a clone that never syncs still holds. If a credential got out, replace it.",
    ]
    show_rows(
        [
            Row("redacted", [phrases.some(done.records, "record")]),
            Row("tombstone", list(map(phrases.short_record, done.tombstones))),
            Row("erased", [f"{phrases.some(done.erased.objects, 'object')} here"]),
            *(Row("not erased", [limit], DOUBT) for limit in limits),
            Row("next", ["Run `git+ sync`, so that the remote and other clones follow."]),
        ]
    )
