"""Reads the records of a ref. Every signature is checked on the way; `trust` decides what that is worth."""

import heapq
import os
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from threading import Thread

from gitplus.errors import TooLarge
from gitplus.git import refs, revisions
from gitplus.git.objects import parse_commit, parse_tree
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.ledger.container import payload_name
from gitplus.records import ids, payload
from gitplus.records.record import Record
from gitplus.records.sshsig import verified_signers
from gitplus.trust.membership import Membership

_RECORDS_A_THREAD = 150
_MAX_THREADS = 4
_FIRST_BATCH = 32
_RECORDS_A_BATCH = 10_000
_REFS_AT_MOST = 400
_PRELOADED_AT_MOST = 50_000
_TRACE_CEILING = ("gitplus.maxTraceRecords", 2**21)
_CEILING = ("gitplus.maxRecords", 2**16)


def ceiling(repository: Repository, ref: str) -> tuple[str, int]:
    """The setting that bounds what a reader takes in from one ref, and its value. No writer is ever held to it."""
    setting, default = _TRACE_CEILING if ref.startswith(ids.TRACE_REFS) or ref == ids.CHECKPOINT_REF else _CEILING
    given = repository.setting(setting.lower()) or ""
    return setting, int(given) if given.isdecimal() else default


def read_history(repository: Repository, ref: str, head: str | None, known: Collection[str] = ()) -> list[Record]:
    """The records up to `head`, parents first. The walk stops at `known` commits, and at what is no record."""
    if head is None:
        return []
    bound = ceiling(repository, ref)
    with Objects(repository) as objects:
        objects.preload([head, *(f"^{oid}" for oid in known)], f"--max-count={bound[1]}")
        return verified(walk(objects, ref, head, bound, known))


def reread_history(repository: Repository, ref: str, head: str | None, earlier: Sequence[Record]) -> list[Record]:
    """What `read_history` gives, reading and checking only the records that an `earlier` reading of `ref` lacks."""
    if head is None or not earlier or any(record.form == "missing" for record in earlier):
        return read_history(repository, ref, head)
    if head == earlier[-1].oid:
        return list(earlier)
    held, bound = {record.oid: record for record in earlier}, ceiling(repository, ref)
    with Objects(repository) as objects:
        objects.preload([head, f"^{earlier[-1].oid}"], f"--max-count={bound[1]}")
        new = verified(walk(objects, ref, head, bound, held))
    if len(held) + len(new) > bound[1] or not any(earlier[-1].oid in record.parents for record in new):
        return read_history(repository, ref, head)  # It is too long, or the ref was moved back.
    return _parents_first(held | {record.oid: record for record in new})


