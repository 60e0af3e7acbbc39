"""With `enable`, commits get their trailer and are listed in their session."""

import pytest

from gitplus.links.journal import Journals
from tests.support import hooks
from tests.support.pilot import Pilot
from tests.support.why import function, linked


@pytest.fixture
def worked(desk):
    """An agent's function waits to be committed. The policy makes each commit wait for its record."""
    desk.gitplus("enable", "--yes")
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.gitplus("policy", "set", "--require-provenance")
    return desk


def trailers(sandbox, commit="HEAD"):
    return sandbox.git("log", "-1", "--format=%(trailers:key=Session,valueonly)", commit).split()


def test_a_commit_passes_the_policy_through_amend_and_rebase(worked):
    worked.git("switch", "-qc", "topic")
    worked.git("commit", "-qam", "Work", "--no-verify")
    worked.git("commit", "-q", "--amend", "-m", "Other words", env={"GIT_AUTHOR_DATE": ""})
    assert trailers(worked) == ["s"]
    worked.git("switch", "-q", "main")
    worked.write("theirs.py", function("colleague"))
    worked.commit("A colleague's")
    worked.git("rebase", "-q", "main", "topic")
    assert (trailers(worked), trailers(worked, "main")) == (["s"], [])
    worked.gitplus("policy", "check", "main..topic")
    assert (linked(worked), linked(worked, "main")) == ({"s": "recorded"}, {})


def test_of_several_sessions_one_is_named_and_all_list_the_commit(worked):
    with Pilot(worked, "more") as pilot:
        pilot.append("more.py", function("one") + function("two"))
    worked.commit("Both")
    assert (trailers(worked), linked(worked)) == (["more"], {"more": "recorded", "s": "recorded"})


def test_squashed_messages_keep_one_trailer(worked):
    worked.commit("First")
    with Pilot(worked, "more") as pilot:
        pilot.append("more.py", function("one"))
    worked.commit("Second")
    editors = {"GIT_SEQUENCE_EDITOR": "sed -i.old 2s/pick/squash/", "GIT_EDITOR": "true"}
    worked.git("rebase", "-qi", "HEAD~2", env=editors)
    assert "Also-Session: more" in worked.git("log", "-1")
    worked.gitplus("policy", "check", "HEAD~..HEAD")


@pytest.mark.parametrize("options", [[], ["--verbose", "--signoff"], ["template"]])
def test_a_message_that_is_left_alone_still_drops_the_commit(worked, options):
    if options == ["template"]:
        (worked.home / "template").write_text("Subject here\n# Say why\n")
        worked.git("config", "commit.template", worked.home / options.pop())
    worked.git("commit", "-a", *options, status=1, env={"GIT_EDITOR": "true"})
    worked.git("commit", "-a", *options, env={"GIT_EDITOR": "sed -i.old 1s/^/Typed/"})
    assert trailers(worked) == ["s"]


def test_a_commit_that_the_agent_makes_is_its_own_with_no_wait(sandbox):
    sandbox.gitplus("enable", "--yes")
    sandbox.gitplus("run", "--session", "s", "--", "git", "commit", "-q", "--allow-empty", "-m", "Empty")
    assert trailers(sandbox) == ["s"]
    hooks.until(lambda: linked(sandbox) == {"s": "recorded"})


def test_a_trailer_that_came_from_elsewhere_is_never_signed_for(worked):
    worked.git("-c", "core.hooksPath=/dev/null", "commit", "-q", "--allow-empty", "-m", "Theirs\n\nSession: s")
    worked.git("rebase", "-q", "--autostash", "--force-rebase", "HEAD~")
    worked.commit("Work")
    assert linked(worked, "HEAD~") == {"s": "trailer"}


@pytest.mark.parametrize("folder", [".githooks", "~/hooks"])
def test_hooks_that_were_there_still_run_and_disable_restores_them(desk, folder):
    desk.git("config", "core.hooksPath", folder)
    path = desk.repo / folder.replace("~", str(desk.home))
    path.mkdir()
    originals = {
        "prepare-commit-msg": '#!/bin/sh -eu\necho "$2" >> ../ran\n',
        "post-commit": "#!/usr/bin/env python3\nprint('python', file=open('../ran', 'a'))\n",
        "post-rewrite": "#!/bin/sh\nwc -w | tr -d ' ' >> ../ran\n",
    }
    for name, text in originals.items():
        (path / name).write_text(text)
        (path / name).chmod(0o755)
    desk.gitplus("enable", "--yes")
    with Pilot(desk, "s") as pilot:
        pilot.append("app.py", function("agent"))
    desk.gitplus("policy", "set", "--require-provenance")
    desk.git("commit", "-qam", "Work")
    desk.git("commit", "-q", "--amend", "--no-edit")
    assert (desk.home / "ran").read_text().split() == ["message", "python", "commit", "python", "2"]
    assert (trailers(desk), linked(desk)) == (["s"], {"s": "recorded"})
    desk.gitplus("disable")
    assert {file.name: file.read_text() for file in path.iterdir()} == originals


def test_repositories_that_share_hooks_are_disabled_one_by_one(sandbox):
    sandbox.git("config", "--global", "core.hooksPath", "~/hooks")
    sandbox.git("init", "-q", "../second")
    both = sandbox, sandbox.at(sandbox.home / "second")
    for one in both:
        one.gitplus("enable", "--yes")
    for one, is_left in zip(both, (True, False), strict=True):
        one.gitplus("disable")
        assert any((sandbox.home / "hooks").iterdir()) == is_left


def test_the_hook_reads_few_journals_after_500_ended_sessions(desk):
    journals = Journals(desk.repo / ".git")
    for number in range(500):
        journals.write(f"ended-{number} w", [])
        journals.point(f"ended-{number} w", b"app.py")
    assert journals.latest_on(b"app.py") == [f"ended-{number} w" for number in range(484, 500)]
