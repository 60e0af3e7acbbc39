"""`git+ policy`."""

import os
import sys
from pathlib import Path

import click

from gitplus.audit.finding import authority_of
from gitplus.cli import options, phrases, terminal
from gitplus.errors import BadInput
from gitplus.git.repository import Repository
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.team import policy, policy_hook

_NAMED_AT_MOST = 20


@click.group("policy")
def command() -> None:
    """Require that each commit names the session that made it.

    \b
    Examples:
      git+ policy set --require-provenance
      git+ policy check origin/main..HEAD
    """


@command.command("show")
@options.as_json
@options.repo
def show_command(as_json: bool, repo: Path | None) -> None:
    """Show the policy.

    \b
    Example:
      git+ policy show
    """
    store = Store.open(repo)
    authority_of(store)
    required = policy.Rules(store.records).policy().require_provenance
    terminal.show_json({"requireProvenance": required}) if as_json else click.echo(_stated(required))


@command.command("set")
@click.option("--require-provenance/--no-require-provenance", "required", default=None, help="Turn the rule on or off.")
@options.key
@options.repo
def set_command(required: bool | None, key: Path | None, repo: Path | None) -> None:
    """Sign a new policy. `git+ sync` publishes it.

    \b
    Example:
      git+ policy set --require-provenance
    """
    if required is None:
        raise BadInput("No rule was given", "Give --require-provenance or --no-require-provenance.")
    with Writer.open(Store.open(repo), terminal.say, key) as writer:
        policy.set_provenance(writer, required)
    click.echo(_stated(required))


@command.command("check")
@click.argument("revisions", nargs=-1, required=True)
@click.option("--require-provenance", "always", is_flag=True, help="Apply the rule whatever the stored policy says.")
@options.as_json
@options.repo
def check_command(revisions: tuple[str, ...], always: bool, as_json: bool, repo: Path | None) -> None:
    """Check commits against the policy. Exits 1 if one fails.

    Each needs one `Session: ID` line in its message, and that session must have produced it.

    \b
    Example:
      git+ sync --fetch-only && git+ policy check origin/main..HEAD
    """
    store = Store.open(repo)
    authority_of(store)
    rules = policy.Rules(store.records)
    required = always or rules.policy().require_provenance
    commits = policy.commits_in(store.checkout, revisions, wanted=required)
    found = list(rules.violations(commits))
    if as_json:
        terminal.show_json({"requireProvenance": required, "commits": len(commits), "violations": found})
    elif not found:
        click.echo(
            f"{phrases.some(len(commits), 'commit')} checked, each with its session." if required else _stated(False)
        )
    _conclude(found)


@command.command("install")
@options.repo
def install_command(repo: Path | None) -> None:
    """Enforce the policy on a Git server, as its pre-receive hook.

    A hook that is there already keeps running.

    \b
    Example:
      git+ policy install --repo /srv/git/project.git
    """
    click.echo(f"Installed {policy_hook.install(Repository.discover(repo))}")


@command.command("pre-receive")
@options.repo
def receive_command(repo: Path | None) -> None:
    """Judge a push, given as Git gives it to a pre-receive hook.

    \b
    Example, as hooks/pre-receive:
      exec git+ policy pre-receive
    """
    updates = policy_hook.updates(sys.stdin.buffer.read())
    _conclude(policy.receive(Repository.discover(None if "GIT_QUARANTINE_PATH" in os.environ else repo), updates))


def _stated(required: bool) -> str:
    return "Each commit must name the session that produced it." if required else "The policy requires no provenance."


def _conclude(found: list[policy.Violation]) -> None:
    lines = [f"{one.subject if '/' in one.subject else one.subject[:12]}: {one.reason}" for one in found]
    for line in phrases.few(lines, _NAMED_AT_MOST):
        terminal.say(line)
    if any("/" not in violation.subject for violation in found):
        terminal.say("add the line, run `git+ session produce --commit COMMIT`, then `git+ sync`")
    sys.exit(1 if found else 0)
