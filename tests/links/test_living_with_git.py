"""Links through what people do with Git. No hook is installed here."""

import sys
import time
from pathlib import Path

import pytest

from gitplus.git.repository import Repository
from gitplus.links.arrivals import Arrival, Arrivals
from tests.support import hooks
from tests.support.pilot import Desk, Pilot
from tests.support.why import START, function, linked, writers

AGENT = Path(__file__).parents[1] / "workspace" / "scripted_agent.py"


def test_run_lists_the_commits_that_hold_its_work(sandbox):
    script = "echo one > a; git add a; git commit -qm One; git commit -qm Empty --allow-empty; echo two > b"
    sandbox.gitplus("run", "--session", "s", "--", "sh", "-c", script)
    assert sandbox.json("session", "show")["commits"] == [sandbox.git("rev-parse", "HEAD~")]
    sandbox.git("add", "b")
    sandbox.git("commit", "-qm", "Later, by hand")
    assert [linked(sandbox, commit) for commit in ("HEAD~2", "HEAD~", "HEAD")] == [
        {"s": "recorded"},
        {},
        {"s": "matched"},
    ]
    assert [one["id"] for one in sandbox.json("session", "list", "--range", "HEAD~..HEAD")["sessions"]] == ["s"]
    assert sandbox.json("why")["sessions"][0]["doubts"][0]["kind"] == "no-tool-calls"


def test_two_live_sessions_and_a_person_each_keep_their_file(sandbox, tmp_path):
    def start(name):
        statements = (
            f"send(otlp.chat(), tool('read', 'look')); Path('{tmp_path}/{name}-ready').touch()",
            f"hooks.until(Path('{tmp_path}/{name}-go').exists)",
            f"call = otlp.chat(); send(call, tool('edit', 'written by {name}', '{name}', parent=call))",
            f"Path('{tmp_path}/{name}-done').touch(); hooks.until(Path('{tmp_path}/end').exists)",
        )
        return sandbox.start("git+", "run", "--session", name, "--", sys.executable, AGENT, *statements)

    with start("one") as one, start("two") as two:
        try:
            hooks.until(lambda: len(list(tmp_path.glob("*-ready"))) == 2)
            (sandbox.repo / "mine").write_text("typed by a person")
            for name in ("one", "two"):
                (tmp_path / f"{name}-go").touch()
                hooks.until((tmp_path / f"{name}-done").exists)
        finally:
            (tmp_path / "end").touch()
        assert (one.wait(), two.wait()) == (0, 0)
    for path, sessions in (("one", {"one": "matched"}), ("mine", {}), ("two", {"two": "matched"})):
        sandbox.git("add", path)
        sandbox.git("commit", "-qm", path)
        assert linked(sandbox) == sessions
    [line] = sandbox.json("why", "two:1")["lines"]
    assert line["invocation"] in [row["id"] for row in sandbox.audit("two")["invocations"] if row["operations"]]


