"""`git+ enable`."""

import sys
from pathlib import Path

import click

from gitplus.capture.enable import doctor, repository, scripts, user
from gitplus.cli import options
from gitplus.cli.setup_view import short, show_report
from gitplus.cli.terminal import plain
from gitplus.errors import BadInput, GitPlusError
from gitplus.git.repository import Repository


@click.command("enable")
@click.option("--yes", "-y", is_flag=True, help="Consent to the one-time set-up without being asked.")
@options.repo
def command(yes: bool, repo: Path | None) -> None:
    """Record every agent started in this repository.

    Agents started from a shell go through a shim that calls `git+ run`. Those that an editor starts are recorded
    through their hooks. Commits get a `Session:` trailer. `git+ disable` puts every file back.

    \b
    Example:
      git+ enable
    """
    checkout = Repository.discover(repo)
    root = repository.work_tree(checkout)
    if not yes and not user.has_consented():
        _ask()
    report = repository.enable(checkout)
    click.echo(plain(f"Enabled {short(root)}"))
    show_report(report, "changed", root)
    agents = scripts.installed()
    click.echo(f"  {'shims':<10}{', '.join(agents) or 'none: run this again after you install an agent'}")
    for name in (str(path.relative_to(root)) for path in report.changed if path.is_relative_to(root)):
        if checkout.ask("ls-files", name):
            click.echo(plain(f"{name} is tracked, and now shows as modified."))
    if not all(map(doctor.finds_shim, agents)):
        click.echo("Open a new terminal, or run:")
        click.echo(plain(f"  {user.path_line()}"))
    click.echo("An agent may ask you to trust the new hooks. `git+ doctor` tests the set-up.")
    sys.exit(bool(report.failed))


def _ask() -> None:
    lines = [
        "Once for each user, git+ needs to:",
        f"  write a shim for each coding agent, and npx, to {short(scripts.shim_folder())}",
        f"  put that folder on PATH, with one line in {' and '.join(map(short, user.startup_files()))}",
        "A shim records in enabled repositories only, and runs the plain agent elsewhere.",
    ]
    click.echo("\n".join(map(plain, lines)), err=True)
    if not sys.stdin.isatty():
        raise BadInput("There is no terminal to ask for consent", "Run `git+ enable --yes` to give it.")
    if not click.confirm("Go ahead?", err=True):
        raise GitPlusError("Nothing was changed", "`git+ run -- AGENT` records with no set-up.")
