"""`git+ verify`."""

import sys
from pathlib import Path

import click

from gitplus.audit.finding import find_name, no_sessions, unfetched
from gitplus.cli import advice, options, phrases, terminal
from gitplus.cli.sheet import BAD, GOOD, Row, show_rows
from gitplus.errors import BadInput
from gitplus.ledger import heads_seen
from gitplus.ledger.history import read_membership
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.team.verification import verify


@click.command("verify")
@click.argument("session", required=False)
@click.option("--genesis", metavar="ID", help="Refuse any genesis but this one, as `git+ hub members` names it.")
@click.option("--checkpoint", metavar="ID", help="Require this checkpoint, in full, from an earlier `verify`.")
@click.option("--forget", is_flag=True, help="First accept refs that you moved back or deleted on purpose.")
@options.as_json
@options.repo
def command(
    session: str | None, genesis: str | None, checkpoint: str | None, forget: bool, as_json: bool, repo: Path | None
) -> None:
    """Check the record, offline. Exits 1 on damage.

    It checks every signature, every signer's right, the order, and that nothing known to have existed is gone.
    SESSION is a session or a task; the default is everything.

    \b
    Example:
      git+ verify
    """
    store = Store.open(repo)
    name = find_name(store, session) if session else None
    if checkpoint and len(ids.bare(checkpoint)) not in (40, 64):
        raise BadInput(f"{checkpoint} is no whole checkpoint id", "`git+ verify --json` prints the latest.")
    if forget:
        heads_seen.forget(store, {ref for ref in heads_seen.recall(store) if name in (None, ids.name_of(ref))})
    found = verify(store, name, genesis=genesis, checkpoint=checkpoint)
    if notice := unfetched(store, read_membership(store.records)):
        if found.repo is None and not found.problems:
            raise notice  # A check of nothing must not pass.
        terminal.say(str(notice))
    elif not found.sessions and not found.problems:
        terminal.say(str(no_sessions(store)))
    if as_json:
        terminal.show_json(found)
    elif found.repo or found.problems:
        counts = [f"{found.verified_records:,} verified in {phrases.some(found.sessions, 'session')}"]
        show_rows(
            [
                Row("genesis", [found.repo or "none"]),
                Row("checkpoint", [found.checkpoint] if found.checkpoint else []),
                Row("records", counts + ([] if found.order_attested else ["order not attested"])),
                *advice.problem_rows(found.problems),
                Row("result", ["no damage"], GOOD) if found.ok else Row("result", ["damaged"], BAD),
            ]
        )
    sys.exit(0 if found.ok else 1)
