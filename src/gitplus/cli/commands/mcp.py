"""`git+ mcp`."""

import os
import sys
from pathlib import Path

import click

from gitplus.cli import options
from gitplus.cli.terminal import say
from gitplus.errors import BadInput


@click.command("mcp", context_settings={"allow_interspersed_args": False})
@click.option("--url", help="The endpoint of a server that speaks Streamable HTTP.")
@click.option("--header", "headers", multiple=True, help="For --url: 'Name: value', where ${VARIABLE} is filled in.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="For --url: serve HTTP on loopback, not stdio. 0 picks one."
)
@click.option("--name", help="What spans call the server. The default is what it calls itself.")
@options.repo
@click.argument("argv", metavar="[COMMAND]...", nargs=-1, type=click.UNPROCESSED)
def command(
    argv: tuple[str, ...],
    url: str | None,
    headers: tuple[str, ...],
    port: int | None,
    name: str | None,
    repo: Path | None,
) -> None:
    """Trace the calls that an agent makes to an MCP server.

    Put it in the agent's MCP settings, in the server's place. Spans go to the enclosing `git+ run` or CI job, or else
    to OTEL_EXPORTER_OTLP_ENDPOINT. They hold no argument or result. With --repo, COMMAND starts in that folder.

    \b
    Examples:
      git+ mcp -- python server.py
      git+ mcp --url https://mcp.example.com/mcp \\
          --header 'Authorization: Bearer ${TOKEN}'
    """
    from gitplus.capture.child import exit_like
    from gitplus.workflow.gateway.serve import serve_command, serve_url

    if bool(argv) == (url is not None):
        raise click.UsageError("Give either a COMMAND after --, or --url.")
    if url is not None:
        return serve_url(url, list(headers), port, name, os.environ, say)
    if headers or port is not None:
        raise click.UsageError("--header and --port go with --url.")
    if repo and not repo.is_dir():
        raise BadInput(f"{repo} is not a folder", "Check --repo.")
    os.chdir(repo or ".")
    sys.exit(exit_like(serve_command(argv, name, os.environ)))
