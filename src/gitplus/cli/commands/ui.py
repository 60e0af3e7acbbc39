"""`git+ ui`."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Thread

import click

from gitplus.cli import options, terminal
from gitplus.errors import BadInput
from gitplus.ledger.store import Store
from gitplus.otlp.listen import listen


@click.command("ui")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port to serve on. The default is a free one.",
    metavar="N",
)
@click.option(
    "--open/--no-open", "browse", default=None, help="Whether to open a browser. At a terminal, it does by default."
)
@options.repo
def command(port: int, browse: bool | None, repo: Path | None) -> None:
    """Open the Flight Recorder in a browser.

    It prints its address, and serves until Ctrl-C. It only reads, and only this machine can reach it.

    \b
    Example:
      git+ ui
    """
    store = Store.open(repo)
    try:
        listener, url = listen(port=port)
    except BadInput as error:
        raise BadInput(error.problem, "Choose another --port, or leave it out.") from None
    token = secrets.token_urlsafe(24)
    address = f"{url}/?token={token}"
    click.echo(address)
    terminal.say("serving the Flight Recorder at that address until Ctrl-C")
    has_screen = sys.platform == "darwin" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    browse = sys.stdout.isatty() and has_screen if browse is None else browse
    with suppress(KeyboardInterrupt), _opened(store, address) if browse else nullcontext():
        from gitplus.web.server import serve

        serve(repo, listener, token, terminal.say)


@contextmanager
def _opened(store: Store, address: str) -> Iterator[None]:
    """Other users can read a command line, so the browser gets the token from a private file."""
    import webbrowser

    store.state.mkdir(exist_ok=True)  # Not /tmp, which a confined browser cannot read.
    with NamedTemporaryFile("w", prefix="open-", suffix=".html", dir=store.state) as file:
        file.write(f'<meta http-equiv="refresh" content="0;url={address}">')
        file.flush()
        Thread(target=webbrowser.open, args=[Path(file.name).as_uri()], daemon=True).start()
        yield
