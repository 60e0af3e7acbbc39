import json

import pytest

from gitplus.errors import BadInput, GitPlusError
from gitplus.records import ids
from gitplus.records import task as facts
from gitplus.work.tasks import board, changes

HOUR = 3_600_000
DONE = facts.TaskClosed(outcome="completed", pulls=[], sessions=[])


def opened(person, title="Fix it", parent=None):
    with person.writer() as writer:
        return changes.open_task(
            writer, facts.TaskOpened(title=title, description="", refs=[], pulls=[], parent=parent)
        )[0]


def do(person, change, *arguments, **options):
    with person.writer() as writer:
        return change(writer, *arguments, **options)


def force(person, name, *records):
    """Write what the commands would refuse, as a clone that has not synced may."""
    with person.writer() as writer:
        return [ids.qualify(oid) for oid in writer.append({ids.TASK_REFS + name: records})[ids.TASK_REFS + name]]


def test_a_task_from_opening_to_reopening(sandbox):
    session = sandbox.gitplus("session", "open").stdout.strip()
    whole = sandbox.gitplus("task", "open", "--title", "Ship it").stdout.strip()
    described = ("--title", "Fix \x1b[2Jauth", "--description", "Fail closed\nAlways", "--ref", "main", "--pull", "7")
    part = sandbox.gitplus("task", "open", *described, "--parent", whole[:13].upper()).stdout.strip()
    assert "claimed" in sandbox.gitplus("task", "claim", part, "--ttl", "30m").stdout
    assert "claimed by your key" in sandbox.gitplus("task", "claim", part, status=1).stderr
    assert [task["task"] for task in sandbox.json("task", "list", "--available")["tasks"]] == [whole]
    sandbox.gitplus("task", "release", part)
    sandbox.gitplus("task", "close", part, "--session", session[:13], "--pull", "https://example.invalid/pull/8")

    shown = sandbox.json("task", "show", part)
    assert (shown["status"], shown["available"], shown["parent"]) == ("closed", False, whole)
    assert (shown["refs"], shown["sessions"]) == (["refs/heads/main"], [session])
    assert shown["pulls"] == ["7", "https://example.invalid/pull/8"]
    assert sandbox.json("task", "show", whole)["children"] == [part]
    assert [task["task"] for task in sandbox.json("task", "list")["tasks"]] == [whole]
    listed = sandbox.gitplus("task", "list", "--all").stdout
    assert "completed  Fix \\x1b[2Jauth" in listed
    assert "Fail closed" not in sandbox.git("log", "--patch", ids.TASK_REFS + part)

    sandbox.gitplus("task", "reopen", part)
    sandbox.gitplus("task", "reparent", part, "--parent", "")
    shown = sandbox.json("task", "show", part)
    assert (shown["available"], shown["parent"], shown["closed"]) == (True, None, None)
    sandbox.gitplus("verify")
    sandbox.fsck()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["open", "--title", " "], "'--title': it is empty"),
        (["open", "--title", "x", "--pull", "https://me:hunter2@example.invalid/1"], "could never be erased"),
        (["show", ""], "it is empty"),
        (["claim", "01", "--ttl", "soon"], "no span of time"),
    ],
)
def test_bad_input(sandbox, arguments, said):
    assert said in sandbox.gitplus("task", *arguments, status=2).stderr
    assert not sandbox.git("for-each-ref", "refs/hub")


def test_of_agents_that_race_on_one_machine_one_gets_the_task(sandbox):
    name = opened(sandbox)
    racers = [sandbox.start("git+", "task", "claim", name) for _ in range(4)]
    for racer in racers:
        racer.communicate()
    assert sorted(racer.returncode for racer in racers) == [0, 1, 1, 1]


def test_clones_agree_on_the_claimant_and_the_loser_never_inherits(ann, bob):
    name = opened(ann)
    ann.sync(), bob.sync()
    claims = [do(person, changes.claim, name, HOUR).claim for person in (ann, bob)]
    ann.sync(), bob.sync(), ann.sync()
    task = board.read_task(ann.store, name)
    assert task == board.read_task(bob.store, name)
    assert [task.claim.record, *task.ignored] in ([c.record for c in claims], [c.record for c in reversed(claims)])
    winner, loser = (ann, bob) if task.claim.by == ann.fingerprint else (bob, ann)
    with pytest.raises(GitPlusError, match="Only the claimant"):
        do(loser, changes.release, name)
    assert do(winner, changes.release, name).available


def test_records_without_the_right_are_ignored(ann, bob):
    name = opened(ann)
    do(ann, changes.claim, name, HOUR)
    ann.sync(), bob.sync()
    with pytest.raises(GitPlusError, match="opened the task"):
        do(bob, changes.close, name, DONE)
    second = facts.TaskOpened(title="Mine", description="", refs=[], pulls=[])
    written = force(bob, name, second, facts.TaskReleased(), DONE, facts.TaskReopened())
    task = board.read_task(bob.store, name)
    assert (task.title, task.status, task.claim.by, task.ignored) == ("Fix it", "claimed", ann.fingerprint, written)


def test_a_claim_runs_out_and_can_be_renewed(ann, bob):
    name = opened(ann)
    force(ann, name, facts.TaskClaimed(ids.timestamp(ids.now_ms() - 1)))
    assert board.list_tasks(ann.store)[0].available
    ann.sync(), bob.sync()
    first = do(bob, changes.claim, name, HOUR).claim
    task = do(bob, changes.claim, name, 2 * HOUR, renew=True)
    assert task.claim.expires_at > first.expires_at
    assert [task.at(ids.now_ms() + hours * HOUR).status for hours in (1, 2)] == ["claimed", "open"]


def test_no_task_is_filed_under_its_own(ann):
    top = opened(ann)
    bottom = opened(ann, parent=opened(ann, parent=top))
    with pytest.raises(BadInput, match="under itself"):
        do(ann, changes.reparent, top, bottom)


def test_a_key_that_is_not_admitted_changes_nothing(team, ann):
    name, stranger = opened(ann), team.clone("cy")
    ann.sync(), stranger.sync()
    assert "hub grant" in stranger.gitplus("task", "claim", name, status=1).stderr
    force(stranger, name, facts.TaskClaimed("2999-01-01T00:00:00.000Z"))
    task = board.read_task(stranger.store, name)
    assert task.available
    assert len(task.problems) == 1


def test_a_redacted_title_leaves_every_clone(ann, bob):
    name = opened(ann, "Call zanzibar")
    ann.sync(), bob.sync()
    assert [board.list_tasks(person.store)[0].title for person in (ann, bob)] == ["Call zanzibar"] * 2
    ann.redact(ann.git("rev-parse", ids.TASK_REFS + name), name)
    ann.sync(), bob.sync()
    assert not ann.holds("zanzibar")
    assert not bob.holds("zanzibar")
    assert "(redacted)" in bob.gitplus("task", "list", "--all").stdout


def test_the_reference_fixture(upstream, shared):
    [path] = (shared / "fixtures/upstream/show-after-gc").glob("task-*.json")
    expected = json.loads(path.read_text())
    shown = upstream.json("task", "show", expected["task"])
    assert {key: shown[key] for key in expected} == expected
    assert upstream.json("task", "list", "--all")["tasks"] == [shown]
