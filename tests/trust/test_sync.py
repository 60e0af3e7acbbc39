import os
import shlex
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gitplus.ledger.history import read_membership
from gitplus.ledger.parcel import Parcel
from gitplus.records.session import SessionProduced
from tests.trust.team import Person, Team

REF = "refs/hub/session/s"
CALL = {"type": "invocation-telemetry", "usage": {"source": "provider", "inputTokens": 7, "outputTokens": 1}}


def test_teammates_who_began_separately(team, ann):
    bob = team.clone("bob")
    [record] = bob.record(CALL)
    printed = bob.gitplus("sync").stdout
    audit = bob.audit("s")
    assert [(row["id"], row["trust"]) for row in audit["invocations"]] == [(record, "signer-not-admitted")]
    assert (audit["usage"].get("inputTokens"), audit["unadmittedUsage"]["inputTokens"]) == (None, 7)
    [command] = [line.strip() for line in printed.splitlines() if "hub grant" in line]
    assert command in bob.gitplus("session", "show", "s").stdout
    ann.sync()
    ann.run(*shlex.split(command))
    ann.sync()
    bob.sync()
    assert bob.audit("s")["usage"]["inputTokens"] == 7
    assert bob.kinds() == set()


def test_one_person_with_two_clones_needs_no_grant(team, ann):
    laptop = team.clone("laptop")
    laptop.key.write_bytes(ann.key.read_bytes())
    laptop.note("from the train")
    laptop.sync()
    assert (laptop.notes(), laptop.kinds()) == (["from the train"], set())


def test_a_deliberate_genesis_does_not_yield(team, ann):
    other, before = team.clone("other"), team.server.heads()
    other.gitplus("hub", "init")
    assert "Only one that first use made" in other.gitplus("sync", status=1).stderr
    assert team.server.heads() == before


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_a_lost_race_is_joined_with_no_force_and_no_new_ids(tmp_path, options):
    team = Team(tmp_path / "team", *options)
    ann = team.clone("ann")
    ann.note("start")
    bob = team.admit(ann, team.clone("bob"))
    team.hook(
        "update",
        "case $1 in refs/hub/content/*) exit;; esac; ! git cat-file -e $2 || git merge-base --is-ancestor $2 $3",
    )
    written, races = {ann.note("ann"), bob.note("bob")}, [bob.sync]
    report = ann.sync(lambda step, *_: step == "Pushing" and races and races.pop()())
    assert (report.failed, report.joined, races) == (False, 1, [])
    bob.sync()
    assert ann.heads() == bob.heads() == team.server.heads()
    assert written <= set(bob.git("rev-list", REF).split())
    assert (bob.notes(), bob.kinds()) == (["ann", "bob", "start"], set())


@pytest.mark.parametrize(
    ("hook", "script"),
    [("update", '[ "$1" != refs/hub/session/c ]'), ("pre-receive", "! grep -q refs/hub/session/c$")],
)
def test_one_refused_ref_does_not_stop_the_rest(team, ann, hook, script):
    team.hook(hook, script)
    for name in "abcde":
        ann.note(name, session=name)
    assert "refs/hub/session/c" in ann.gitplus("sync", status=1).stdout
    (fresh := team.clone("fresh")).sync()
    assert [fresh.notes(name) for name in "abcde"] == [["a"], ["b"], [], ["d"], ["e"]]
    assert "refs/hub/content/c" not in team.server.heads()
    assert fresh.kinds() == set()


def test_a_tombstone_and_its_content_land_together_or_not_at_all(team, ann):
    record = ann.note("regret")
    ann.sync()
    ann.redact(record)
    before = team.server.heads()
    team.hook("update", '[ "$1" != refs/hub/content/s ]')
    assert ann.sync().refused.keys() == {REF, "refs/hub/content/s"}
    assert team.server.heads() == before


