"""The tombstone look-up, `verify` and `sync`, each against the bare work that it cannot avoid."""

import shutil
import statistics
import time

from nacl.bindings import crypto_sign, crypto_sign_open, crypto_sign_seed_keypair

from bench import load
from bench.lab import Figure
from gitplus.ledger.parcel import Parcel
from gitplus.ledger.removals import removed
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.session import SessionProduced
from gitplus.records.trace import InvocationTelemetry, Model, Usage

_SPECS = ("refs/hub/*:refs/hub/*", "refs/meta/*:refs/meta/*")


def measure(lab):
    yield _look_up(lab)
    yield _verify(lab)
    for sessions, records in ((100, 200), (10_000, 2)):
        yield from _sync(lab, sessions, records)


def _calls(number):
    model = Model("openai", "gpt-4o")
    return [InvocationTelemetry(model=model, usage=Usage("provider", 900 + n, n)) for n in range(number)]


def _fill(user, sessions, records):
    """Returns the refs."""
    refs = [ids.TRACE_REFS + ids.new_id() for _ in range(sessions)]
    with user.writer() as writer:
        for start in range(0, sessions, 1000):
            writer.append({ref: _calls(records) for ref in refs[start : start + 1000]})
    return refs


def _look_up(lab):
    """Specification 1's case: 100 sessions of 200, each look-up after an append. Ten records are redacted."""
    user = lab.sandbox()
    refs = _fill(user, 100, 200)
    store, times = Store.open(user.repo), []
    with user.writer() as writer:
        for number in range(10):
            parcel = Parcel(store)
            fact = parcel.veil(SessionProduced(commits=[], refs=[], pulls=[], note="words"), "note")
            [[record]] = writer.append({f"{ids.SESSION_REFS}s{number}": [fact]}, parcel=parcel).values()
            user.gitplus("redact", record, "--reason", "benchmark")
        for _ in range(41):
            writer.append({refs[0]: _calls(2)})
            start = time.perf_counter()
            found = removed(store)
            times.append(time.perf_counter() - start)
            assert (len(found.redacted), found.unread) == (10, set())
    return Figure("Tombstone look-up, 20,000 records", statistics.median(times) * 1000, "ms", at_most=5)


def _bare_checks(number):
    public, secret = crypto_sign_seed_keypair(bytes(32))
    signed = crypto_sign(bytes(120), secret)
    return lambda: [crypto_sign_open(signed, public) for _ in range(number)]


def _verify(lab):
    user = lab.sandbox()
    load.fill(user, "long", 20_000)
    assert user.json("verify")["verifiedRecords"] >= 20_000
    taken, bare = lab.seconds(lambda: user.gitplus("verify"), _bare_checks(20_000), runs=3)
    return Figure("verify, 20,000 records", taken / bare, "x signatures", f"{taken:.2f} s / {bare:.2f} s", 2.5)


def _sync(lab, sessions, records):
    """Twins with the same refs and a remote each: one uses `sync`, the other plain Git."""
    ours, theirs, fresh, plain_fresh = (lab.sandbox() for _ in range(4))
    _fill(ours, sessions, records)
    shutil.copytree(ours.repo, theirs.repo, dirs_exist_ok=True)
    shutil.copytree(ours.home / ".config", theirs.home / ".config")
    for user, reader in ((ours, fresh), (theirs, plain_fresh)):
        remote = lab.sandbox("--bare")
        remote.git("config", "receive.autogc", "false")
        for clone in (user, reader):
            clone.git("remote", "add", "origin", remote.repo)
            clone.git("config", "gc.auto", "0")
    [start_up] = lab.seconds(lambda: ours.gitplus("sync", "--help"), runs=5)

    def plain(user):
        user.git("fetch", "-q", "origin", *_SPECS)
        user.git("push", "-q", "origin", *_SPECS)

    # What it takes to verify a record is what `verify` takes, without its own start-up.
    [verifying] = lab.seconds(lambda: ours.gitplus("verify"), runs=1)
    each = (verifying - start_up) / (sessions * records)

    def figure(what, taken, bare, new):
        own = max(0, taken - start_up - each * new)
        detail = f"({taken:.2f} - {start_up:.2f} - {each * new:.2f} s) / {bare:.2f} s"
        return Figure(f"sync, {sessions:,} sessions, {what}", own / bare, "x Git", detail, 2)

    total = sessions * records
    yield figure("first push", _timed(lambda: ours.gitplus("sync")), _timed(lambda: plain(theirs)), total)
    yield figure("fresh clone", _timed(lambda: fresh.gitplus("sync")), _timed(lambda: plain(plain_fresh)), total)
    taken, bare = [], []
    for _ in range(5):
        for user in (ours, theirs):
            _fill(user, 1, 200)
        taken.append(_timed(lambda: ours.gitplus("sync")))
        bare.append(_timed(lambda: plain(theirs)))
    yield figure("one new", statistics.median(taken), statistics.median(bare), 200)


def _timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
