"""`git+ export`."""

import sys
from pathlib import Path

import click

from gitplus.audit.finding import find_session
from gitplus.audit.session import Reader
from gitplus.cli import options, terminal
from gitplus.errors import BadInput
from gitplus.ledger.store import Store


@click.command("export")
@click.argument("session", required=False)
@click.option("--html", "as_html", is_flag=True, help="One web page that needs no server, to attach to a review.")
@click.option("--content", is_flag=True, help="Add prompts, notes, decisions, file names and diffs.")
@click.option("-o", "--output", type=options.PATH, help="The file to write. The default is stdout.")
@options.repo
def command(session: str | None, as_html: bool, content: bool, output: Path | None, repo: Path | None) -> None:
    """Write a session as a file.

    SESSION is an id or the start of one; the default is the latest. At a terminal and with no --output, the file is
    SESSION.html.

    \b
    Example:
      git+ export --html -o review.html
    """
    if not as_html:
        raise BadInput("No format was given", "Give --html.")
    from gitplus.web.export import html

    with Reader(store := Store.open(repo)) as reader:
        found = reader.session(find_session(store, session)[0])
    page = html(found, content=content).encode()
    stdout = sys.stdout.buffer
    if output == Path("-") or (output is None and not stdout.isatty()):
        stdout.write(page)
        return
    (output := output or Path(f"{found.id}.html")).write_bytes(page)
    terminal.say(f"wrote {output}, {'with' if content else 'without'} prompts and files")
