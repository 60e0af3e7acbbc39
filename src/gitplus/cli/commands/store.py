"""`git+ store`."""

from pathlib import Path

import click

from gitplus.cli import options, phrases, terminal
from gitplus.cli.sheet import DOUBT, Row, show_rows
from gitplus.ledger.store import Store
from gitplus.team import relocating


@click.group("store")
def command() -> None:
    """See where the records are kept, and move them.

    \b
    Example:
      git+ store show
    """


@command.command("show")
@options.as_json
@options.repo
def show_command(as_json: bool, repo: Path | None) -> None:
    """Say where the records are, and how many.

    \b
    Example:
      git+ store show
    """
    _show(Store.open(repo), as_json)


@command.command("move")
@click.argument("path", type=options.PATH, required=False)
@click.option("--remote", metavar="URL", help="From now on, sync with this remote, which is for records alone.")
@options.as_json
@options.repo
def move_command(path: Path | None, remote: str | None, as_json: bool, repo: Path | None) -> None:
    """Move the records to a repository of their own.

    Your fetch, push and gc then no longer pay for them, and `git log --all` no longer shows them. Every git+ command
    works as before. PATH is a new folder; the default is inside the Git directory. Nothing is sent anywhere.

    \b
    Example:
      git+ store move --remote git@example.com:team/app-records.git
    """
    relocating.move(Store.open(repo), path, remote)
    _show(Store.open(repo), as_json)
    if remote:
        terminal.say("run `git+ sync` to fill the new remote")


def _show(store: Store, as_json: bool) -> None:
    place = relocating.place(store)
    if as_json:
        terminal.show_json(place)
        return
    size = f"{place.bytes / 2**20:,.1f} MiB" if place.bytes >= 2**20 else f"{place.bytes / 2**10:,.0f} KiB"
    show_rows(
        [
            Row("records", [place.path, "a store of their own" if place.separate else "in your repository"]),
            Row("size", [phrases.some(place.sessions, "session"), size]),
            Row("remote", [place.remote] if place.remote else []),
            Row("advice", [place.advice] if place.advice else [], DOUBT),
        ]
    )
