"""Remotes that hang, die, fill up or stay locked, and a sync that is killed. Afterwards, every record arrives."""

import os
import random
import shutil

import pytest

from gitplus.errors import BadInput
from gitplus.git.transit import Transit, Unreachable
from gitplus.records.ids import CHECKPOINT_REF
from tests.support.wreckage import eventually
from tests.trust.line import line_to
from tests.trust.team import Team, survives

LONG = " ".join(map(str, random.Random(1).sample(range(10**6), 8000)))
needs_ps = pytest.mark.skipif(not shutil.which("ps"), reason="without ps, Git's own children cannot be found")


@pytest.fixture
def line(team, ann):
    with line_to(team.server) as line:
        ann.git("remote", "set-url", "origin", f"git://{line.place}")
        yield line


@pytest.fixture
def pushes(monkeypatch):
    made, push = [], Transit.push
    monkeypatch.setattr(Transit, "push", lambda *given: made.append(given[1]) or push(*given))
    return made


def gives_up(person):
    person.git("config", "gitplus.timeout", "1")
    with pytest.raises(Unreachable, match="no progress for 1 s"):
        person.sync()
    person.git("config", "--unset", "gitplus.timeout")


def all_arrives(team, person, notes):
    assert not person.sync().failed
    assert person.heads() == team.server.heads()
    assert (team.server.notes(), team.server.kinds() - {"redacted"}) == (notes, set())
    team.server.fsck()


@needs_ps
@pytest.mark.parametrize("scheme", ["git", "http", "ssh"])
def test_a_remote_that_never_answers(ann, line, scheme):
    ann.git("remote", "set-url", "origin", f"{scheme}://{line.place}")
    ann.git("config", "core.sshCommand", f"ssh -F {os.devnull}")
    line.up = 0
    gives_up(ann)


def test_a_remote_that_stalls_in_a_push_and_then_in_a_fetch(team, ann, line):
    ann.note(LONG)
    line.up = 5000
    gives_up(ann)
    line.mend()
    all_arrives(team, ann, [LONG])
    line.down = 5000
    gives_up(fresh := team.clone("fresh", f"git://{line.place}"))
    assert fresh.heads() == {}
    line.mend()
    fresh.sync()
    assert (fresh.notes(), fresh.kinds()) == ([LONG], set())


@needs_ps
def test_a_hook_that_talks_and_never_ends(team, ann):
    ann.note("kept")
    team.hook("pre-receive", "while echo waiting; do sleep 0.3; done")
    gives_up(ann)
    team.hook("pre-receive", "true")
    all_arrives(team, ann, ["kept"])


@pytest.mark.parametrize("fault", [{"up": 5000}, {"cut_at": b"unpack ok"}], ids=["in the pack", "before it answers"])
def test_a_remote_that_dies_in_a_push(team, ann, line, fault):
    ann.note(LONG)
    vars(line).update(fault, stalls=False)
    with pytest.raises(Unreachable, match="Your records are safe here"):
        ann.sync()
    assert line.failures == 1
    line.mend()
    all_arrives(team, ann, [LONG])


def test_a_full_remote(team, ann, pushes):
    ann.note(LONG)
    ann.git("config", "remote.origin.receivepack", "trap '' XFSZ; ulimit -f 8; git-receive-pack")
    with pytest.raises(Unreachable, match=r"File too large.*may be full"):
        ann.sync()
    assert len(pushes) == 1
    ann.git("config", "--unset", "remote.origin.receivepack")
    all_arrives(team, ann, [LONG])


def test_a_read_only_remote(team, ann):
    ann.note("kept")
    ann.run("chmod", "-R", "a-w", team.server.repo)
    if os.access(team.server.repo, os.W_OK):
        pytest.skip("this user may write anywhere")
    with pytest.raises(Unreachable, match="read-only"):
        ann.sync()
    ann.run("chmod", "-R", "u+w", team.server.repo)
    all_arrives(team, ann, ["kept"])


