"""Finds sessions: all of them, the latest, or the one that a name, an abbreviation or a record's id means."""

import heapq
from collections.abc import Collection

from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.git.objects import id_lines
from gitplus.git.repository import Repository
from gitplus.ledger.checkpoints import vouched
from gitplus.ledger.heads_seen import recall
from gitplus.ledger.history import find_record, read_membership
from gitplus.ledger.pin import check, pinned
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.trust.membership import Membership

_FOLDERS = (ids.SESSION_REFS, ids.TRACE_REFS)
_SPARE = 8  # A crash can leave an empty file where a ref should be.
Heads = dict[str, tuple[str, str]]
"""For each session, the heads of its session ref and its trace ref. One that does not exist is empty."""


def session_names(store: Store) -> set[str]:
    """Every session's name, with no ref opened."""
    return {name for folder in _FOLDERS for name in refs.names_in(store.records, folder)}


def heads_of(store: Store, names: Collection[str] | None = None) -> Heads:
    """Those of the named sessions that exist, or all of them, in no order."""
    if names is None:
        found = refs.under(store.records, *_FOLDERS)
    else:
        found = refs.read_many(store.records, [folder + name for name in names for folder in _FOLDERS])
    here = {name for ref in found if "/" not in (name := ref.split("/", 3)[3])}
    return {name: (found.get(ids.SESSION_REFS + name, ""), found.get(ids.TRACE_REFS + name, "")) for name in here}


def newest_first(store: Store, heads: Heads) -> list[str]:
    """The sessions by the time in their id, or else by that of their last record."""
    times = {name: ids.id_time(name) for name in heads}
    tips = {name: heads[name][1] or heads[name][0] for name in heads if times[name] is None}
    written = _written_at(store, set(tips.values()))
    return sorted(heads, key=lambda name: (times[name] or written.get(tips.get(name, ""), 0), name), reverse=True)


def all_sessions(store: Store) -> Heads:
    """Every session, newest first."""
    heads = heads_of(store)
    return {name: heads[name] for name in newest_first(store, heads)}


def find_session(store: Store, wanted: str | None) -> tuple[str, str | None]:
    """The session that `wanted` means, the latest for None, and the record that it named, if it named one."""
    name = (wanted or "").removeprefix(ids.SESSION_REFS).removeprefix(ids.TRACE_REFS)
    if ids.is_session(name) and any(refs.read(store.records, p + name) for p in (ids.TRACE_REFS, ids.SESSION_REFS)):
        return name, None
    known = [prefix + name for prefix in (ids.TRACE_REFS, ids.SESSION_REFS) if ids.is_session(name)]
    if known and (recall(store, known) or vouched(store, read_membership(store.records), known)):
        return name, None  # It was here once, and reads as missing.
    sessions = session_names(store)
    start = name.lower()
    matches = _latest(store, sessions) if wanted is None else sorted(s for s in sessions if s.lower().startswith(start))
    if not sessions or (wanted is None and not matches):
        raise no_sessions(store)
    if len(matches) == 1:
        return matches[0], None
    if matches:
        listed = ", ".join(matches[:5]) + (", …" if len(matches) > 5 else "")
        raise BadInput(f"{wanted} starts {len(matches)} sessions: {listed}", "Give more of the id.")
    record = find_record(store.records, wanted or "")
    if record and record.envelope and record.envelope.session in sessions:
        return record.envelope.session, ids.qualify(record.oid)
    elsewhere = unfetched(store, read_membership(store.records))
    raise BadInput(
        f"No session or record is called {wanted}", str(elsewhere or "`git+ session list` shows the sessions.")
    )


def no_sessions(store: Store) -> BadInput:
    """Why there is nothing to show. A plain clone brings no records, so their absence there proves nothing."""
    return unfetched(store, read_membership(store.records)) or BadInput(
        "No session has been recorded here yet", "Record one with `git+ run -- CMD`."
    )


def unfetched(store: Store, membership: Membership | None) -> BadInput | None:
    """Why the remote may have records that are not here: this is a clone, and it has never synced."""
    checkout = store.checkout
    remotes = [key[7:-4] for key in checkout.config if key.startswith("remote.") and key.endswith(".url")]
    chosen = checkout.setting("gitplus.remote")
    if not (remotes or chosen):
        return None
    command = "`git+ sync`" if chosen or "origin" in remotes else f"`git+ sync {remotes[0]}`"
    if membership is None:
        return BadInput("Records are not fetched by a plain clone", f"Run {command}, or record with `git+ run -- CMD`.")
    if pinned(store) or not membership.genesis.automatic or not (chosen or _was_cloned(checkout, remotes)):
        return None
    from gitplus.ledger.keys import own_fingerprint

    if own_fingerprint(checkout) in membership.roots.keys:
        return BadInput("Records are not fetched by a plain clone, so only your own are here", f"Run {command}.")
    return None


def authority_of(store: Store) -> Membership:
    """The repository's authority, which must exist and be the pinned one."""
    if (membership := read_membership(store.records)) is None:
        raise unfetched(store, None) or BadInput(
            "This repository has no genesis yet", "Run `git+ hub init`, or record with `git+ run -- CMD`."
        )
    check(membership, pinned(store))
    return membership


def exists(store: Store, name: str) -> bool:
    """Whether a session or a task has exactly this name."""
    return ids.is_session(name) and any(refs.read(store.records, prefix + name) for prefix in ids.RECORD_REFS)


def find_name(store: Store, wanted: str) -> str:
    """The session or task that `wanted` names or starts, also one whose refs have gone."""
    if exists(store, wanted):
        return wanted
    held = {
        *(folder + name for folder in ids.RECORD_REFS for name in refs.names_in(store.records, folder)),
        *recall(store),
    }
    held.update(vouched(store, read_membership(store.records), [prefix + wanted for prefix in ids.RECORD_REFS]))
    names = {ids.name_of(ref) for ref in held if ref.startswith(ids.RECORD_REFS)}
    matches = [wanted] if wanted in names else [name for name in names if name.lower().startswith(wanted.lower())]
    return matches[0] if len(matches) == 1 else find_session(store, wanted)[0]


def _latest(store: Store, sessions: set[str]) -> list[str]:
    """The newest, if there is any. Ids sort by their time, so of those only the last few are read."""
    dated = set(filter(ids.id_time, sessions))
    return newest_first(store, heads_of(store, [*heapq.nlargest(_SPARE, dated), *(sessions - dated)]))[:1]


def _was_cloned(checkout: Repository, remotes: list[str]) -> bool:
    """`git clone` alone leaves a remote's HEAD, or a shallow history, or its name at the start of the reflog."""
    if (checkout.git_dir / "shallow").exists() or any(refs.read(checkout, f"refs/remotes/{r}/HEAD") for r in remotes):
        return True
    moves = checkout.ask("log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--") or ""
    return moves.rpartition("\n")[2].startswith("clone: ")


def _written_at(store: Store, commits: set[str]) -> dict[str, int]:
    """A record's subject ends with its id, which has the millisecond."""
    if not commits:
        return {}
    asked = ("rev-list", "--no-walk", "--ignore-missing", "--no-commit-header", "--format=%H %ct %s", "--stdin")
    lines = store.records.git(*asked, stdin=id_lines(commits)).decode(errors="replace").split("\n")
    return {words[0]: ids.id_time(words[-1]) or int(words[1]) * 1000 for line in lines if (words := line.split())}
