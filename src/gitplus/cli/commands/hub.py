"""`git+ hub`."""

import sys
from pathlib import Path

import click

from gitplus.audit.finding import authority_of
from gitplus.cli import durations, options, terminal
from gitplus.cli.commands import _hub_roots
from gitplus.cli.commands._hub_signing import quorum, signing
from gitplus.cli.members_view import key_document, key_rows, members_document, members_rows
from gitplus.cli.sheet import Row, show_rows
from gitplus.errors import BadInput
from gitplus.ledger import keys
from gitplus.ledger.history import read_membership
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.team import members
from gitplus.trust.advice import admission
from gitplus.trust.membership import COMPROMISED

_UNSYNCED = "run `git+ sync` so that the others learn of it"
_REASONS = ("left", "rotated", "superseded", COMPROMISED)


def _from_now(_context: click.Context, _parameter: click.Parameter, span: str | None) -> int | None:
    return ids.now_ms() + durations.milliseconds(span, "--expires-in") if span else None


_expiry = click.option(
    "--expires-in",
    "expires",
    metavar="AGE",
    callback=_from_now,
    help="Such as 90d. What the key signs until then stays valid.",
)


@click.group("hub", commands=_hub_roots.COMMANDS)
def command() -> None:
    """Admit and revoke keys, and so say whose records count.

    KEY is a public key file, the key's line, or the start of the fingerprint of a key that has synced. Changes reach
    others with `git+ sync`.

    \b
    Examples:
      git+ hub members
      git+ hub grant teammate.pub && git+ sync
    """


@command.command("grant")
@click.argument("subject", metavar="KEY")
@click.option(
    "--capability",
    "capabilities",
    multiple=True,
    callback=options.listed,
    help="A right to give, such as hub.trace. The default is the three that recording takes.",
)
@_expiry
@click.option("--earlier/--no-earlier", default=None, help="Admit what it has signed so far. A first grant does.")
@quorum
@options.repo
def grant_command(
    subject: str,
    capabilities: list[str],
    expires: int | None,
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
    with signing(repo, key_paths) as writer:
        line = members.find_key(writer.membership(), subject)
        members.enact(writer, [members.grant(writer.membership(), line, capabilities, expires, earlier)])
        show_rows(key_rows(writer.membership(), members.fingerprint_of(line)))
    terminal.say(_UNSYNCED)


@command.command("ci-key")
@_expiry
@quorum
@options.repo
def ci_key_command(expires: int | None, key_paths: tuple[Path, ...], repo: Path | None) -> None:
    """Make and admit a key for CI, and print its secret.

    It may record traces and nothing else. No copy is kept, so pipe it to where the secret belongs.

    \b
    Example:
      git+ hub ci-key | gh secret set GITPLUS_KEY && git+ sync
    """
    if sys.stdout.isatty():
        raise BadInput("A secret key is not shown on a terminal", "Run `git+ hub ci-key | gh secret set GITPLUS_KEY`.")
    secret, line = keys.generate()
    with signing(repo, key_paths, may_found=True) as writer:
        members.enact(writer, [members.grant(writer.membership(), line, ["hub.trace"], expires, False)])
    click.echo(secret, nl=False)
    terminal.say(f"admitted {members.fingerprint_of(line)}; run `git+ sync` so that CI learns of it")


@command.command("revoke")
@click.argument("subject", metavar="KEY")
@click.option(
    "--reason", type=click.Choice(_REASONS, case_sensitive=False), default="left", show_default=True, help="Why."
)
@click.option("--since", metavar="TIME", help="When the key was compromised. Its records from before that stand.")
@quorum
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
    with signing(repo, key_paths) as writer:
        key = members.fingerprint_of(members.find_key(writer.membership(), subject))
        members.enact(writer, members.revocation(writer, key, reason, moment))
        show_rows(key_rows(writer.membership(), key))
        if key in writer.membership().roots.keys:
            terminal.say("it is still a root key: remove it with `git+ hub roots --remove`")
    terminal.say(_UNSYNCED)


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
