"""`git+ disable`."""

import sys
from pathlib import Path

import click

from gitplus.capture.enable import repository, user
from gitplus.cli import options
from gitplus.cli.setup_view import short, show_report
from gitplus.cli.terminal import plain
from gitplus.git.repository import Repository


@click.command("disable")
@click.option("--shell", is_flag=True, help="Only restore your shell's files, whatever repositories are enabled.")
@options.repo
def command(shell: bool, repo: Path | None) -> None:
    """Undo `git+ enable` in this repository.

    Its files are put back as they were, and so are your shell's with the last repository. The records stay.

    \b
    Example:
      git+ disable
    """
    if shell:
        root, report = Path.home(), user.take_down(None)
        click.echo("New terminals will not use the shims.")
    else:
        checkout = Repository.discover(repo)
        root = checkout.work_tree or checkout.git_dir
        if not repository.is_enabled(checkout):
            click.echo(plain(f"{short(root)} is not enabled."))
            return
        report = repository.disable(checkout)
        click.echo(plain(f"{'Still enabled:' if repository.is_enabled(checkout) else 'Disabled'} {short(root)}"))
    show_report(report, "restored", root)
    sys.exit(bool(report.failed))
