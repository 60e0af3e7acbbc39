"""`git+ ingest`."""

import sys
from pathlib import Path

import click

from gitplus.capture.ingest import ingest
from gitplus.cli import options
from gitplus.cli.terminal import say
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.otlp.request import SIGNALS, Signal
from gitplus.words import some


@click.command("ingest")
@click.argument("files", nargs=-1, required=True)
@click.option("--session", callback=options.session_name, help="The default is named after the first request.")
@click.option("--signal", type=click.Choice(SIGNALS), help="What a protobuf file holds, if its name does not say.")
@options.stage
@options.unsampled
@options.key
@options.repo
def command(
    files: tuple[str, ...],
    session: str | None,
    signal: Signal | None,
    stage: str | None,
    sampling: str,
    key: Path | None,
    repo: Path | None,
) -> None:
    """Record saved OTLP into one session, and print its id.

    A file is JSON or JSON Lines, or protobuf if it ends in .pb, .binpb or .bin; any may also end in .gz. A dash is
    standard input. gh-aw's otel.jsonl and token-usage.jsonl are read too. What cannot be read is named and passed over,
    and the exit status is then 2.

    \b
    Example:
      git+ ingest otel.jsonl
    """
    writer = Writer.open(Store.open(repo), say, key, lasting=True)
    result = ingest(writer, files, say, session=session, signal=signal, stage=stage, sampling=sampling)
    say(f"{some(result.records, 'new record')} from {some(result.requests, 'request')}")
    if result.session:
        click.echo(result.session)
    sys.exit(BadInput.exit_status if result.faults else 0)