@pytest.mark.parametrize("ref", ["refs/hub/session/s", CHECKPOINT_REF])
def test_a_lock_that_a_dead_server_left_holds_only_its_own_ref_back(team, ann, ref):
    ann.note("late")
    ann.note("unhindered", session="t")
    (lock := team.server.repo / f"{ref}.lock").touch()
    report = ann.sync()
    assert (list(report.refused), report.retries) == ([ref], 2)
    assert lock.name in report.refused[ref]
    assert team.server.notes("t") == ["unhindered"]
    lock.unlink()
    all_arrives(team, ann, ["late"])


def test_a_lost_race_costs_few_pushes(team, ann, bob, pushes):
    for name in "abcd":
        ann.note("ann", session=name)
        bob.note("bob", session=name)
    races = [lambda: (bob.sync(), pushes.clear())]
    report = ann.sync(lambda step: step == "Pushing" and races and races.pop()())
    assert (report.failed, report.retries, report.joined, len(pushes)) == (False, 1, 4, 2)


def test_a_listing_that_catches_a_push_half_done(team, ann, bob, monkeypatch):
    ann.note("just arrived")
    ann.sync()
    torn = [{ref: head for ref, head in team.server.heads().items() if not ref.endswith("/s")}]
    listing = Transit.listing
    monkeypatch.setattr(Transit, "listing", lambda *given: torn.pop() if torn else listing(*given))
    bob.sync()
    assert (bob.notes(), bob.kinds()) == (["just arrived"], set())


def test_a_timeout_that_is_no_number(ann):
    ann.git("config", "gitplus.timeout", "soon")
    with pytest.raises(BadInput, match="no number of seconds"):
        ann.sync()


def test_a_push_of_code_does_not_wait_for_a_hanging_remote_of_records(team, ann, line):
    ann.git("config", "gitplus.remote", "origin")
    ann.git("config", "gitplus.timeout", "3")
    ann.gitplus("sync", "--after-push", "on")
    ann.git("commit", "-q", "--allow-empty", "-m", "work")
    line.up, log = 0, ann.repo / ".git/gitplus/after-push.log"
    ann.git("push", "-q", team.server.repo, "main")
    assert not (log.exists() and log.read_text())
    eventually(lambda: log.exists() and "Gave up" in log.read_text())


def test_a_pause_may_be_given_in_minutes(team, ann):
    ann.note("new")
    with ann.start("git+", "sync", "--every", "1m") as syncer:
        eventually(lambda: syncer.poll() is not None or "refs/hub/session/s" in team.server.heads())
        syncer.terminate()
        syncer.communicate()
    assert (syncer.returncode, team.server.notes()) == (0, ["new"])


def test_syncing_every_so_often_outlasts_a_remote_that_is_away(team, ann):
    away = team.server.repo.rename(team.server.home / "away")
    with ann.start("git+", "sync", "--every", "1s") as syncer:
        try:
            assert "Cannot read" in syncer.stderr.readline()
            ann.note("meanwhile")
            away.rename(team.server.repo)
            eventually(lambda: "refs/hub/session/s" in team.server.heads())
            ann.note("at the end")
        finally:
            syncer.terminate()
        syncer.communicate()
    assert (syncer.returncode, team.server.notes()) == (0, ["at the end", "meanwhile"])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_sync_that_is_killed_at_any_step(tmp_path):
    """It yields a genesis, joins, erases and pushes. Set GITPLUS_TEST_STRIDE=1 to try every step."""
    team = Team(live := tmp_path / "live")
    ann, bob = team.clone("ann"), team.clone("bob")
    bob.key.write_bytes(ann.key.read_bytes())
    ann.note("ann's")
    regret = ann.note("a regret")
    ann.sync()
    bob.git("fetch", "-q", "origin", "refs/hub/content/*:refs/hub/content/*")
    ann.redact(regret)
    ann.sync()
    bob.note("bob's")
    shutil.copytree(live, tmp_path / "before")
    for steps in range(1, 1000, int(os.environ.get("GITPLUS_TEST_STRIDE", 37))):
        ended = survives(bob.sync, steps)
        bob.fsck()
        all_arrives(team, bob, ["ann's", "bob's"])
        assert (bob.kinds(), bob.holds("a regret")) == ({"redacted"}, False)
        if ended:
            return
        shutil.rmtree(live)
        shutil.copytree(tmp_path / "before", live)
    pytest.fail("it never ended")
