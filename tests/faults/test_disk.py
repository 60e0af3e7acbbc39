"""A full disk and a read-only repository: a clear refusal, nothing left behind, and all is well once they mend."""

import json
import sys

import pytest

from gitplus.errors import StorageError
from gitplus.git import hooks
from gitplus.git.shelf import SMALL, Shelf
from gitplus.ledger.store import Store
from gitplus.records.trace import InvocationTelemetry
from tests.support import otlp
from tests.support.wreckage import leftovers

CALL = json.dumps({"type": "invocation-telemetry"})
PAGE = 4096
AGENT = """
import os, sys, urllib.error, urllib.request
url, header = (os.environ.get(f"OTEL_EXPORTER_OTLP_{name}") for name in ("ENDPOINT", "HEADERS"))
if url:
    headers = {"content-type": "application/json", "authorization": urllib.parse.unquote(header.partition("=")[2])}
    try:
        urllib.request.urlopen(urllib.request.Request(url + "/v1/traces", sys.argv[1].encode(), headers))
    except urllib.error.HTTPError as refusal:
        assert refusal.code == 503
print("ran")
sys.exit(7)
"""
EXPORTING_PROGRAM = """
import pathlib, resource
from opentelemetry.sdk.trace import TracerProvider
from gitplus.api.exporter import LedgerExporter
span = TracerProvider().get_tracer("program").start_span("chat", attributes={"gen_ai.operation.name": "chat"})
span.end()
exporter = LedgerExporter(session="s")
print(exporter.export([span]).name)
pathlib.Path("ballast").unlink(missing_ok=True)
resource.setrlimit(resource.RLIMIT_FSIZE, [resource.getrlimit(resource.RLIMIT_FSIZE)[1]] * 2)
print(exporter.export([span]).name)
exporter.shutdown()
"""


def calls(sandbox, session="s"):
    return sandbox.json("session", "show", session)["usage"]["invocations"]


def writers_refuse_and_the_agent_still_runs(disk, cause):
    request = json.dumps(otlp.traces(otlp.chat()))
    for command, given in ((("trace", "record"), CALL), (("ingest", "-"), request)):
        done = disk.gitplus(*command, "--session", "s", stdin=given, status=1)
        assert done.stdout == ""
        assert "Cannot write to" in done.stderr
        assert any(words in done.stderr for words in cause), done.stderr
    done = disk.gitplus("run", "--", sys.executable, "-c", AGENT, request, status=7)
    assert done.stdout == "ran\n"
    assert "1 request lost" in done.stderr or "nothing was recorded" in done.stderr
    assert any(words in done.stderr for words in cause), done.stderr
    assert leftovers(disk.sandbox) == []


def readers_answer(disk):
    def answer(*command):
        return json.loads(disk.gitplus(*command, "--json").stdout)

    assert [session["id"] for session in answer("session", "list")["sessions"]] == ["earlier"]
    assert len(answer("session", "show", "--audit")["invocations"]) == 1
    assert '"invocations": 1' in json.dumps(answer("usage"))
    assert "earlier" in json.dumps(answer("search", "needle"))
    disk.gitplus("verify")


def test_on_a_full_disk_writers_refuse_readers_answer_and_both_recover(disk):
    disk.fill()
    writers_refuse_and_the_agent_still_runs(disk, ["No space left", "File too large"])
    readers_answer(disk)
    disk.free()
    disk.gitplus("ingest", "--session", "s", "-", stdin=json.dumps(otlp.traces(otlp.chat())))
    assert calls(disk.sandbox) == 1
    disk.sandbox.fsck()


def test_in_a_read_only_repository_writers_refuse_and_readers_answer(disk):
    disk.make_read_only()
    writers_refuse_and_the_agent_still_runs(disk, ["Read-only file system", "Permission denied"])
    readers_answer(disk)
    with otlp.Server(disk.sandbox) as server:
        assert server.post(otlp.traces(otlp.chat()))[0] == 503


def test_the_exporter_fails_on_a_full_disk_and_goes_on_once_there_is_room(disk):
    disk.fill()
    done = disk.sandbox.run(*disk.prefix, sys.executable, "-c", EXPORTING_PROGRAM)
    assert done.stdout.split() == ["FAILURE", "SUCCESS"]
    assert "Cannot write to" in done.stderr
    assert calls(disk.sandbox) == 1


def test_wherever_space_runs_out_a_receiver_keeps_just_what_it_acknowledged(disk):
    if not disk.mounted:
        pytest.skip("only a real file system runs out part of the way")
    requests, statuses = [otlp.traces(otlp.chat()) for _ in range(10)], []
    with otlp.Server(disk.sandbox, "--session", "s", "--unsampled") as server:
        server.send(otlp.traces(otlp.chat()))
        for pages, request in enumerate(requests):
            disk.fill(leaving=pages * PAGE)
            statuses.append(server.post(request)[0])
            assert leftovers(disk.sandbox) == []
        assert set(statuses) == {200, 503}
        disk.free()
        assert calls(disk.sandbox) == 1 + statuses.count(200)
        server.send(*requests)
    audit = disk.sandbox.audit("s")
    assert (len(audit["invocations"]), audit["coverage"], audit["problems"]) == (11, "complete", [])
    assert server.stderr.count("Cannot write") < statuses.count(503)
    disk.sandbox.fsck()


def test_a_full_disk_leaves_the_users_hook_whole(disk):
    if not disk.mounted:
        pytest.skip("needs a real file system")
    repository, script = Store.open(disk.sandbox.repo).checkout, b"#!/bin/sh\n" + b"#" * (PAGE - 20)
    (hook := hooks.folder(repository) / "pre-push").parent.mkdir(exist_ok=True)
    hook.write_bytes(script)
    hook.chmod(0o755)
    disk.fill()
    with pytest.raises(OSError, match="space"):
        hooks.install(repository, "pre-push", "true # ours\n")
    assert (hook.read_bytes(), list(hook.parent.glob(".*"))) == (script, [])


def test_a_merge_that_runs_out_of_space_gives_it_all_back(disk):
    if not disk.mounted:
        pytest.skip("only a real file system runs out part of the way")
    shelf = Shelf(Store.open(disk.sandbox.repo).records)
    with shelf.exclusively(0), disk.sandbox.writer() as writer:
        for _ in range(SMALL.crowd):
            writer.append({"refs/hub/trace/s": [InvocationTelemetry()] * 5})
    before = shelf.packs()
    disk.fill(leaving=3 * PAGE)
    with pytest.raises(StorageError, match="space"):
        shelf.merge()
    assert (shelf.packs(), leftovers(disk.sandbox)) == (before, [])
    disk.free()
    shelf.merge()
    assert len(shelf.packs()) == 1
    disk.sandbox.fsck()
