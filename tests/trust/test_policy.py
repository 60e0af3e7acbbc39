import shutil

import pytest

from gitplus.git import refs
from gitplus.git.repository import Repository
from gitplus.team import policy


def commit(person, *trailers):
    person.git("commit", "-q", "--allow-empty", "-m", "Work", "-m", "\n".join(trailers))
    return person.git("rev-parse", "HEAD")


@pytest.fixture
def strict(team, ann):
    commit(ann)
    ann.git("push", "-q", "origin", "main")
    ann.gitplus("policy", "set", "--require-provenance")
    ann.note("begun")
    ann.sync()
    return ann


def test_open_produce_ask_and_answer(sandbox):
    made = commit(sandbox)
    name = sandbox.gitplus("session", "open", "--prompt", "Fix it\n\x1b[2J", "--agent", "claude").stdout.strip()
    sandbox.gitplus("session", "produce", "--commit", "HEAD", "--ref", "main", "--input-tokens", 5, "--note", "learnt")
    asked = sandbox.gitplus("session", "ask", "--question", "Which?", "--option", "a,b").stdout.strip()
    sandbox.gitplus("session", "answer", "--chose", "a")
    sandbox.gitplus("session", "answer", "--session", name[:13], "--decision", asked[:13], "--chose", "b")
    sandbox.gitplus("session", "produce", "--commit", "nowhere", status=2)
    shown = sandbox.json("session", "show", "--branch", "main")
    assert (shown["session"], shown["commits"], shown["notes"]) == (name, [made], ["learnt"])
    assert (shown["prompts"], shown["usage"]["inputTokens"]) == ([{"role": "user", "prompt": "Fix it\n\x1b[2J"}], 5)
    assert shown["decisions"] == [{"id": asked, "question": "Which?", "options": ["a", "b"], "chose": "b"}]
    assert "\x1b" not in sandbox.gitplus("session", "show").stdout
    assert "Which?" not in sandbox.git("log", "-p", f"refs/hub/session/{name}")


def test_the_check_for_ci(team, strict):
    base = strict.git("rev-parse", "HEAD")
    good = commit(strict, "Session: s")
    strict.gitplus("session", "produce", "--session", "s", "--commit", good)
    strict.gitplus("policy", "check", f"{base}..HEAD")
    bad = [commit(strict), commit(strict, "Session: s"), commit(strict, "Session: s", "Session: t")]
    said = strict.gitplus("policy", "check", f"{base}..HEAD", status=1).stderr
    assert [oid[:12] in said for oid in (good, *bad)] == [False, True, True, True]
    assert "not fetched" in team.clone("ci").gitplus("policy", "check", "HEAD", status=2).stderr


def test_the_hook_on_a_stock_server(team, strict, tmp_path):
    team.hook("pre-receive", f"cat >{tmp_path}/heard")
    team.server.gitplus("policy", "install")
    commit(strict, "Session: s")
    assert "no verified record" in strict.run("git", "push", "origin", "main", status=1).stderr
    strict.gitplus("session", "produce", "--session", "s", "--commit", "HEAD")
    strict.git("push", "-q", "origin", "main", "refs/hub/session/s")
    assert "refs/heads/main" in (tmp_path / "heard").read_text()
    for ref in ("refs/meta/policy", "refs/meta/trust/genesis", "refs/hub/session/s"):
        strict.run("git", "push", "origin", f":{ref}", status=1)

    eve = team.clone("eve")
    eve.sync()
    eve.gitplus("policy", "set", "--no-require-provenance", status=1)
    commit(eve, "Session: e")
    eve.gitplus("session", "open", "--session", "e")
    eve.gitplus("session", "produce", "--session", "e", "--commit", "HEAD")
    assert not eve.sync().failed
    eve.run("git", "push", "origin", "main:eve", status=1)
    team.admit(strict, eve)
    eve.git("push", "-q", "origin", "main:eve")


def test_no_policy_path_reads_a_trace(strict, tmp_path, monkeypatch):
    """The trace's objects are taken away, so that any walk of it fails, and every request to Git is overheard."""
    base, made = strict.git("rev-parse", "HEAD"), commit(strict, "Session: s")
    strict.gitplus("session", "produce", "--session", "s", "--commit", made)
    strict.git("update-ref", "refs/heads/main", base)
    packs = strict.repo / ".git/objects/pack"
    before = set(packs.iterdir())
    [trace] = strict.record({"type": "tool-operation", "tool": {"name": "edit"}})
    for path in set(packs.iterdir()) - before:
        shutil.move(path, tmp_path)
    asked = []

    def overheard(real):
        def call(*arguments, **options):
            asked.extend(map(str, [*arguments[1:], *options.values()]))
            return real(*arguments, **options)

        return call

    for owner, name in ((refs, "read"), (refs, "under"), (Repository, "git"), (Repository, "spawn")):
        monkeypatch.setattr(owner, name, overheard(getattr(owner, name)))
    server = strict.store.records
    assert policy.receive(server, {"refs/heads/main": refs.Move(base, made)}) == []
    assert list(policy.Rules(server).violations(policy.commits_in(server, [f"{base}..{made}"]))) == []
    assert "refs/hub/session/s" in asked
    wide = ("--all", "refs/", "refs/hub/")
    assert not [word for word in asked if "refs/hub/trace" in word or trace[5:] in word or word in wide]


def test_revoking_the_key_that_set_the_rule_does_not_lift_it(team, ann, bob):
    team.admit(ann, bob, "policy.write").gitplus("policy", "set", "--require-provenance")
    bob.sync()
    ann.sync()
    ann.revoke(bob, "compromised")
    assert ann.json("policy", "show") == {"requireProvenance": True}
    ann.gitplus("policy", "set", "--no-require-provenance")
    assert ann.json("policy", "show") == {"requireProvenance": False}
