"""`git+ sync`."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from gitplus.cli import advice, durations, options, phrases, terminal
from gitplus.cli.sheet import BAD, DOUBT, Row, show_rows
from gitplus.errors import BadInput
from gitplus.git.transit import Unreachable
from gitplus.ledger.keys import own_fingerprint
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.team import after_push, remotes, timer
from gitplus.team.exchange import Report
from gitplus.team.sync import Sync
from gitplus.trust.advice import admission
from gitplus.trust.membership import Membership

_NAMED_AT_MOST = 5


@click.command("sync")
@click.argument("remote", required=False)
@click.option("--dry-run", is_flag=True, help="List what would leave, and change nothing.")
@click.option("--fetch-only", is_flag=True, help="Send nothing, as with read-only access.")
@click.option("--every", metavar="TIME", help="Keep syncing, with pauses of about TIME, such as 1m.")
@click.option("--after-push", "hook", type=click.Choice(["on", "off"]), help="Sync in the background after `git push`.")
@options.key
@options.as_json
@options.repo
def command(
    remote: str | None,
    dry_run: bool,
    fetch_only: bool,
    every: str | None,
    hook: str | None,
    key: Path | None,
    as_json: bool,
    repo: Path | None,
) -> None:
    """Exchange records with a remote.

    It fetches, checks, joins and pushes, and erases here what others have redacted. REMOTE is a name or a URL; the
    default is the setting gitplus.remote, or else origin. Exits 1 if something was left behind.

    With --every it outlasts failures, and says only what moved or failed. SIGTERM or Ctrl-C makes it sync once more
    and exit.

    \b
    Examples:
      git+ sync --dry-run
      git+ sync
      git+ sync --every 1m     # beside `git+ serve`
    """
    store = Store.open(repo)
    if hook and remote:
        raise BadInput("--after-push takes no remote", "Choose it with `git config gitplus.remote REMOTE`.")
    if every and (hook or dry_run):
        raise BadInput("--every goes with neither --after-push nor --dry-run", "Leave one of them out.")
    if hook:
        click.echo(after_push.switch(store, hook == "on"))
        return

    def once(store: Store) -> bool:
        sync, failure = Sync(store, remote, key, terminal.say), None
        try:
            sync.run(push=not fetch_only, dry_run=dry_run)
        except Unreachable as error:
            if not sync.report.received:
                raise
            failure = error
        report = sync.report
        if not every or report.received or report.sent or report.erased or report.failed:
            _show(sync, own_fingerprint(store.checkout, key), dry_run, as_json)
        if failure:
            raise failure
        return not report.failed

    if not every:
        sys.exit(0 if once(store) else 1)
    if not (pause := durations.milliseconds(every, "--every", short=True) / 1000):
        raise BadInput("--every needs a pause", "Give one such as 30s or 1m.")
    remotes.choose(store.checkout, remote)
    sys.exit(0 if timer.repeat(lambda: once(Store.open(repo)), pause, terminal.say) else 1)


def _show(sync: Sync, own: str | None, dry_run: bool, as_json: bool) -> None:
    if as_json:
        terminal.show_json(sync.report)
    elif dry_run:
        terminal.show(_leaving(sync.report))
    else:
        show_rows([*_rows(sync.report), *_standing(sync.report, sync.membership, own)])


def _leaving(report: Report) -> list[str]:
    lines = [
        f"  {terminal.plain(ref)}  {phrases.some(count, 'piece' if ref.startswith(ids.CONTENT_REFS) else 'record')}"
        for ref, count in sorted(report.sent.items())
    ]
    remote = terminal.plain(report.remote)
    return [f"Would send to {remote}, with a checkpoint:", *lines] if lines else [f"Nothing would be sent to {remote}."]


def _rows(report: Report) -> Iterator[Row]:
    yield Row("remote", [report.remote])
    yield Row("received", [_amount(report.received), *([phrases.some(report.joined, "join")] if report.joined else [])])
    yield Row("sent", [_amount(report.sent)])
    yield Row("erased", [phrases.some(report.erased, "object")] if report.erased else [])
    reasons = defaultdict(list)
    for ref, why in sorted(report.refused.items()):
        reasons[why].append(ref)
    for why, refs in reasons.items():
        more = [f"and {len(refs) - _NAMED_AT_MOST:,} more"] if len(refs) > _NAMED_AT_MOST else []
        yield from (Row("refused", [*refs[:_NAMED_AT_MOST], *more], BAD), Row("", [why]))
    for where, problems in (("on the remote", report.damaged_there), ("here", report.damaged_here)):
        if refs := sorted({problem.ref or "" for problem in problems}):
            yield Row("left alone", [f"damaged {where}", *refs[:_NAMED_AT_MOST]], BAD)
            yield from advice.problem_rows(problems)


def _amount(counts: Mapping[str, int]) -> str:
    sessions = {ids.name_of(ref) for ref in counts if ref.startswith(ids.RECORD_REFS)}
    records = sum(count for ref, count in counts.items() if ref.startswith(ids.RECORD_REFS))
    parts = [f"{phrases.some(records, 'record')} of {phrases.some(len(sessions), 'session')}"] if sessions else []
    parts += ["content"] * any(ref.startswith(ids.CONTENT_REFS) for ref in counts)
    parts += ["the trust log"] * (ids.TRUST_LOG_REF in counts) + ["the policy"] * (ids.POLICY_REF in counts)
    return ", ".join(parts) or "nothing"


def _standing(report: Report, membership: Membership | None, own: str | None) -> Iterator[Row]:
    if membership is None:
        return
    yield Row("genesis", ["this clone's yielded to the remote's; no record changed"] if report.yielded else [])
    yield Row("pinned", [membership.repo_id] if report.pinned else [])
    waiting = [key for key in membership.applicants if key not in membership.members]
    if own in waiting or (waiting and own and membership.may(own, "member.invite")):
        yield Row(
            "notice",
            ["signer not admitted", "your key" if own in waiting else phrases.some(len(waiting), "key")],
            DOUBT,
        )
        yield Row("", ["To admit a key with its earlier records, an admin runs:"])
        yield from (
            Row("", [admission(key)]) for key in ([own] if own in waiting else waiting[-_NAMED_AT_MOST:]) if key
        )
    if report.pinned and list(membership.roots.keys) == [own]:
        yield Row("advice", ["Yours is the only root key. In case it is lost, add a second:"], DOUBT)
        yield Row("", ["git+ hub roots --add KEY.pub"])
