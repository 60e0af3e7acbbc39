"""`git+ run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitplus.capture import run
from gitplus.capture.child import exit_like
from gitplus.cli import options
from gitplus.cli.terminal import say

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def _programs(context: click.Context, parameter: click.Parameter, typed: str) -> list["CompletionItem"]:
    from gitplus.cli.completing import program

    return program(context, parameter, typed)


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--session", callback=options.session_name, help="Record into this session, not a new one.")
@click.option("--tap", is_flag=True, help="Pass model calls through a loopback proxy, which sees what each was shown.")
@options.key
@options.repo
@click.argument("argv", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED, shell_complete=_programs)
def command(argv: tuple[str, ...], tap: bool, session: str | None, key: Path | None, repo: Path | None) -> None:
    """Run an agent, and record its model calls.

    The command keeps the terminal, its signals and its exit status. If recording fails, it still runs.

    \b
    Examples:
      git+ run -- claude
      git+ run --tap -- python agent.py
    """
    result = run.run(argv, repo, session, key, say, tap=tap)
    for notice in result.notices:
        say(notice)
    if result.session:
        say(_summary(result.session, result))
    sys.exit(exit_like(result.status))


def _summary(session: str, result: run.Result) -> str:
    from gitplus.cli import phrases

    name = f"session {phrases.short_session(session)}"
    if result.audit is None:
        return f"{phrases.some(result.records, 'record')} in {name}"
    usage = result.audit.unadmitted_usage or result.audit.usage
    if result.audit.problems and not usage.invocations:
        return f"{name} has {phrases.some(len(result.audit.problems), 'problem')}: see `git+ session show`"
    if not usage.invocations:
        return f"nothing was captured in {name}"
    parts = [phrases.some(usage.invocations, "Invocation")]
    if usage.input_tokens is not None or usage.output_tokens is not None:
        parts.append(f"{phrases.number(usage.input_tokens)} in, {phrases.number(usage.output_tokens)} out")
    if usage.cost_usd is not None:
        parts.append(f"about {phrases.cost(usage)}")
    return " · ".join([*parts, f"coverage {result.audit.coverage.level}", name])
