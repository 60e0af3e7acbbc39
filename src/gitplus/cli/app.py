"""Runs a command line. It is the one place where errors become messages and exit statuses."""

import gc
import io
import os
import signal
import sys

import click

from gitplus import __version__
from gitplus.cli.catalogue import Commands
from gitplus.cli.progress import Line
from gitplus.cli.terminal import say
from gitplus.errors import BadInput, GitPlusError
from gitplus.progress import watched

_PIPE_CLOSED = 128 + signal.SIGPIPE


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="git+ %(version)s")
def app() -> None:
    """A flight recorder for AI agents: each model call as a signed Git commit.

    \b
    Start here, in any Git repository:
      git+ run -- claude           # record an agent, or any other program
      git+ session show --audit    # each call: context, tokens, cost, tools
      git+ why src/app.py:42       # the session and the call behind a line
      git+ ui                      # the same in a browser
      git+ sync                    # share it through your Git remote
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
            sys.exit(_dispatch(sys.argv[1:]))
        finally:
            gc.freeze()  # Python's last collection would take a tenth of a short command, to free what the exit frees.
            _flush()
    except (GitPlusError, OSError, UnicodeEncodeError) as error:
        if os.environ.get("GITPLUS_TRACEBACK"):
            raise
        if isinstance(error, BrokenPipeError):
            sys.exit(_PIPE_CLOSED)
        explained = _explained(error)
        say(str(explained))
        sys.exit(explained.exit_status)


def _dispatch(arguments: list[str]) -> int:
    """Click's own `main` would turn Ctrl-C and a closed pipe into status 1, which here means a failed check."""
    if "_GIT_PLUS_COMPLETE" in os.environ:
        app.main(prog_name="git-plus")
    try:
        with watched(Line()), app.make_context("git+", arguments) as context:
            app.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort as abort:
        click.echo(err=True)
        if isinstance(abort.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise GitPlusError("The question got no answer") from None
    return 0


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
