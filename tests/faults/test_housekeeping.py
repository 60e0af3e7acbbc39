"""Git's housekeeping and ours, beside writes and after kills."""

import multiprocessing
import random
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gitplus.capture import routing, serving
from gitplus.capture.novelty import LOOK_BACK
from gitplus.git import loose, refs
from gitplus.git.pack import BLOB, Pack
from gitplus.git.shelf import LARGE, SMALL, Shelf
from gitplus.git.staging import Staging
from gitplus.git.upkeep import LOOSE_REFS
from gitplus.ledger.store import Store
from gitplus.otlp.request import Receipt, Request
from gitplus.records.trace import InvocationTelemetry, Usage
from tests.support import otlp
from tests.support.wreckage import eventually, leftovers

CALL = {"type": "invocation-telemetry"}
REF = "refs/hub/trace/s"


def request(*spans, session="s"):
    return Request("traces", "json", otlp.as_json(otlp.traces(*spans)), session)


def append(sandbox, count):
    with sandbox.writer() as writer:
        return [oid for _ in range(count) for oid in writer.append({REF: [InvocationTelemetry()]})[REF]]


@pytest.mark.parametrize("chore", ["gc -q --prune=now", "repack -qad", "pack-refs --all"])
def test_gits_housekeeping_in_a_loop_beside_writes_and_merges_loses_nothing(sandbox, chore):
    sandbox.git("commit", "-q", "--allow-empty", "-m", "Start")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(append, sandbox, 5 * SMALL.crowd)
        while not writing.done():
            sandbox.git(*chore.split(), status=None)
    assert sandbox.git("rev-list", "--reverse", REF).split() == writing.result()
    sandbox.git(*chore.split())
    sandbox.fsck()


def test_large_packs_are_merged_without_holding_up_an_append(sandbox):
    sandbox.record(CALL)
    shelf, blobs = Shelf(Store.open(sandbox.repo).records), []
    for seed in range(LARGE.crowd):
        pack = Pack("sha1", {})
        blobs.append(pack.add(BLOB, random.Random(seed).randbytes(2**20)).hex())
        shelf.install(pack)
    with shelf.exclusively(0, LARGE):  # As a merge that takes long does.
        append(sandbox, 3 * SMALL.crowd)
        assert sum(size in SMALL.sizes for size in shelf.packs().values()) < 2.5 * SMALL.crowd
    sandbox.record(CALL)
    eventually(lambda: sum(size in LARGE.sizes for size in shelf.packs().values()) == 1)
    with shelf.exclusively(120):
        assert "missing" not in sandbox.git("cat-file", "--batch-check", stdin="\n".join(blobs))
        sandbox.fsck()


def test_a_crowd_of_loose_refs_is_packed(sandbox):
    [head] = append(sandbox, 1)
    folder = sandbox.repo / ".git/refs/hub/trace"
    for number in range(LOOSE_REFS):
        (folder / f"old-{number}").write_text(head + "\n")
    append(sandbox, SMALL.crowd + 4)
    assert not list(folder.glob("old-*"))
    assert len(sandbox.git("for-each-ref", "refs/hub/trace").splitlines()) == LOOSE_REFS + 1


def test_a_ref_moves_only_from_its_expected_value_and_never_past_gits_lock(sandbox):
    first, second = append(sandbox, 2)
    records, back = Store.open(sandbox.repo).records, {REF: refs.Move(second, first)}
    assert not loose.advance(records, back | {f"{REF}2": refs.Move(first, second)})
    sandbox.git("pack-refs", "--all")
    (sandbox.repo / ".git" / REF).parent.mkdir(exist_ok=True)
    assert not loose.advance(records, {REF: refs.Move(None, first)})
    (lock := sandbox.repo / ".git" / f"{REF}.lock").touch()
    assert not loose.advance(records, back)
    assert (sandbox.git("rev-parse", REF), leftovers(sandbox)) == (second, [lock])
    lock.unlink()
    assert loose.advance(records, back)
    assert sandbox.git("rev-parse", REF) == first


def test_a_sweep_spares_a_write_that_is_only_stalled(sandbox):
    append(sandbox, 1)
    records = Store.open(sandbox.repo).records
    with Staging(records).draft() as draft, open(draft, "x"):
        append(sandbox, 1)
        assert not Shelf(records).sweep()
        assert list(map(str, leftovers(sandbox))) == [draft]
    append(sandbox, 1)
    assert leftovers(sandbox) == []


def test_a_child_that_is_forked_during_a_merge_keeps_no_lock(sandbox):
    shelf = Shelf(Store.open(sandbox.repo).records)
    with shelf.exclusively(0):
        child = multiprocessing.get_context("fork").Process(target=signal.pause)
        child.start()
    with shelf.exclusively(0) as free:
        child.kill()
    child.join()
    assert free


def test_the_next_run_removes_the_folder_of_a_killed_one_and_spares_a_live_one(sandbox):
    (temporary := sandbox.home / "tmp").mkdir()
    env = {"TMPDIR": str(temporary)}
    with sandbox.start("git+", "run", "--", "sh", "-c", "echo; cat", env=env, stdin=-1) as killed:
        killed.stdout.readline()
        [its] = temporary.iterdir()
        sandbox.gitplus("run", "--", sys.executable, "-c", "", env=env)
        assert list(temporary.iterdir()) == [its]
        killed.kill()
    sandbox.gitplus("run", "--", sys.executable, "-c", "", env=env)
    assert list(temporary.iterdir()) == []


def test_a_receiver_closes_idle_lanes_and_a_session_that_wakes_gets_a_new_one(sandbox, monkeypatch):
    monkeypatch.setattr(serving, "OPEN_LANES", 20)
    with sandbox.writer(lasting=True) as writer:
        sink = serving.Serving(writer, routing.by_signal, None, "none", pytest.fail)
        for number in range(25):
            sink.record([request(otlp.chat(), session=f"s{number}"), request(otlp.chat(), session="busy")])
            assert len(writer.written) <= 20
        assert sandbox.audit("s0")["coverage"] == "complete"
        sink.record([request(otlp.chat(), session="s0")])
        sink.close()
    woken, busy = sandbox.audit("s0"), sandbox.audit("busy")
    assert (len(woken["invocations"]), len(woken["lanes"]), woken["coverage"]) == (2, 2, "complete")
    assert (len(busy["invocations"]), len(busy["lanes"]), busy["coverage"]) == (25, 1, "complete")


def test_a_receiver_reads_only_the_end_of_a_long_session_and_still_knows_a_resend(sandbox):
    resent = request(otlp.chat())
    for fresh_start in range(2):
        with sandbox.writer(lasting=True) as writer:
            if not fresh_start:
                writer.append({REF: [InvocationTelemetry(usage=Usage("provider", n)) for n in range(LOOK_BACK + 99)]})
            sink = serving.Serving(writer, routing.by_signal, None, "unknown", pytest.fail)
            assert sink.record([resent]) == [Receipt()]
            assert sink.records == 1 - fresh_start
            sink.close()
        [index] = (sandbox.repo / ".git/gitplus").glob("seen-*.sqlite")
        with closing(sqlite3.connect(index)) as database:
            assert database.execute("SELECT count(*) FROM seen").fetchone()[0] <= LOOK_BACK + 1
        index.unlink()