def read_histories(repository: Repository, heads: Mapping[str, str]) -> Iterator[tuple[str, list[Record] | TooLarge]]:
    """Many refs' records, with few processes. Signatures are NOT checked: pass what matters to `verified`.

    Each batch of refs is sized by the last, so that memory is bounded.
    """
    waiting, size = deque(heads), _FIRST_BATCH
    while batch := list(islice(waiting, size)):
        walked = count = 0
        with Objects(repository) as objects:
            objects.preload([heads[ref] for ref in batch], f"--max-count={_PRELOADED_AT_MOST}")
            while walked < len(batch) and count < _PRELOADED_AT_MOST:
                ref, walked = waiting.popleft(), walked + 1
                try:
                    history = walk(objects, ref, heads[ref], ceiling(repository, ref))
                except TooLarge as error:
                    yield ref, error
                    continue
                count += len(history)
                yield ref, history
        size = max(1, min(_REFS_AT_MOST, walked * _RECORDS_A_BATCH // (count + 1)))


def read_records(repository: Repository, ref: str, oids: Collection[str]) -> list[Record]:
    """Single records, without their ancestors."""
    with Objects(repository) as objects:
        objects.preload(oids, "--no-walk")
        return verified([open_record(objects, payload_name(ref), oid) for oid in oids])


def find_record(repository: Repository, revision: str) -> Record | None:
    """The commit that a revision, or a whole or shortened qualified id, names, read as a session's record."""
    oid = revisions.resolve(repository, revision)
    return read_records(repository, ids.TRACE_REFS, [oid])[0] if oid else None


def read_membership(repository: Repository) -> Membership | None:
    """The repository's authority, folded afresh. None if it has no genesis."""
    genesis = refs.read(repository, ids.GENESIS_REF)
    if genesis is None:
        return None
    with Objects(repository) as objects:
        return fold_membership(repository, objects, genesis, refs.read(repository, ids.TRUST_LOG_REF))


def fold_membership(repository: Repository, objects: Objects, genesis: str, head: str | None) -> Membership:
    """The authority that a genesis and a head of the trust log give, whether or not refs name them."""
    founding = open_record(objects, payload_name(ids.GENESIS_REF), genesis)
    log = walk(objects, ids.TRUST_LOG_REF, head, ceiling(repository, ids.TRUST_LOG_REF), [genesis]) if head else []
    verified([founding, *log])
    return Membership(founding, log)


def walk(objects: Objects, ref: str, head: str, bound: tuple[str, int], known: Container[str] = ()) -> list[Record]:
    """The records up to `head`, parents first, with no signature checked. Raises TooLarge past the `ceiling`."""
    name, (setting, most) = payload_name(ref), bound
    found: dict[str, Record] = {}
    pending = [head]
    while pending:
        oid = pending.pop()
        if oid not in found and oid not in known:
            if len(found) == most:
                raise TooLarge(f"{ref} has more than {most:,} records", f"Raise the Git setting {setting} to read it.")
            found[oid] = record = open_record(objects, name, oid)
            pending += record.parents
    return _parents_first(found)


def open_record(objects: Objects, name: bytes, oid: str) -> Record:
    """One commit as a record, with no signature checked."""
    objects.expect(oid, name + b".json", name + b".sig")
    if (data := objects.get(oid, b"commit")) is None:
        return Record(oid, (), "missing")
    tree_id, parents = parse_commit(data)
    if (tree := objects.get(tree_id, b"tree")) is None:
        return Record(oid, parents, "missing")
    if not tree:
        return Record(oid, parents, "join")
    entries = parse_tree(tree, len(oid) // 2)
    if (payload_id := entries.get(name + b".json")) is None:
        return Record(oid, (), "foreign")
    signatures_id = entries.get(name + b".sig")
    body = objects.get(payload_id, b"blob")
    signatures = objects.get(signatures_id, b"blob") if signatures_id else b""
    if body is None or signatures is None:
        return Record(oid, parents, "missing")
    envelope, fact = payload.decode(body)
    return Record(oid, parents, "record", body, signatures, (), envelope, fact)


def _parents_first(found: dict[str, Record]) -> list[Record]:
    """Topological order, taking the smallest ready id first, so that every clone folds alike."""
    waiting: dict[str, int] = {}
    children: dict[str, list[str]] = {oid: [] for oid in found}
    for oid, record in found.items():
        parents = [parent for parent in record.parents if parent in found]
        waiting[oid] = len(parents)
        for parent in parents:
            children[parent].append(oid)
    ready = sorted(oid for oid, count in waiting.items() if not count)
    ordered = []
    while ready:
        ordered.append(found[oid := heapq.heappop(ready)])
        for child in children[oid]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, child)
    return ordered


def verified(records: list[Record]) -> list[Record]:
    """Check the signatures, on several cores: libsodium releases the interpreter lock."""
    count = max(1, min(len(records) // _RECORDS_A_THREAD, os.cpu_count() or 1, _MAX_THREADS))
    shares: Sequence[list[Record]] = [records[first::count] for first in range(count)]
    helpers = [Thread(target=_verify, args=[share]) for share in shares[1:]]
    for helper in helpers:
        helper.start()
    _verify(shares[0])
    for helper in helpers:
        helper.join()
    return records


def _verify(records: Iterable[Record]) -> None:
    for record in records:
        record.signers = verified_signers(record.payload, record.signatures)