def test_no_ref_moves_to_damaged_history(team, ann, bob):
    good = ann.note("good")
    ann.sync()
    bob.sync()
    bad, _ = ann.note("soon altered"), ann.note("elsewhere", session="t")
    ann.sync()
    team.server.rechain(REF, [team.server.edited(bad, '"pulls": []', '"pulls": ["9"]')], good)
    assert "altered" in bob.gitplus("sync", status=1).stdout
    assert (bob.heads()[REF], bob.notes("t")) == (good, ["elsewhere"])


def test_damage_here_is_not_sent(team, ann):
    first, _, third = [ann.note(text) for text in "abc"]
    ann.rechain(REF, [third], first)
    assert [problem.kind for problem in ann.sync().damaged_here] == ["dropped"]
    assert REF not in team.server.heads()


def test_a_dry_run_lists_what_would_leave_and_changes_nothing(team, ann, bob):
    bob.note("theirs")
    bob.sync()
    ann.note("ours")
    ann.note("more")
    before = ann.heads(), team.server.heads(), ann.git("count-objects", "-v")
    listed = ann.gitplus("sync", "--dry-run").stdout.splitlines()[1:]
    assert listed == ["  refs/hub/content/s  2 pieces", "  refs/hub/session/s  2 records"]
    assert (ann.heads(), team.server.heads(), ann.git("count-objects", "-v")) == before


def test_a_missing_remote_has_no_fallback(team):
    ann = team.clone("ann")
    ann.note("private")
    ann.git("config", "gitplus.remote", "traces")
    assert "no remote called traces" in ann.gitplus("sync", status=2).stderr
    ann.git("config", "--unset", "gitplus.remote")
    ann.git("remote", "rename", "origin", "public")
    ann.gitplus("sync", status=2)
    assert team.server.heads() == {}


@pytest.mark.parametrize("options", [(), ("--depth=1",), ("--filter=blob:none",)])
def test_a_plain_clone_says_that_records_are_not_fetched(team, ann, tmp_path, options):
    for _ in range(2):
        ann.git("commit", "-q", "--allow-empty", "-m", "work")
    ann.git("push", "-q", "origin", "main")
    user = Person.create(tmp_path / "user")
    user.git("clone", "-q", *options, f"file://{team.server.repo}", "clone")
    clone = user.at(user.repo / "clone")
    for _ in ("before its own genesis", "and after"):
        for command in ("list", "show"):
            said = clone.gitplus("session", command, status=None).stderr
            assert "Records are not fetched" in said
            assert "`git+ sync`" in said
        clone.record(CALL)
    clone.gitplus("sync")
    listed = clone.gitplus("session", "list")
    assert ("founding" in listed.stdout, listed.stderr) == (True, "")
    assert "refs/hub/trace/s" in team.server.heads()
    clone.fsck()


def test_a_separate_store_and_a_task_ref(team, ann):
    bob = team.clone("bob")
    bob.git("config", "gitplus.store", "../records.git")
    with ann.writer() as writer:
        parcel = Parcel(writer.store)
        fact = parcel.veil(SessionProduced(commits=[], refs=[], pulls=[], note="a task's title"), "note")
        [[record]] = writer.append({"refs/hub/task/t": [fact]}, parcel=parcel).values()
    ann.sync()
    bob.sync()
    store = bob.at(bob.home / "records.git")
    assert (bob.heads(), store.holds("a task's title"), bob.kinds()) == ({}, True, set())
    ann.redact(record)
    ann.sync()
    bob.sync()
    assert (store.holds("a task's title"), bob.kinds("t")) == (False, {"redacted"})


def test_syncing_leaves_the_trust_log_and_the_users_packs_alone(ann, bob):
    before = read_membership(bob.store.records)
    for number in range(3):
        ann.note(str(number))
        ann.sync()
        bob.sync()
    after = read_membership(bob.store.records)
    assert (after.head, after.state) == (before.head, before.state)
    assert all(pack.with_suffix(".keep").exists() for pack in bob.repo.glob(".git/objects/pack/*.pack"))
    assert not list(bob.repo.glob(".git/objects/??/*"))


