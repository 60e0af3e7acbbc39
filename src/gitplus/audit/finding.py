"""Finds sessions: all of them, the latest, or the one that a name, an abbreviation or a record's id means."""

from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.ledger.history import find_record
from gitplus.ledger.store import Store
from gitplus.records import ids

Heads = dict[str, tuple[str, str]]
"""For each session, the heads of its session ref and its trace ref. One that does not exist is empty."""


def all_sessions(store: Store) -> Heads:
    """Every session, newest first: by the time in its id, or else by that of its last record."""
    found = refs.under(store.records, ids.SESSION_REFS, ids.TRACE_REFS)
    names = {name for ref in found if "/" not in (name := ref.split("/", 3)[3])}
    heads = {name: (found.get(ids.SESSION_REFS + name, ""), found.get(ids.TRACE_REFS + name, "")) for name in names}
    times = {name: ids.id_time(name) for name in names}
    tips = {name: heads[name][1] or heads[name][0] for name in names if times[name] is None}
    written = _written_at(store, set(tips.values()))
    order = sorted(names, key=lambda name: (times[name] or written.get(tips.get(name, ""), 0), name), reverse=True)
    return {name: heads[name] for name in order}


def find_session(store: Store, wanted: str | None) -> tuple[str, str | None]:
    """The session that `wanted` means, the latest for None, and the record that it named, if it named one."""
    name = (wanted or "").removeprefix(ids.SESSION_REFS).removeprefix(ids.TRACE_REFS)
    if ids.is_session(name) and any(refs.read(store.records, p + name) for p in (ids.TRACE_REFS, ids.SESSION_REFS)):
        return name, None
    sessions = all_sessions(store)
    if not sessions:
        raise no_sessions(store)
    matches = [session for session in sessions if session.lower().startswith(name.lower())]
    if len(matches) == 1 or wanted is None:
        return matches[0], None
    if matches:
        listed = ", ".join(matches[:5]) + (", …" if len(matches) > 5 else "")
        raise BadInput(f"{wanted} starts {len(matches)} sessions: {listed}", "Give more of the id.")
    record = find_record(store.records, wanted)
    if record and record.envelope and record.envelope.session in sessions:
        return record.envelope.session, ids.qualify(record.oid)
    raise BadInput(f"No session or record is called {wanted}", "`git+ session list` shows the sessions.")


def no_sessions(store: Store) -> BadInput:
    """Why there is nothing to show. A plain clone brings no records, so their absence there proves nothing."""
    remotes = [key.split(".")[1] for key in store.checkout.config if key.startswith("remote.") and key.endswith(".url")]
    if remotes and refs.read(store.records, ids.GENESIS_REF) is None:
        fetch = f"git fetch {remotes[0]} 'refs/hub/*:refs/hub/*' 'refs/meta/trust/*:refs/meta/trust/*'"
        return BadInput("Records are not fetched by a plain clone", f"Run `{fetch}`, or record with `git+ run -- CMD`.")
    return BadInput("No session has been recorded here yet", "Record one with `git+ run -- CMD`.")


def _written_at(store: Store, commits: set[str]) -> dict[str, int]:
    """A record's subject ends with its id, which has the millisecond."""
    if not commits:
        return {}
    asked = ("rev-list", "--no-walk", "--ignore-missing", "--no-commit-header", "--format=%H %ct %s", "--stdin")
    lines = store.records.git(*asked, stdin="\n".join(commits).encode() + b"\n").decode(errors="replace").split("\n")
    return {words[0]: ids.id_time(words[-1]) or int(words[1]) * 1000 for line in lines if (words := line.split())}
