"""The top-level command, and the one place where errors become messages and exit statuses."""

import gc
import io
import os
import sys
from importlib import import_module

import click

from gitplus import __version__
from gitplus.cli import commands
from gitplus.cli.progress import Line
from gitplus.cli.terminal import say
from gitplus.errors import BadInput, GitPlusError
from gitplus.progress import watched

_MAY_BE_EMPTY = {"body", "description", "error", "note", "parent", "prompt"}


class _Filled(click.types.StringParamType):
    """An empty name is mostly an unset variable, and must not pass for "the latest" or "all of them"."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return value if value.strip() else self.fail("it is empty.", param, ctx)


def _refusing_empty(command: click.Command) -> click.Command:
    for parameter in command.params:
        if parameter.type is click.STRING and parameter.name not in _MAY_BE_EMPTY:
            parameter.type = _Filled()
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        _refusing_empty(inner)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = cmd_name in self.list_commands(ctx)
        return _refusing_empty(import_module(f"{commands.__name__}.{cmd_name}").command) if known else None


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
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed when we started.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            with watched(Line()):
                app(prog_name="git+")
        finally:
            _flush()
    except (GitPlusError, OSError, UnicodeEncodeError) as error:
        if os.environ.get("GITPLUS_TRACEBACK"):
            raise
        explained = _explained(error)
        if not isinstance(error, BrokenPipeError):
            say(str(explained))
        sys.exit(explained.exit_status)


def _flush() -> None:
    """Output that cannot be written is given up here, or Python would try again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OSError(error.errno, error.strerror, "standard output") from None


def _explained(error: GitPlusError | OSError | UnicodeEncodeError) -> GitPlusError:
    if isinstance(error, UnicodeEncodeError):
        return BadInput("An argument or a setting is not UTF-8 text", "Convert it, or check your terminal's encoding.")
    if isinstance(error, OSError):
        place = "" if error.filename is None else f"{error.filename}: "
        return GitPlusError(f"{place}{error.strerror or error}")
    return error
