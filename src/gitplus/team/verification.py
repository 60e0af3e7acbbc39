"""Checks records offline: every signature, every signer's right, the order, and that nothing known is gone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from gitplus.errors import GitPlusError
from gitplus.ledger import checkpoints, heads_seen, pin
from gitplus.ledger.history import read_histories, read_history, read_membership, verified
from gitplus.ledger.store import Store
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.ids import CHECKPOINT_REF, GENESIS_REF, TRUST_LOG_REF
from gitplus.records.record import Record
from gitplus.team import drops, remotes
from gitplus.trust import verdicts
from gitplus.trust.verdict import Problem, Verdict

_RECORDS_AT_ONCE = 2000
_NO_NEWS = (Verdict.REVOKED, Verdict.NOT_ADMITTED)


class Verification(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True):
    """`checkpoint` is the latest one. Kept elsewhere, it shows a later rollback of everything."""

    ok: bool
    repo: str | None = None
    checkpoint: str | None = None
    sessions: int
    verified_records: int
    order_attested: bool
    problems: list[Problem]


def verify(
    store: Store, name: str | None = None, *, genesis: str | None = None, checkpoint: str | None = None
) -> Verification:
    """Verify one session or task, or everything, always with the trust log. No cache is consulted."""
    seen = heads_seen.recall(store)
    membership = read_membership(store.records)
    pin.check(membership, genesis or pin.pinned(store))
    if membership is None and (genesis or checkpoint):
        raise GitPlusError("There is no genesis here to compare with", "Run `git+ sync` first.")
    heads = remotes.held(store.records)
    log = read_history(store.records, CHECKPOINT_REF, heads.get(CHECKPOINT_REF))
    signed = defaultdict(set, {CHECKPOINT_REF: {ids.bare(checkpoint)} if checkpoint else set()})
    for ref, head in checkpoints.claims(verdicts.judge(CHECKPOINT_REF, log, membership)):
        signed[ref].add(head)

    def wanted(ref: str) -> bool:
        return ref.startswith(ids.RECORD_REFS) and name in (None, ids.name_of(ref))

    # By session, so that each batch of reading mixes long refs and short ones, and is as large as the last.
    known = sorted({*heads, *seen, *signed}, key=lambda ref: (ids.name_of(ref), ref))
    chains = {ref: heads.get(ref) for ref in known if wanted(ref) or ref == ids.POLICY_REF}
    result = Verification(ok=True, sessions=0, verified_records=0, order_attested=True, problems=[])
    result.sessions = len({ids.name_of(ref) for ref in heads if wanted(ref)})
    if membership:
        result.repo, result.checkpoint = membership.repo_id, ids.qualify(log[-1].oid) if log else None
        if not membership.founded:
            result.problems.append(Problem(ids.qualify(membership.founding.oid), Verdict.ALTERED, ref=GENESIS_REF))

    def weigh(ref: str, history: list[Record]) -> None:
        judged = verdicts.judge(ref, history, membership)
        if any(verdict.is_damage for _, verdict in judged):
            later = drops.after_the_first(store.records, history, seen[ref] | signed[ref])
            judged += [(record, Verdict.DROPPED) for record in later]
        found = [*verdicts.problems(ref, judged), *verdicts.unclosed(ref, judged)]
        result.problems += [problem for problem in found if ref != CHECKPOINT_REF or problem.kind not in _NO_NEWS]
        result.problems += checkpoints.absences(ref, {record.oid for record in history}, seen[ref], signed[ref])
        if wanted(ref):
            counted = [record.envelope for record, verdict in judged if verdict.counts and record.envelope]
            result.verified_records += len(counted)
            result.order_attested &= all(envelope.parents is not None for envelope in counted)

    weigh(TRUST_LOG_REF, list(membership.log) if membership else [])
    weigh(CHECKPOINT_REF, log)
    for _, (ref, history) in zip(track("Verifying", chains), _histories(store, chains), strict=True):
        if history is None:
            result.problems.append(Problem(ids.qualify(heads[ref]), Verdict.TOO_LONG, ref=ref))
        else:
            weigh(ref, history)
    result.ok = not any(problem.kind.is_damage for problem in result.problems)
    return result


def _histories(store: Store, chains: Mapping[str, str | None]) -> Iterator[tuple[str, list[Record] | None]]:
    """Short histories have their signatures checked together, so that every core has work."""
    yield from ((ref, []) for ref, head in chains.items() if head is None)
    batch: dict[str, list[Record]] = {}
    records: list[Record] = []
    for ref, history in read_histories(store.records, {ref: head for ref, head in chains.items() if head}):
        if not isinstance(history, list):
            yield ref, None
            continue
        batch[ref] = history
        records += history
        if len(records) >= _RECORDS_AT_ONCE:
            verified(records)
            yield from batch.items()
            batch, records = {}, []
    verified(records)
    yield from batch.items()
