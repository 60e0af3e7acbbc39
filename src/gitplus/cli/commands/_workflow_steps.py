"""The commands of `git+ workflow` that run inside a job."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitplus.cli import options

if TYPE_CHECKING:
    from gitplus.workflow.runtime.runner import Runner


@click.command("span")
@click.argument("tool")
@click.argument("argv", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option("--attribute", "-a", "attributes", multiple=True, help="KEY=TEXT, or KEY:=JSON for a number or a list.")
@click.option("--start-ms", type=float, help="When it started, in milliseconds since 1970.")
@click.option("--end-ms", type=float, help="When it ended. The default is now.")
@click.option("--error", help="Mark it as failed, with this message.")
@options.repo
def span(
    tool: str,
    argv: tuple[str, ...],
    attributes: tuple[str, ...],
    start_ms: float | None,
    end_ms: float | None,
    error: str | None,
    repo: Path | None,
) -> None:
    """Add the span TOOL.run to the job's trace.

    With a command, it runs and times the command, and exits with its status. Outside a trace it records nothing.

    \b
    Examples:
      git+ workflow span scan -a scan.findings:=3
      git+ workflow span tests -- make test
    """
    from gitplus.workflow.runtime.custom import command_span, parse_attributes

    told = parse_attributes(attributes)
    os.chdir(repo if repo and argv else ".")
    sys.exit(command_span(tool, argv, told, start_ms, end_ms, error))


@click.command("record")
@click.argument("mirrors", type=options.PATH)
@click.option("--verify", is_flag=True, help="Exit 1 if the records are damaged.")
@click.option("--policy", is_flag=True, help="Exit 1 if a commit of the pull request or push breaks the policy.")
@click.option("--comment", is_flag=True, help="Keep a comment from `why` on the pull request. It needs GH_TOKEN.")
@options.repo
def record(mirrors: Path, verify: bool, policy: bool, comment: bool, repo: Path | None) -> None:
    """Sign a run's mirrors into Git, in a job of its own.

    MIRRORS is a folder that holds what the other jobs uploaded. The key is in the variable GITPLUS_KEY. It syncs with
    origin, and writes the job's summary. A run that cannot be recorded is a warning.

    \b
    Example:
      git+ workflow record "$RUNNER_TEMP/mirrors" --verify
    """
    from gitplus.workflow.history.record import Wanted, record

    sys.exit(0 if record(_runner(), repo, (repo or Path()) / mirrors, Wanted(verify, policy, comment)) else 1)


@click.group("job")
def job() -> None:
    """The steps that compiled workflows run.

    \b
    Example:
      git+ workflow job agent -- claude --print "Fix the build"
    """


@job.command("setup")
@options.repo
def setup(repo: Path | None) -> None:
    """Open a job's trace. Exits 78 if a required setting is empty.

    \b
    Example:
      git+ workflow job setup
    """
    from gitplus.workflow.runtime.setup import set_up

    sys.exit(set_up(_runner()))


@job.command("agent", context_settings={"allow_interspersed_args": False})
@options.repo
@click.argument("argv", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def agent(argv: tuple[str, ...], repo: Path | None) -> None:
    """Run an agent, and give it a span with its usage.

    \b
    Example:
      git+ workflow job agent -- codex exec "Fix the build"
    """
    from gitplus.capture.child import exit_like
    from gitplus.workflow.runtime.agent import run_agent

    os.chdir(repo or ".")
    sys.exit(exit_like(run_agent(_runner(), argv)))


@job.command("conclude")
@options.repo
def conclude(repo: Path | None) -> None:
    """End a job's spans and send them. Always exits 0.

    \b
    Example:
      git+ workflow job conclude
    """
    from gitplus.workflow.runtime.conclusion import conclude

    conclude(_runner())


@job.command("finish")
@click.argument("artifacts", type=options.PATH)
@options.repo
def finish(artifacts: Path, repo: Path | None) -> None:
    """End the run's span, at Level 3. Always exits 0.

    ARTIFACTS is a folder that holds what the other jobs uploaded.

    \b
    Example:
      git+ workflow job finish "$RUNNER_TEMP/mirrors"
    """
    from gitplus.workflow.extended.root import finish

    finish(_runner(), (repo or Path()) / artifacts)


def _runner() -> "Runner":
    from gitplus.workflow.runtime.runner import Runner

    return Runner(os.environ)
