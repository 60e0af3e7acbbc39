"""The top-level command, and the one place where errors become messages and exit statuses."""

import gc
import io
import os
import sys
from importlib import import_module

import click

from gitplus import __version__
from gitplus.cli import commands
from gitplus.cli.terminal import say
from gitplus.errors import GitPlusError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = cmd_name in self.list_commands(ctx)
        return import_module(f"{commands.__name__}.{cmd_name}").command if known else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="git+ %(version)s")
def app() -> None:
    """A flight recorder for AI agents: each model call as a signed Git commit.

    \b
    Record an agent, then read what it did:
      git+ run -- claude
      git+ session show --audit
    """


def run() -> None:
    """Run the command in `sys.argv`, and exit. Set GITPLUS_TRACEBACK=1 to see where an error came from."""
    gc.set_threshold(50_000)  # Records hold no cycles, and a default collection every 700 objects finds none.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="git+")
    except (GitPlusError, OSError) as error:
        if os.environ.get("GITPLUS_TRACEBACK"):
            raise
        say(str(error))
        sys.exit(error.exit_status if isinstance(error, GitPlusError) else 1)
