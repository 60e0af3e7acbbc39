"""`git+ hub init`, `rotate` and `roots`: the commands that change the root keys."""

from pathlib import Path

import click

from gitplus.audit.finding import authority_of
from gitplus.cli import options, terminal
from gitplus.cli.commands._hub_signing import quorum, signing
from gitplus.cli.members_view import members_rows
from gitplus.cli.sheet import show_rows
from gitplus.errors import BadInput
from gitplus.ledger import genesis, keys
from gitplus.ledger.store import Store
from gitplus.team import members


@click.command("init")
@click.option("--root-key", "others", multiple=True, metavar="KEY", help="A further root key, which need not sign now.")
@click.option("--threshold", type=click.IntRange(1), default=1, help="How many root keys must agree. The default is 1.")
@quorum
@options.repo
def init_command(others: tuple[str, ...], threshold: int, key_paths: tuple[Path, ...], repo: Path | None) -> None:
    """Found the repository's authority on purpose.

    First use does this by itself, with your key as the only root. The first --key becomes an admin.

    \b
    Example:
      git+ hub init --key ~/.ssh/id_ed25519 --root-key spare.pub
    """
    store = Store.open(repo)
    lines = [members.find_key(None, given) for given in others]
    signers = list({s.fingerprint: s for s in map(keys.load, key_paths)}.values()) or [
        keys.find_signer(store.checkout)[0]
    ]
    if threshold > len(signers):
        raise BadInput(f"A threshold of {threshold} takes as many signatures now", "Repeat --key.")
    if not genesis.found(store, signers, lines, threshold):
        raise BadInput("This repository has a genesis already", "Change its root keys with `git+ hub roots`.")
    show_rows(members_rows(authority_of(store)))
    if signers[0].fingerprint != keys.own_fingerprint(store.checkout):
        terminal.say(f"to record with this key, run `git config gitplus.key {key_paths[0].resolve()}`")


@click.command("rotate")
@click.argument("old")
@click.argument("new")
@quorum
@options.repo
def rotate_command(old: str, new: str, key_paths: tuple[Path, ...], repo: Path | None) -> None:
    """Pass the OLD key's rights to a NEW one, and revoke it.

    \b
    Example:
      git+ hub rotate ~/.config/gitplus/key.pub ~/.ssh/id_ed25519.pub
    """
    with signing(repo, key_paths) as writer:
        before, after = (members.find_key(writer.membership(), given) for given in (old, new))
        members.enact(writer, members.rotation(writer, before, after))
        show_rows(members_rows(writer.membership()))
        if members.fingerprint_of(before) == writer.signer.fingerprint:
            terminal.say("to sign with the new key, run `git config gitplus.key PATH`")


@click.command("roots")
@click.option("--add", multiple=True, metavar="KEY", help="Make this a root key.")
@click.option("--remove", multiple=True, metavar="KEY", help="Make this an ordinary key.")
@click.option("--threshold", type=click.IntRange(1), help="How many root keys must agree from now on.")
@quorum
@options.repo
def roots_command(
    add: tuple[str, ...], remove: tuple[str, ...], threshold: int | None, key_paths: tuple[Path, ...], repo: Path | None
) -> None:
    """Change the root keys. It takes their present quorum.

    \b
    Example:
      git+ hub roots --add spare.pub
    """
    if not (add or remove or threshold):
        raise BadInput(
            "No change was given", "Give --add, --remove or --threshold; `git+ hub members` shows the roots."
        )
    with signing(repo, key_paths) as writer:
        now = writer.membership()
        added, removed = ([members.find_key(now, given) for given in named] for named in (add, remove))
        members.enact(writer, [members.root_change(now.roots, added, removed, threshold)])
        show_rows(members_rows(writer.membership()))


COMMANDS = (init_command, rotate_command, roots_command)
