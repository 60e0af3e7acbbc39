"""Acknowledged means kept: through kills, races, a stalled writer and a full disk."""

import http.client
import json
import os
import random
import resource
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from gitplus.git import refs
from gitplus.git.shelf import Shelf
from gitplus.ledger.store import Store
from gitplus.records.trace import InvocationTelemetry, Usage
from tests.support import otlp
from tests.support.projected import token_pairs
from tests.support.wreckage import leftovers

CALL = {"type": "invocation-telemetry"}
REF = "refs/hub/trace/s"

# Dies at the n-th thing that it does to a file or a process, once the product is loaded.
DYING_WRITER = """
import os, sys
import gitplus.cli.commands.trace
from gitplus.cli.main import main
left = int(sys.argv.pop(1))
def count(event, arguments):
    global left
    if event in ("os.rename", "os.link", "os.remove", "os.rmdir", "subprocess.Popen") or (
        event == "open" and arguments[2] & os.O_CREAT
    ):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
main()
"""


def call(tokens):
    return InvocationTelemetry(usage=Usage("provider", tokens, 1))


def span_ids(audit):
    return [invocation["capture"]["spanId"] for invocation in audit["invocations"]]


def test_a_killed_receiver_loses_no_acknowledged_span_and_a_resend_doubles_none(sandbox):
    rng, acknowledged, unanswered = random.Random(7), set(), []

    def flood(server):
        with suppress(OSError, http.client.HTTPException):
            while True:
                spans = [otlp.chat() for _ in range(rng.randrange(1, 30))]
                unanswered.append(spans)
                server.send(otlp.traces(*spans))
                unanswered.remove(spans)
                acknowledged.update(span["spanId"] for span in spans)

    for _ in range(6):
        server = otlp.Server(sandbox, "--session", "s")
        server.send(otlp.traces(first := otlp.chat()))
        acknowledged.add(first["spanId"])
        with ThreadPoolExecutor(2) as pool:
            senders = [pool.submit(flood, server) for _ in range(2)]
            time.sleep(rng.uniform(0.01, 0.15))
            server.process.kill()
            server.process.communicate()
        assert [sender.result() for sender in senders] == [None, None]

    audit = sandbox.audit()
    assert acknowledged <= set(span_ids(audit))
    assert audit["coverage"] != "complete"
    assert {problem["kind"] for problem in audit["problems"]} == {"not-closed"}
    with otlp.Server(sandbox, "--session", "s") as server:
        server.send(*(otlp.traces(*spans) for spans in unanswered))
    everything = acknowledged | {span["spanId"] for spans in unanswered for span in spans}
    assert sorted(span_ids(sandbox.audit())) == sorted(everything)
    sandbox.record(CALL)
    assert leftovers(sandbox) == []
    sandbox.fsck()


@pytest.mark.parametrize("history", [0, 5], ids=["first use", "merging packs"])
def test_a_kill_at_each_step_of_an_append_blocks_no_later_one(sandbox, history):
    if history:
        with Shelf(Store.open(sandbox.repo).records).exclusively(0), sandbox.writer() as writer:
            for tokens in range(history):
                writer.append({REF: [call(tokens)]})
    printed = set()
    for step in range(200):
        dying = (sys.executable, "-c", DYING_WRITER, step, "trace", "record", "--session", "s")
        done = sandbox.run(*dying, stdin=json.dumps(CALL), status=None, env={"PYTHONDONTWRITEBYTECODE": "1"})
        printed.update(done.stdout.split())
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL, done.stderr
    assert 10 < step < 199
    audit = sandbox.audit()
    assert printed <= {invocation["id"] for invocation in audit["invocations"]}
    assert len(audit["invocations"]) > history
    assert (audit["problems"], leftovers(sandbox)) == ([], [])
    sandbox.fsck()


def test_a_ref_lock_that_a_killed_git_left_is_cleared(sandbox):
    sandbox.record(CALL)
    lock = sandbox.repo / ".git" / f"{REF}.lock"
    lock.write_text("")
    os.utime(lock, (time.time() - 60,) * 2)
    sandbox.record(CALL)
    assert len(sandbox.audit()["invocations"]) == 2


def test_eight_writers_on_one_new_session_lose_nothing(sandbox):
    def write(writer):
        with otlp.Server(sandbox, "--session", "s", "--unsampled") as server:
            server.send(*(otlp.traces(otlp.chat(1000 * writer + n, 1)) for n in range(15)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(1, 9)))
    audit = sandbox.audit()
    assert token_pairs(audit) == [(1000 * writer + n, 1) for writer in range(1, 9) for n in range(15)]
    assert (audit["problems"], audit["coverage"], len(audit["lanes"])) == ([], "complete", 8)
    sandbox.fsck()


def test_a_lost_race_ends_in_a_signed_join_and_no_record_changes(sandbox):
    [base] = sandbox.record(CALL)
    rival = []

    def overtaken(ref, head, facts):
        # Our turn is held meanwhile, so the rival also shows that a stalled writer locks nobody out.
        rival.extend(sandbox.record(CALL))
        return facts

    with sandbox.writer() as writer:
        [[ours]] = writer.append({REF: [call(5)]}, overtaken).values()
    join = json.loads(sandbox.git("show", f"{REF}:event.json"))
    assert (join["type"], join["parents"]) == ("join", [f"sha1:{ours}", *rival])
    audit = sandbox.audit()
    assert [invocation["id"] for invocation in audit["invocations"]] in (
        [base, f"sha1:{ours}", *rival],
        [base, *rival, f"sha1:{ours}"],
    )
    assert (audit["problems"], len(audit["lanes"])) == ([], 2)


def test_a_move_from_a_stale_value_is_refused(sandbox):
    first, second = (record.partition(":")[2] for record in sandbox.record(CALL, CALL))
    with pytest.raises(refs.Moved):
        refs.move(Store.open(sandbox.repo).records, {REF: refs.Move(first, first)}, my_turn=True)
    assert sandbox.git("rev-parse", REF) == second


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
def test_a_full_disk_gets_a_retryable_status_and_the_retry_lands(sandbox):
    batch = otlp.traces(*(otlp.chat() for _ in range(50)))
    with otlp.Server(sandbox, "--session", "s", "--unsampled") as server:
        server.send(otlp.traces(otlp.chat()))
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2000, usual[1]))
        status, body, headers = server.post(batch)
        assert (status, headers["Retry-After"]) == (503, "1")
        assert b"Cannot write" in body
        assert len(sandbox.audit()["invocations"]) == 1
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        server.send(batch)
    audit = sandbox.audit()
    assert (len(audit["invocations"]), audit["coverage"]) == (51, "complete")
    sandbox.fsck()
