from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.ledger.history import read_history, verified
from gitplus.records import ids
from gitplus.records.payload import Join
from gitplus.records.session import SessionProduced
from gitplus.team import comparing
from gitplus.team.comparing import Difference, compare

REF, FACT = "refs/hub/session/s", SessionProduced(commits=[], refs=[], pulls=[])


def grow(writer, parents, count=1):
    facts = [Join()] if len(parents) > 1 else [FACT] * count
    return writer.seal({REF: (facts, parents)})[REF]


def compared(person, ours, theirs):
    [batch] = compare(person.store.records, [REF], {REF: ours}, {REF: theirs})
    verified(batch[REF].new)
    return batch[REF]


def test_any_braid_under_any_clocks_differs_as_whole_histories_do(ann, monkeypatch):
    monkeypatch.setattr(comparing, "_DEPTHS", (0, 2, 8))
    now, records = ids.now_ms(), ann.store.records
    moves = st.tuples(st.integers(0, 2), st.none() | st.integers(0, 2), st.integers(-3, 3))

    @settings(max_examples=settings().max_examples // 4)
    @given(st.lists(moves, min_size=4, max_size=14))
    def check(script):
        heads = [trunk, trunk, None]
        for who, other, skew in script:
            monkeypatch.setattr(ids, "now_ms", lambda skew=skew: now + skew * 3_600_000)
            parents = dict.fromkeys([heads[who], None if other is None else heads[other]])
            heads[who] = grow(writer, list(filter(None, parents)), 7)[-1]
        found = compared(ann, *heads[:2])
        whole = Difference.between(*(read_history(records, REF, head) for head in heads[:2]))
        for side in ("incoming", "outgoing"):
            assert {record.oid for record in getattr(found, side)} == {record.oid for record in getattr(whole, side)}

    with ann.writer() as writer:
        trunk = grow(writer, [], 20)[-1]
        check()


def test_a_diverged_ref_is_not_read_whole(ann):
    with ann.writer() as writer:
        trunk = grow(writer, [], 300)
        [ours], [aside] = grow(writer, [trunk[-1]]), grow(writer, [trunk[-5]])
        [theirs] = grow(writer, [trunk[-1], aside])
    found = compared(ann, ours, theirs)
    assert [record.oid for record in found.new] == [aside, theirs, ours]
    assert len(found.shared) < 100


def test_a_copy_of_an_old_record_still_shows(ann):
    with ann.writer() as writer:
        trunk = grow(writer, [], 300)
        copy = ann.rechain("refs/copy", [trunk[10]], trunk[9])
        [theirs] = grow(writer, [trunk[-1], copy])
        coming, _ = compared(ann, trunk[-1], theirs).damage(REF, writer.membership())
    assert [(problem.kind, ids.bare(problem.record)) for problem in coming] == [("repeated", copy)]


def test_many_records_come_in_bounded_batches(ann, monkeypatch):
    monkeypatch.setattr(comparing, "_RECORDS_AT_ONCE", 100)
    with ann.writer() as writer:
        written = writer.append({f"{REF}{number}": [FACT] * 5 for number in range(40)})
    ours = {ref: oids[-1] for ref, oids in written.items()}
    sizes = [sum(len(found.new) for found in batch.values()) for batch in compare(ann.store.records, [*ours], ours, {})]
    assert sizes == [50] * 4
