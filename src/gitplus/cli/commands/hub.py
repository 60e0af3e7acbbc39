"""`git+ hub`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gitplus.audit.finding import authority_of
from gitplus.cli import durations, options, terminal
from gitplus.cli.members_view import key_document, key_rows, members_document, members_rows
from gitplus.cli.sheet import Row, show_rows
from gitplus.errors import BadInput
from gitplus.ledger import genesis, keys
from gitplus.ledger.history import read_membership
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.team import members
from gitplus.trust.advice import admission
from gitplus.trust.membership import COMPROMISED

_keys = click.option(
    "--key", "key_paths", type=options.PATH, multiple=True, help="Sign with this key. Repeat for a quorum."
)
_REASONS = ("left", "rotated", "superseded", COMPROMISED)


@click.group("hub")
def command() -> None:
    """Say whose records count.

    KEY is a public key file, the key's line, or the start of the fingerprint of a key that has synced. Changes reach
    others with `git+ sync`.
    """


@command.command("init")
@click.option("--root-key", "others", multiple=True, metavar="KEY", help="A further root key, which need not sign now.")
@click.option("--threshold", type=click.IntRange(1), default=1, help="How many root keys must agree. The default is 1.")
@_keys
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


@command.command("grant")
@click.argument("subject", metavar="KEY")
@click.option("--capability", "capabilities", multiple=True, callback=options.listed, help="The default is to record.")
@click.option("--expires-in", metavar="AGE", help="Such as 90d. What the key signs until then stays valid.")
@click.option("--earlier/--no-earlier", default=None, help="Admit what it has signed so far. A first grant does.")
@_keys
@options.repo
def grant_command(
    subject: str,
    capabilities: list[str],
    expires_in: str | None,
    earlier: bool | None,
    key_paths: tuple[Path, ...],
    repo: Path | None,
) -> None:
    """Admit a key, or replace its capabilities.

    \b
    Examples:
      git+ hub grant teammate.pub
      git+ hub grant ci.pub --capability hub.trace,hub.session --expires-in 90d
    """
    expires = ids.now_ms() + durations.milliseconds(expires_in, "--expires-in") if expires_in else None
    with _signing(repo, key_paths) as writer:
        line = members.find_key(writer.membership(), subject)
        members.enact(writer, [members.grant(writer.membership(), line, capabilities, expires, earlier)])
        show_rows(key_rows(writer.membership(), members.fingerprint_of(line)))


@command.command("ci-key")
@click.option("--expires-in", metavar="AGE", help="Such as 90d. What the key signs until then stays valid.")
@_keys
@options.repo
def ci_key_command(expires_in: str | None, key_paths: tuple[Path, ...], repo: Path | None) -> None:
    """Make and admit a key for CI, and print its secret.

    It may record traces and nothing else. No copy is kept, so pipe it to where the secret belongs.

    \b
    Example:
      git+ hub ci-key | gh secret set GITPLUS_KEY && git+ sync
    """
    if sys.stdout.isatty():
        raise BadInput("A secret key is not shown on a terminal", "Run `git+ hub ci-key | gh secret set GITPLUS_KEY`.")
    expires = ids.now_ms() + durations.milliseconds(expires_in, "--expires-in") if expires_in else None
    secret, line = keys.generate()
    with Writer.open(Store.open(repo), terminal.say, key_paths[0] if key_paths else None) as writer:
        writer.cosigners = list(map(keys.load, key_paths[1:]))
        members.enact(writer, [members.grant(writer.membership(), line, ["hub.trace"], expires, False)])
    click.echo(secret, nl=False)
    terminal.say(f"admitted {members.fingerprint_of(line)}; run `git+ sync` so that CI learns of it")


@command.command("revoke")
@click.argument("subject", metavar="KEY")
@click.option("--reason", type=click.Choice(_REASONS, case_sensitive=False), default="left", show_default=True)
@click.option("--since", metavar="TIME", help="When the key was compromised. Its records from before that stand.")
@_keys
@options.repo
def revoke_command(
    subject: str, reason: str, since: str | None, key_paths: tuple[Path, ...], repo: Path | None
) -> None:
    """End a key's rights.

    Its records that this clone has now stay valid, so sync first. Those of a compromised key do not.

    \b
    Example:
      git+ sync && git+ hub revoke SHA256:2P8xzxO0nOhI --reason left
    """
    moment = ids.milliseconds_of(since) if since else None
    if since and (not moment or reason != COMPROMISED):
        raise BadInput(
            "--since takes a time, and goes with --reason compromised", "Give one such as 2027-01-31T09:00Z."
        )
    with _signing(repo, key_paths) as writer:
        key = members.fingerprint_of(members.find_key(writer.membership(), subject))
        members.enact(writer, members.revocation(writer, key, reason, moment))
        show_rows(key_rows(writer.membership(), key))
        if key in writer.membership().roots.keys:
            terminal.say("it is still a root key: remove it with `git+ hub roots --remove`")


@command.command("rotate")
@click.argument("old")
@click.argument("new")
@_keys
@options.repo
def rotate_command(old: str, new: str, key_paths: tuple[Path, ...], repo: Path | None) -> None:
    """Pass the OLD key's rights to a NEW one, and revoke it.

    \b
    Example:
      git+ hub rotate ~/.config/gitplus/key.pub ~/.ssh/id_ed25519.pub
    """
    with _signing(repo, key_paths) as writer:
        before, after = (members.find_key(writer.membership(), given) for given in (old, new))
        members.enact(writer, members.rotation(writer, before, after))
        show_rows(members_rows(writer.membership()))
        if members.fingerprint_of(before) == writer.signer.fingerprint:
            terminal.say("to sign with the new key, run `git config gitplus.key PATH`")


@command.command("roots")
@click.option("--add", multiple=True, metavar="KEY", help="Make this a root key.")
@click.option("--remove", multiple=True, metavar="KEY", help="Make this an ordinary key.")
@click.option("--threshold", type=click.IntRange(1), help="How many root keys must agree from now on.")
@_keys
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
    with _signing(repo, key_paths) as writer:
        now = writer.membership()
        added, removed = ([members.find_key(now, given) for given in named] for named in (add, remove))
        members.enact(writer, [members.root_change(now.roots, added, removed, threshold)])
        show_rows(members_rows(writer.membership()))


@command.command("members")
@options.as_json
@options.repo
def members_command(as_json: bool, repo: Path | None) -> None:
    """List the roots, the members, and the keys that wait.

    \b
    Example:
      git+ hub members
    """
    membership = authority_of(Store.open(repo))
    terminal.show_json(members_document(membership)) if as_json else show_rows(members_rows(membership))


@command.command("whoami")
@options.key
@options.as_json
@options.repo
def whoami_command(key: Path | None, as_json: bool, repo: Path | None) -> None:
    """Show your key, and what it may do here.

    \b
    Example:
      git+ hub whoami
    """
    store = Store.open(repo)
    path, made = keys.find_path(store.checkout, key)
    if made:
        terminal.say(f"made a signing key ({path})")
    line, membership = keys.public_line(path), read_membership(store.records)
    own = members.fingerprint_of(line)
    if as_json:
        terminal.show_json(key_document(membership, own) | {"publicKey": line, "path": str(path)})
        return
    waits = membership and own in membership.applicants and own not in membership.members
    show_rows(
        [
            *key_rows(membership, own),
            Row("to admit", [admission(own)] if waits else []),
            Row("file", [str(path)]),
        ]
    )
    click.echo(line)


@contextmanager
def _signing(repo: Path | None, key_paths: tuple[Path, ...]) -> Iterator[Writer]:
    store = Store.open(repo)
    authority_of(store)
    with Writer.open(store, terminal.say, key_paths[0] if key_paths else None) as writer:
        writer.cosigners = list(map(keys.load, key_paths[1:]))
        yield writer