def test_start_in_one_worktree_commit_in_a_sibling_and_rename_the_folder(desk):
    first = Desk(desk.home, desk.home / "first")
    desk.git("worktree", "add", "-q", first.repo)
    with Pilot(first, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.now = first.now
    desk.git("apply", stdin=first.git("diff") + "\n")
    desk.commit("In the sibling")
    desk.git("worktree", "remove", "--force", first.repo)
    renamed = desk.at(desk.repo.rename(desk.home / "renamed"))
    assert (linked(renamed), writers(renamed)) == ({"s": "matched"}, {"agent": "s"})


def test_amend_fixup_and_rebase_over_a_colleague(desk):
    desk.git("switch", "-qc", "topic")
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.commit("Work")
    desk.append("app.py", function("amended"))
    desk.git("commit", "-qa", "--amend", "-m", "Other words")
    desk.append("app.py", function("fixed"))
    desk.git("commit", "-qa", "--fixup=HEAD")
    assert linked(desk) == {}
    desk.git("switch", "-q", "main")
    desk.write("theirs.py", function("agent"))  # The very same lines.
    desk.commit("A colleague's")
    desk.git("rebase", "-qi", "--autosquash", "main", "topic", env={"GIT_SEQUENCE_EDITOR": ":"})
    assert (linked(desk), linked(desk, "HEAD~")) == ({"s": "matched"}, {})
    assert writers(desk) == {"agent": "s", "amended": None, "fixed": None}
    assert writers(desk, "theirs.py") == {"agent": None}


@pytest.mark.parametrize(
    "command",
    ["merge -q theirs", "rebase -q theirs", "cherry-pick theirs", "merge -q --squash theirs", "checkout -q theirs ."],
)
def test_what_the_agent_has_git_bring_in_is_not_its_own(desk, command):
    desk.git("switch", "-qc", "theirs")
    desk.append("app.py", function("colleague"))
    desk.commit("A colleague's")
    desk.git("switch", "-q", "main")
    with Pilot(desk, "s") as pilot:
        pilot.append("own.py", function("agent"))
        desk.commit("Work")
        pilot.git(*command.split())
    desk.git("reset", "-q", "--soft", desk.git("rev-list", "--max-parents=0", "HEAD"))
    desk.commit("All in one")
    assert (writers(desk), writers(desk, "own.py")) == ({"colleague": None}, {"agent": "s"})


def test_lines_that_the_agent_pulls_or_only_moves_are_not_its_own(desk):
    desk.publish()
    colleague = desk.clone("colleague")
    desk.write("mine.py", function("person"))
    with Pilot(desk, "s") as pilot:
        colleague.append("app.py", function("colleague"))
        colleague.commit("A colleague's")
        colleague.git("push", "-q")
        for command in ("pull -q", "stash -qu", "stash pop -q"):
            pilot.git(*command.split())
        pilot.use("Edit", lambda: desk.write("mine.py", ""))
        pilot.append("moved.py", function("person") + function("agent"))
    desk.git("reset", "-q", "--soft", "HEAD~")
    desk.commit("All in one")
    assert writers(desk) | writers(desk, "moved.py") == {"colleague": None, "person": None, "agent": "s"}


@pytest.mark.parametrize("synced", ["before the squash", "after it"])
def test_a_squash_elsewhere_then_deletion_gc_clone_and_sync(desk, synced):
    desk.publish()
    desk.git("switch", "-qc", "topic")
    for name in ("one", "two"):
        with Pilot(desk, name) as pilot:
            pilot.append("app.py", function(name))
        desk.append("app.py", function(f"person_{name}"))
        desk.commit(name)
    desk.git("push", "-q", "origin", "topic")
    if synced == "before the squash":
        desk.gitplus("sync")
    forge = desk.clone("forge")
    forge.git("merge", "-q", "--squash", "origin/topic")
    forge.git("mv", "app.py", "renamed.py")
    forge.commit("A title")
    forge.git("push", "-q", "origin", "main", ":topic")
    desk.at(desk.home / "origin.git").git("gc", "-q", "--prune=now")
    if synced == "after it":
        desk.git("fetch", "-q", "--prune")
        desk.git("switch", "-q", "main")
        desk.git("branch", "-qD", "topic")
        desk.gitplus("sync")
    fresh = desk.clone("fresh")
    fresh.gitplus("sync")
    assert set(linked(fresh)) == {"one", "two"}
    assert writers(fresh, "renamed.py") == {"one": "one", "person_one": None, "two": "two", "person_two": None}
    fresh.fsck()


def test_a_cherry_pick_a_rename_and_a_change_of_layout(desk):
    desk.git("switch", "-qc", "topic")
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.commit("Work")
    desk.git("switch", "-q", "main")
    desk.git("cherry-pick", "topic")
    desk.git("branch", "-qD", "topic")
    assert linked(desk) == {"s": "matched"}
    desk.git("mv", "app.py", name := 'caf\u00e9 "x"\t.py')
    desk.commit("Rename")
    assert linked(desk) == {}
    desk.write(name, "\ufeff" + (START + function("agent")).replace("    ", "\t").replace("\n", "\r\n"))
    desk.commit("Tabs, CRLF and a BOM")
    assert (linked(desk), writers(desk, name)) == ({}, {"agent": "s"})


def test_a_function_that_a_person_moves_to_another_file_keeps_its_session(desk):
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.commit("Work")
    desk.write("app.py", START)
    desk.write("other.py", START + function("agent"))
    desk.commit("Move")
    assert (linked(desk), writers(desk, "other.py")) == ({}, {"agent": "s"})


def test_a_copy_stays_with_whoever_made_it(desk):
    desk.append("app.py", function("person"))
    desk.commit("A person's")
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent") + function("person"))
    desk.commit("With the agent's copy")
    desk.append("app.py", function("agent"))
    desk.write("other.py", function("agent"))
    desk.commit("A person's copies")
    assert [linked(desk, commit) for commit in ("HEAD~2", "HEAD~", "HEAD")] == [{}, {"s": "matched"}, {}]


def test_removed_lines_and_binary_files_link_their_commit(desk):
    with Pilot(desk, "s") as pilot:
        pilot.use("Edit", lambda: desk.write("app.py", START.replace("    print(sys.argv)\n", "")))
        pilot.use("Write", lambda: desk.write("logo.png", b"\x89PNG\0\1\2"))
    for path in ("app.py", "logo.png"):
        desk.commit(path, path)
        assert linked(desk) == {"s": "matched"}


@pytest.mark.parametrize("options", [[], ["--depth=1"]])
def test_a_plain_or_shallow_clone_says_that_records_are_not_fetched(desk, options):
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.commit("Work")
    desk.publish()
    desk.gitplus("sync")
    clone = desk.clone("clone", *options)
    done = clone.gitplus("why", "app.py:9")
    assert "Records are not fetched" in done.stderr
    assert "git+ sync" in done.stderr
    assert "No recorded session" not in done.stdout
    clone.gitplus("sync")
    assert (linked(clone), writers(clone)) == ({"s": "recorded"}, {"agent": "s"})


@pytest.mark.parametrize("expiry", ["never", "1.day.ago"])
def test_moves_of_head_are_followed_after_old_reflog_entries_expire(desk, expiry):
    desk.git("commit", "-q", "--allow-empty", "-m", "Old")
    desk.now = int(time.time() * 1000)
    desk.git("commit", "-q", "--allow-empty", "-m", "Lately")
    arrivals = Arrivals(Repository.discover(desk.repo))
    desk.git("reset", "-q", "HEAD~")
    desk.git("reflog", "expire", f"--expire={expiry}", "--expire-unreachable=never", "HEAD")
    assert (arrivals.moves(), arrivals.moves()) == ([Arrival(desk.git("rev-parse", "HEAD"))], [])
