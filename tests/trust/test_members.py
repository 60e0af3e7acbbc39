import os
import pty
import subprocess
import tempfile
import time

import pytest

from gitplus.errors import GitPlusError
from gitplus.ledger import keys
from gitplus.records import ids
from gitplus.records.authority import Grant
from gitplus.trust.capabilities import allows


def status(person, of):
    return {member["fingerprint"]: member["status"] for member in person.json("hub", "members")["members"]}.get(
        of.fingerprint
    )


def test_a_revocation_accepts_what_it_has_seen_and_no_more(ann, bob):
    bob.note("seen")
    bob.sync()
    ann.sync()
    ann.revoke(bob)
    unaware = bob.note("claims not to know")
    for person in (ann, bob, ann):
        assert not person.sync().failed
    assert ann.verdicts() == bob.verdicts() == [("revoked", unaware)]
    assert ann.notes() == ["seen"]
    ann.grant(bob)
    ann.sync()
    bob.sync()
    bob.note("reinstated")
    assert bob.notes() == ["reinstated", "seen"]


def test_a_compromise_voids_all_but_what_came_before_it(team, ann, bob):
    eve = team.admit(ann, team.clone("eve"))
    bob.note("bob before")
    eve.note("eve before")
    time.sleep(0.002)
    moment = ids.now_ms()
    bob.note("bob after")
    for person in (bob, eve, ann):
        person.sync()
    ann.revoke(bob, "compromised", moment)
    ann.revoke(eve, "compromised")
    assert ann.notes() == ["bob before"]


def test_expiry_spares_earlier_records_and_a_renewal_can_admit_the_gap(ann, bob, monkeypatch):
    now = ids.now_ms()
    ann.grant(bob, expires=now + 3_600_000)
    ann.sync()
    bob.sync()
    bob.note("in time")
    monkeypatch.setattr(ids, "now_ms", lambda: now + 7_200_000)
    bob.note("too late")
    assert (bob.notes(), bob.kinds()) == (["in time"], {"signer-not-admitted"})
    bob.sync()
    ann.sync()
    ann.grant(bob, earlier=True)
    assert ann.notes() == ["in time", "too late"]


def test_times_are_compared_as_times():
    grant = Grant(subject="", capabilities=["hub.trace"], expires_at="2027-01-02T12:00:00+05:00")
    assert allows(grant, "hub.trace", "2027-01-02T06:59:59.999Z")
    assert not allows(grant, "hub.trace", "2027-01-02T07:00:00.000Z")
    assert not allows(grant, "hub.trace", "0")


def test_a_member_grants_only_what_they_hold(team, ann, bob):
    eve = team.clone("eve")
    with pytest.raises(GitPlusError, match="may not"):
        bob.grant(eve)
    team.admit(ann, bob, "member.invite", "hub.trace")
    with pytest.raises(GitPlusError, match="may not"):
        bob.grant(eve, "hub.trace", "hub.redact")
    bob.grant(eve, "hub.trace")
    assert status(bob, eve) == "active"


@pytest.mark.parametrize("attempt", range(3))
def test_a_revoked_admin_gains_nothing_from_an_older_log(team, ann, bob, attempt):
    """Which lane folds first depends on commit ids, so it is tried more than once."""
    eve = team.clone("eve")
    team.admit(ann, bob, "repo.admin")
    ann.revoke(bob)
    bob.grant(eve, "repo.admin")
    bob.revoke(ann)
    for person in (bob, ann):
        person.sync()
    assert [status(ann, of) for of in (ann, bob, eve)] == ["active", "revoked", None]


def test_root_changes_take_the_quorum(sandbox, tmp_path):
    a, b, c = paths = [tmp_path / "keys" / name for name in "abc"]
    for path in paths:
        keys.create(path)
    sandbox.gitplus("hub", "init", "--key", a, "--threshold", 2, "--root-key", b, status=2)
    sandbox.gitplus("hub", "init", "--key", a, "--key", b, "--threshold", 2)
    sandbox.gitplus("hub", "init", status=2)
    change = ("hub", "roots", "--add", f"{c}.pub", "--remove", f"{b}.pub")
    assert "2 of the root keys" in sandbox.gitplus(*change, "--key", a, status=1).stderr
    sandbox.gitplus(*change, "--key", a, "--key", b)
    sandbox.gitplus("hub", "roots", "--threshold", 1, "--key", a, "--key", b, status=1)
    assert sandbox.json("hub", "members")["roots"] == [keys.load(path).fingerprint for path in (a, c)]


def test_rotation_keeps_the_old_records_and_passes_on_the_root(team, ann):
    new = team.clone("new")
    ann.gitplus("hub", "rotate", ann.key, f"{new.key}.pub")
    assert (status(ann, ann), status(ann, new)) == ("revoked", "active")
    assert ann.json("hub", "members")["roots"] == [new.fingerprint]
    assert (ann.notes("founding"), ann.kinds()) == (["first"], set())


@pytest.mark.parametrize("saved", ["\ufeff{} me@laptop\r\n", "\n\n  {}\n\n"])
def test_a_public_key_file_as_people_save_it(team, ann, tmp_path, saved):
    new = team.clone("new")
    (tmp_path / "new.pub").write_bytes(saved.format(keys.public_line(new.key)).encode())
    ann.gitplus("hub", "grant", tmp_path / "new.pub")
    assert status(ann, new) == "active"


@pytest.fixture
def locked(sandbox):
    path = sandbox.home / "id"
    sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "made-up phrase", "-f", path)
    return path


def test_a_locked_key_signs_through_ssh_agent(sandbox, locked):
    assert "ssh-add" in sandbox.gitplus("session", "open", "--key", locked, status=2).stderr
    (ask := sandbox.home / "ask").write_text("#!/bin/sh\necho made-up phrase\n")
    ask.chmod(0o755)
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as short,
        sandbox.start("ssh-agent", "-D", "-a", f"{short}/s") as agent,
    ):
        try:
            agent.stdout.readline()
            env = {"SSH_AUTH_SOCK": f"{short}/s", "SSH_ASKPASS": str(ask), "SSH_ASKPASS_REQUIRE": "force"}
            sandbox.run("ssh-add", locked, env=env)
            for key in (locked, f"{locked}.pub"):
                sandbox.gitplus("session", "open", "--session", "s", "--key", key, env=env)
        finally:
            agent.terminate()
    assert sandbox.json("verify")["verifiedRecords"] == 2


def test_a_passphrase_is_asked_for_at_a_terminal(sandbox, locked):
    ours, theirs = pty.openpty()
    command = ("git+", "session", "open", "--key", locked)
    with sandbox.start(
        *command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL, start_new_session=True
    ) as child:
        os.close(theirs)
        shown = b""
        while b"Passphrase" not in shown:
            shown += os.read(ours, 1024)
        os.write(ours, b"made-up phrase\n")
    os.close(ours)
    assert child.returncode == 0
    assert sandbox.json("verify")["verifiedRecords"] == 1
