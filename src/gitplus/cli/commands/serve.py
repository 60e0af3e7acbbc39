"""`git+ serve`."""

import os
import resource
import secrets
import shlex
import signal
from contextlib import suppress
from pathlib import Path

import click

from gitplus.capture import routing
from gitplus.capture.interrupts import Interrupts
from gitplus.capture.serving import Serving
from gitplus.cli import options
from gitplus.cli.terminal import say
from gitplus.errors import BadInput
from gitplus.git.files import create_private
from gitplus.ledger.keys import config_folder
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.otlp.listen import listen
from gitplus.otlp.receiver import Receiver, tls_context
from gitplus.words import some

_TOKEN_VARIABLE = "GITPLUS_TOKEN"
_SHORTEST_TOKEN = 16
_OPEN_FILES = 2**14


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs TLS.")
@click.option("--port", type=click.IntRange(0, 65535), default=4318, show_default=True, help="0 picks a free one.")
@click.option("--tls-cert", type=options.PATH, help="A PEM certificate chain.")
@click.option("--tls-key", type=options.PATH, help="Its private key.")
@click.option("--session", callback=options.session_name, help="Record everything into this session.")
@options.stage
@options.unsampled
@options.key
@options.repo
def command(
    host: str,
    port: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    session: str | None,
    stage: str | None,
    sampling: str,
    key: Path | None,
    repo: Path | None,
) -> None:
    """Receive OTLP over HTTP and gRPC, on one port, until stopped.

    It prints the two variables that a sender needs. The token is $GITPLUS_TOKEN, or else one that is kept in your
    Git+ folder.

    \b
    A signal's session is the first of:
      1. --session
      2. the request's `gitplus-session` header
      3. the resource attribute `gitplus.session`
      4. one for each session of Claude Code or Gemini CLI
      5. one for each service and UTC day, such as my-agent-2027-01-31

    \b
    Example:
      git+ serve --port 4318
    """
    if tls_key and not tls_cert:
        raise BadInput("--tls-key was given without --tls-cert", "Give both.")
    tls = tls_context(tls_cert, tls_key) if tls_cert else None
    store = Store.open(repo)
    listener, url = listen(host, port, tls=tls is not None)
    token, in_shell = _token()
    writer = Writer.open(store, say, key, lasting=True)
    serving = Serving(writer, routing.fixed(session) if session else routing.by_signal, stage, sampling, say)
    _allow_more_files()
    interrupts = Interrupts([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
    receiver = Receiver(listener, token, serving, tls)
    try:
        click.echo(f"export OTEL_EXPORTER_OTLP_ENDPOINT={url}")
        click.echo(f'export OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer {in_shell}"')
        interrupts.next()
    finally:
        receiver.stop()
        sessions = serving.close()
    say(f"stopped after {some(serving.records, 'record')} in {some(serving.lanes, 'session')}")
    from gitplus.audit.summing_up import sum_up_in_passing

    sum_up_in_passing(writer, sessions)
    writer.upkeep.settle()


def _allow_more_files() -> None:
    """A shell's usual limit leaves room for 288 connections, or on macOS for 32."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))


def _token() -> tuple[str, str]:
    """The token, and how a shell gets it. It is never printed, since a server's output ends up in logs."""
    token, in_shell = os.environ.get(_TOKEN_VARIABLE), f"${_TOKEN_VARIABLE}"
    if token is None:
        path = config_folder() / "token"
        create_private(path, secrets.token_hex(16).encode())
        token, in_shell = path.read_text("utf-8-sig", "replace"), f"$(cat {shlex.quote(str(path))})"
    token = token.strip()
    if len(token) < _SHORTEST_TOKEN or not token.isascii() or len(token.split()) > 1:
        raise BadInput(
            f"The token in {in_shell} is unfit", f"Use {_SHORTEST_TOKEN} or more ASCII characters, no spaces."
        )
    return token, in_shell