def test_the_sync_after_a_push_never_holds_it_up(team, ann, tmp_path):
    hooks, gate = ann.repo / "my-hooks", tmp_path / "gate"
    hooks.mkdir()
    (hooks / "pre-push").write_text(original := f"#!/bin/sh\ncat >{tmp_path}/heard\n")
    (hooks / "pre-push").chmod(0o755)
    ann.git("config", "core.hooksPath", "my-hooks")
    ann.gitplus("sync", "--after-push", "on")
    ann.note("pushed later")
    ann.git("commit", "-q", "--allow-empty", "-m", "work")
    team.hook("pre-receive", f"grep -q refs/hub/ || exit 0\nuntil [ -e {gate} ]; do sleep 0.1; done")
    try:
        ann.git("push", "-q", "origin", "main")
        assert REF not in team.server.heads()
    finally:
        gate.touch()
    assert "refs/heads/main" in (tmp_path / "heard").read_text()
    log, deadline = ann.repo / ".git/gitplus/after-push.log", time.monotonic() + 100
    while not (log.exists() and log.read_text()) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert REF in team.server.heads()
    ann.gitplus("sync", "--after-push", "off")
    assert (hooks / "pre-push").read_text() == original


class Backend(BaseHTTPRequestHandler):
    """`git http-backend` as CGI. Only a request with the made-up header may push."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        given = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "writer" if self.headers.get_all("X-Writer") == ["yes"] else "",
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.run(["git", "http-backend"], env=os.environ | given, input=body, capture_output=True).stdout
        head, _, body = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200").split()[0]))
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def url(team):
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.root = team.server.home
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/repo"
        server.shutdown()


def test_over_http_with_write_and_with_read_only_access(team, url):
    token = "madeup" + "0123456789" * 2
    ann, bob, reader = team.clone("ann", url), team.clone("bob", url), team.clone("reader", url)
    ann.git("config", "http.extraHeader", "X-Writer: yes")
    (bob.home / "access").write_text('[http]\nextraHeader = "X-Writer: yes"\n')
    bob.git("config", f"includeIf.gitdir:{bob.repo}/.git.path", bob.home / "access")
    bob.git("config", "protocol.version", "0")
    regret, _ = ann.note("a regret"), bob.note("bob's")
    for person in (ann, bob):
        person.gitplus("sync")
    reader.gitplus("sync")
    assert reader.holds("a regret")
    ann.redact(regret)
    team.admit(ann, bob)
    reader.note("cannot leave")
    refused = reader.gitplus("sync", url.replace("//", f"//{token}@"), status=1)
    assert "--fetch-only" in refused.stderr
    assert token not in refused.stdout + refused.stderr
    assert not reader.holds(token)
    reader.gitplus("sync", "--fetch-only")
    assert (reader.notes(), reader.holds("a regret"), bob.holds("a regret")) == (["bob's"], False, False)


def test_founders_who_all_push_at_once_end_with_one_genesis(team):
    people = [team.clone(f"person{number}") for number in range(4)]
    written = {person.note(str(number)) for number, person in enumerate(people)}
    for child in [person.start("git+", "sync") for person in people]:
        said = child.communicate()
        assert child.returncode == 0, said
    people[0].sync()
    assert written <= set(people[0].git("rev-list", REF).split())
    assert people[0].kinds() == {"signer-not-admitted"}
    assert len(people[0].git("ls-tree", "-r", "refs/hub/content/s").splitlines()) == 4


def test_no_record_arrives_before_the_entry_that_introduces_its_signer(team, ann):
    bob, eve = team.clone("bob"), team.clone("eve")
    bob.note("bob")
    eve.note("eve", session="t")
    races, listings = [eve.sync], []

    def meddle(step, *_):
        if step == "Listing":
            listings.append(team.server.kinds())
        elif step == "Checking" and races:
            races.pop()()

    assert not bob.sync(meddle).failed
    assert listings == [set(), {"signer-not-admitted"}]
