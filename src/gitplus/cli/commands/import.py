"""`git+ import`."""

import os
import sys
from pathlib import Path

import click

from gitplus.capture import importing
from gitplus.capture.transcripts import search
from gitplus.cli import options, phrases, terminal
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer


@click.command("import")
@click.argument("paths", nargs=-1, type=options.PATH)
@options.as_json
@options.key
@options.repo
def command(paths: tuple[Path, ...], as_json: bool, key: Path | None, repo: Path | None) -> None:
    """Record past Claude Code and Codex sessions of this repository.

    Reads the agents' transcripts, or the files and folders in PATHS. No prompt, output or path is stored, and no call
    is recorded twice, so it is safe to run again. What cannot be read is named, and the exit status is then 2.

    \b
    Example:
      git+ import && git+ usage --by model
    """
    store, faults = Store.open(repo), []

    def fault(message: str) -> None:
        faults.append(message)
        terminal.say(message)

    result = importing.Imported()
    if families := importing.find(store.checkout, paths, fault):
        result = importing.import_sessions(Writer.open(store, terminal.say, key), families, fault)
        terminal.say(_summary(result, len(families)))
    elif not faults:
        places = ", ".join(map(str, paths or search.homes(os.environ)))
        terminal.say(f"no transcript of this repository is in {places}. If it has moved, name the files.")
    if as_json:
        terminal.show_json({"sessions": result.sessions, "calls": result.calls, "alreadyRecorded": result.known})
    sys.exit(BadInput.exit_status if faults else 0)


def _summary(result: importing.Imported, found: int) -> str:
    known = f"; {phrases.some(result.known, 'call')} already on record" if result.known else ""
    if not result.sessions:
        return f"nothing new in {phrases.some(found, 'session')}{known}"
    return f"imported {phrases.some(result.calls, 'call')} into {phrases.some(len(result.sessions), 'session')}{known}"
