"""`git+ gc`."""

from pathlib import Path

import click

from gitplus.cli import durations, options, phrases, terminal
from gitplus.cli.sheet import DOUBT, Row, show_rows
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.team.redaction import collect


@click.command("gc")
@click.option(
    "--older-than",
    metavar="AGE",
    help="Expire content of this age, such as 90d or 6mo. The default is gitplus.retention.",
)
@options.key
@options.repo
def command(older_than: str | None, key: Path | None, repo: Path | None) -> None:
    """Erase redacted, expired and replaced content.

    Facts stay, and nothing of yours is touched. Expiry is signed, and reaches every clone through sync. It covers
    your own records, or everyone's if you hold hub.redact.

    \b
    Example:
      git+ gc --older-than 90d
    """
    store = Store.open(repo)
    where = "--older-than" if older_than else "gitplus.retention"
    age = older_than or store.checkout.setting(where)
    before = ids.now_ms() - durations.milliseconds(age, where) if age else None
    done = collect(store, lambda: Writer.open(store, terminal.say, key), before)
    others, spared = phrases.some(done.others, "record"), phrases.some(len(done.erased.spared), "object")
    show_rows(
        [
            Row("expired", [f"the content of {phrases.some(done.records, 'record')}"] if age else []),
            Row("left", [f"that of {others} of other signers"] if done.others else [], DOUBT),
            Row("erased", [phrases.some(done.erased.objects, "object")]),
            Row("kept", [f"{spared} that a live record or your history holds"] if done.erased.spared else []),
        ]
    )
