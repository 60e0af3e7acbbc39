"""Makes the bytes follow the tombstones: out of content refs, both object stores, and everything derived."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from gitplus.context import private
from gitplus.git import refs, transit
from gitplus.git.reader import kinds
from gitplus.knowledge import memory
from gitplus.ledger import entries
from gitplus.ledger.history import read_histories, read_membership
from gitplus.ledger.removals import Removed
from gitplus.ledger.store import Store
from gitplus.links import journal
from gitplus.links.index import LinkIndex
from gitplus.records import ids
from gitplus.records.authority import fingerprint
from gitplus.team import content_merge
from gitplus.team.purging import purge
from gitplus.trust.tombstones import named_objects

Piece = tuple[str, str, str]
"""A session's name, and the hex ids of one of its records and of an object that it names."""


@dataclass
class Erased:
    """`spared` are the named objects that are still here, since a live record or the user's own history has them."""

    objects: int = 0
    spared: set[str] = field(default_factory=set)


def pending(store: Store, gone: Removed) -> set[Piece]:
    """What tombstones name that is here, and is not known to be spared."""
    here = _present(store, gone)
    with suppress(OSError):
        spared = set((store.state / "spared").read_text(errors="replace").splitlines())
        return {piece for piece in here if " ".join(piece) not in spared}
    return here


def erase(store: Store, gone: Removed, *, thorough: bool = False, also: Collection[str] = ()) -> Erased:
    """Erase what is pending. Call it inside `turn.alone`.

    A `thorough` run also drops replaced content commits, and looks again at what was spared. The private work of the
    sessions in `also` is cleared even if no record names it.
    """
    if _forget_what_was_said(store, gone) or (thorough and gone.grounds):
        also = {*also, *_redacted_elsewhere(store)}
    result, unfinished = Erased(), store.state / "erasing"
    thorough = thorough or unfinished.exists()
    pieces = _present(store, gone) if thorough else pending(store, gone)
    if not (pieces or thorough or also):
        return result
    unfinished.touch()
    if thorough:
        journal.Journals(store.checkout.git_dir).sweep()
    names = {name for name, _, _ in pieces}.union(also)
    content_merge.merge(store, names, {}, gone)
    if names:  # First: once the objects are gone, nothing would tell a later run that this is still to do.
        entries.scrub(store.state, "*", names)
    shutil.rmtree(store.records.objects_dir / transit.FOLDER, ignore_errors=True)
    doomed = {oid for _, _, oid in _present(store, gone)}
    result.objects = _clear_private(store, gone, names) + purge(store, doomed, thorough)
    left = _present(store, gone)
    result.spared = {oid for _, _, oid in left & pieces}
    (store.state / "spared").write_text("".join(" ".join(piece) + "\n" for piece in left))
    unfinished.unlink()
    return result


def private_store(store: Store) -> private.PrivateStore | None:
    """The store of uncommitted work, if there is one."""
    return private.PrivateStore(store.checkout) if (store.checkout.git_dir / private.FOLDER).exists() else None


def private_work(store: Store) -> dict[str, float]:
    """Each session that has snapshots or a journal on this machine, with the time of the latest."""
    own = private_store(store)
    found = [*(own.sessions() if own else {}).items(), *journal.Journals(store.checkout.git_dir).sessions().items()]
    return dict(sorted(found))


def _redacted_elsewhere(store: Store) -> list[str]:
    """A run that was killed has private work that no record names, and so no tombstone either."""
    if not (names := private_work(store)):
        return []
    with LinkIndex(store, read_membership(store.records)) as index:
        return [name for name in names if index.redacted(name) == "all"]


def _forget_what_was_said(store: Store, gone: Removed) -> bool:
    """Names, and the reference format's text, are in the chain and not in content. Indexes must lose them too.

    Returns whether a tombstone is new.
    """
    mark, done = store.state / "forgotten", set()
    lines = {f"{name} {fingerprint(' '.join(sorted(its)).encode())}": name for name, its in gone.grounds.items()}
    with suppress(OSError):
        done = set(mark.read_text("utf-8", "replace").split("\n"))
    if names := {name for line, name in lines.items() if line not in done}:
        for index in ("audit-*", "search-*", "*-folds-*"):
            entries.scrub(store.state, index, names)
        memory.withdraw_note(store)
        mark.write_text("\n".join(lines), "utf-8", "replace")
    return bool(names)


def _present(store: Store, gone: Removed) -> set[Piece]:
    pieces = {
        (name, record, ids.bare(named))
        for name, records in gone.content.items()
        for record, objects in records.items()
        for named in objects
        if named.startswith(f"{store.records.object_format}:")
    }
    oids = {oid for _, _, oid in pieces}
    own = private_store(store) if oids else None
    here = {*kinds(store.records, oids), *(kinds(own.repository, oids) if own else ())}
    return {piece for piece in pieces if piece[2] in here}


def _clear_private(store: Store, gone: Removed, names: Collection[str]) -> int:
    if not names or (own := private_store(store)) is None:
        return 0
    heads = refs.read_many(store.records, [prefix + name for prefix in ids.RECORD_REFS for name in names])
    live: dict[str, set[str]] = {name: set() for name in names}
    for ref, history in read_histories(store.records, heads):
        for record in history if isinstance(history, list) else ():
            if record.oid not in gone.records:
                live[ids.name_of(ref)].update(map(ids.bare, named_objects(record)))
    doomed = set()
    for name, spared in live.items():
        dead = {ids.bare(named) for objects in gone.content.get(name, {}).values() for named in objects}
        doomed |= dead
        if not spared or (dead - spared).intersection(own.pins(name)):
            doomed |= own.forget(name, but=spared)  # A snapshot that no record names may hold the same files.
            journal.Journals(store.checkout.git_dir).erase(name)
    return own.erase(doomed.difference(*live.values()))
